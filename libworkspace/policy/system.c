/* What the view has of the system directories, and what cowfs knows of package managers. */

#include "policy/system.h"

#include "base/path.h"
#include "policy/private.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

/* /var is last, since some systems link /opt and /usr/local into it. */
static const char *const system_dirs[] = { "/usr", "/usr/local", "/bin",   "/sbin",
					   "/lib", "/lib32",     "/lib64", "/libx32",
					   "/etc", "/opt",       "/var" };

/* The real files in /var that the view has. The rest is the data of services and of other users. */
static const char *const var_trees[] = {
	/* Debian */
	"/var/cache/apt",
	"/var/cache/debconf",
	"/var/cache/dictionaries-common",
	"/var/lib/apt",
	"/var/lib/aspell",
	"/var/lib/dictionaries-common",
	"/var/lib/dpkg",
	"/var/lib/emacsen-common",
	"/var/lib/ghostscript",
	"/var/lib/ispell",
	"/var/lib/locales",
	"/var/lib/pam",
	"/var/lib/php/modules",
	"/var/lib/python",
	"/var/lib/sgml-base",
	"/var/lib/shells.state",
	"/var/lib/systemd/deb-systemd-helper-enabled",
	"/var/lib/systemd/deb-systemd-user-helper-enabled",
	"/var/lib/tex-common",
	"/var/lib/ucf",
	"/var/lib/xml-core",
	/* Fedora */
	"/var/cache/dnf",
	"/var/cache/libdnf5",
	"/var/lib/alternatives",
	"/var/lib/dnf",
	"/var/lib/rpm",
	/* Arch */
	"/var/cache/pacman",
	"/var/lib/pacman",
	/* All */
	"/var/cache/fontconfig",
	"/var/cache/man",
	"/var/lib/ca-certificates",
	"/var/lib/snapd/snap",
	"/var/lib/texmf",
	NULL,
};

/* These are there too, but without what they hold. */
static const char *const var_names[] = {
	"/var/backups", "/var/local", "/var/lock",  "/var/log/apt", "/var/mail",
	"/var/opt",     "/var/run",   "/var/spool", "/var/tmp",     NULL,
};

static const char *const bookkeeping[] = {
	"/etc/.pwd.lock",      "/etc/alternatives/*",  "/etc/group-",
	"/etc/gshadow-",       "/etc/ld.so.cache",     "/etc/passwd-",
	"/etc/rc?.d/*",        "/etc/shadow-",         "/etc/ssl/certs/*",
	"*.dpkg-old",          "/etc/sub[ug]id-",      "/etc/systemd/system/*.wants/*",
	"/usr/lib/sysimage/*", "/usr/share/info/dir*", "*/__pycache__/*",
	"/var/cache/*",        "/var/log/*",           NULL,
};

const char *const root_secrets[] = {
	"/etc/shadow*",
	"/etc/gshadow*",
	"/etc/ssh/ssh_host_*_key",
	"/etc/ssl/private",
	"/etc/pki/tls/private",
	"/etc/krb5.keytab",
	"/etc/wireguard",
	"/etc/apt/auth.conf*",
	"/etc/NetworkManager/system-connections",
	NULL,
};

#define OWN_DIR "/run/cowfs"
#define OWN_FILE(path) path, OWN_DIR path, false

const struct system_link system_links[] = {
	{ "/usr/local/bin/sudo", OWN_DIR "/sbin/sudo", true }, /* a login shell resets PATH */
	{ "/usr/sbin/policy-rc.d", OWN_DIR "/policy-rc.d", true },
	{ "/etc/apt/apt.conf.d/zz-cowfs", OWN_DIR "/apt.conf", true },
	{ OWN_FILE("/etc/claude-code/managed-settings.d/cowfs.json") },
	{ OWN_FILE("/etc/codex/hooks.json") },
	{ OWN_FILE("/etc/opencode/opencode.json") },
	{ OWN_FILE("/etc/opencode/opencode.jsonc") },
	{ OWN_FILE("/etc/ssh/ssh_config") },
	{ 0 },
};

/* The sandbox chooses these names, and 'apt-get install NAME-' removes a package. */
#define PACKAGE_WORD "[A-Za-z0-9](?:[A-Za-z0-9@._+-]*[A-Za-z0-9+])?"
#define PACKAGE_NAME PACKAGE_WORD "(?::" PACKAGE_WORD ")?"

const struct package_manager system_package_managers[] = {
	{
		.program = "/usr/bin/apt-get",
		.install = "apt-get install",
		.remove = "apt-get remove",
		.no_regex = "-o APT::Cmd::Pattern-Only=true",
		.database = "/var/lib/dpkg/status",
		.marker = "/var/lib/dpkg/info/(" PACKAGE_NAME ")\\.md5sums",
		.manifest = "/var/lib/dpkg/info/[^/]+\\.(list|md5sums)",
		.automatic = "/var/lib/apt/extended_states",
	},
	{
		.program = "/usr/bin/dnf",
		.install = "dnf install",
		.remove = "dnf remove",
		.database = "/var/lib/rpm/rpmdb.sqlite",
	},
	{
		.program = "/usr/bin/pacman",
		.install = "pacman -S",
		.remove = "pacman -R",
		.database = "/var/log/pacman.log",
		.marker = "/var/lib/pacman/local/(" PACKAGE_NAME ")-[^/-]+-[^/-]+/desc",
		.manifest = "/var/lib/pacman/local/[^/]+/files",
	},
	{ 0 },
};

static bool matches_any(const char *const *patterns, const char *path)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, path, 0) == 0)
			return true;
	return false;
}

static bool is_within_any(const char *path, const char *const *dirs)
{
	for (; *dirs; dirs++)
		if (path_within(path, *dirs))
			return true;
	return false;
}

static bool leads_to_any(const char *dir, const char *const *paths)
{
	for (; *paths; paths++)
		if (path_within(*paths, dir))
			return true;
	return false;
}

char *system_link_path(const struct system_link *link)
{
	g_autofree char *written = path_parent(link->path);
	g_autofree char *dir = path_resolve(written);

	return path_join(dir, path_name(link->path));
}

static bool lists_user(const char *text, uid_t uid)
{
	FILE *file = fmemopen((char *)text, strlen(text), "r");
	const struct passwd *entry = NULL;

	if (!file)
		return false;
	while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
		continue;
	fclose(file);
	return entry != NULL;
}

char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t))
{
	const struct passwd *user = lists_user(text, uid) ? NULL : look_up(uid);

	if (!user)
		return NULL;

	g_autofree char *full_name = g_strdelimit(g_strdup(user->pw_gecos ?: ""), ":\n", ' ');

	return g_strdup_printf("%s:x:%u:%u:%s:%s:%s\n%s", user->pw_name, uid, user->pw_gid,
			       full_name, user->pw_dir, user->pw_shell, text);
}

bool system_is_bookkeeping(const char *path)
{
	return is_within_any(path, var_trees) || matches_any(bookkeeping, path);
}

bool system_is_private_data(const char *path)
{
	for (const struct package_manager *manager = system_package_managers; manager->program;
	     manager++)
		if (strcmp(path, manager->database) == 0)
			return false;
	return !is_within_any(path, var_trees) && !leads_to_any(path, var_trees) &&
	       !leads_to_any(path, var_names) && path_mode(path);
}

bool system_is_unreadable(const char *path)
{
	struct stat info;

	if (lstat(path, &info) < 0 || S_ISLNK(info.st_mode))
		return false;
	if (getuid() != 0)
		return access(path, S_ISDIR(info.st_mode) ? X_OK : R_OK) < 0;
	return !(info.st_mode & (S_ISDIR(info.st_mode) ? S_IXOTH : S_IROTH)) ||
	       matches_any(root_secrets, path);
}

void policy_add_system_roots(struct policy *policy)
{
	const struct setting *setting = policy_setting(policy, OPTION_SYSTEM);
	const struct rule root = { RULE_ROOT, setting->rank, IS_SYSTEM, .source = setting->source,
				   .why = "the system" };

	for (size_t i = 0; i < G_N_ELEMENTS(system_dirs); i++) {
		g_autofree char *path = path_resolve(system_dirs[i]);

		if (S_ISDIR(path_mode(path)) && !policy_system_root(policy, path) &&
		    !path_within(path, policy->project) && !path_within(path, policy->home))
			policy_add_literal_rule(policy, root, path);
	}
}
