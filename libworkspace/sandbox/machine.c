/* Recognises the distribution, a container and kernel settings, for the advice of ws_doctor(). */

#include "sandbox/internal.h"

static const struct {
	const char *program, *command;
} package_managers[] = {
	{ "usr/bin/apt-get", "apt-get install" },
	{ "usr/bin/dnf", "dnf install" },
	{ "usr/bin/pacman", "pacman -S" },
	{ "usr/bin/zypper", "zypper install" },
	{ "sbin/apk", "apk add" },
};

static const char *const container_markers[] = { ".dockerenv", "run/.containerenv",
						 "run/systemd/container",
						 "run/secrets/kubernetes.io" };

static const char container_fix[] =
	"This is a container. Start it with these options of docker or podman:\n"
	"  --device /dev/fuse --cap-add SYS_ADMIN --security-opt seccomp=unconfined \\\n"
	"  --security-opt apparmor=unconfined --security-opt systempaths=unconfined\n"
	"(podman calls the last one unmask=ALL; root inside also needs --cap-add NET_ADMIN.)\n"
	"Its host needs the fuse module: sudo modprobe fuse\n"
	"Or use 'cowfs mount' outside, and give the container that view.";

#define UNCONFINE_BWRAP                                                                            \
	"echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' |\n"    \
	"  sudo tee /etc/apparmor.d/bwrap\n"                                                       \
	"sudo apparmor_parser --replace /etc/apparmor.d/bwrap"

static const struct {
	const char *setting, *value;
	struct obstacle obstacle;
} namespace_settings[] = {
	{ "proc/sys/user/max_user_namespaces",
	  "0",
	  { "user namespaces are switched off (user.max_user_namespaces is 0)",
	    "echo user.max_user_namespaces=15000 | sudo tee /etc/sysctl.d/90-cowfs.conf\n"
	    "sudo sysctl --system" } },
	{ "proc/sys/kernel/unprivileged_userns_clone",
	  "0",
	  { "user namespaces are for root only (kernel.unprivileged_userns_clone is 0)",
	    "echo kernel.unprivileged_userns_clone=1 | sudo tee /etc/sysctl.d/90-cowfs.conf\n"
	    "sudo sysctl --system" } },
	{ "proc/sys/kernel/apparmor_restrict_unprivileged_userns",
	  "1",
	  { "AppArmor restricts user namespaces", UNCONFINE_BWRAP } },
};

static bool file_exists(const char *root, const char *name)
{
	g_autofree char *path = g_build_filename(root, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool file_equals(const char *root, const char *name, const char *value)
{
	g_autofree char *path = g_build_filename(root, name, NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) && strcmp(g_strstrip(text), value) == 0;
}

char *machine_install_command(const char *root, const char *package)
{
	for (size_t i = 0; i < G_N_ELEMENTS(package_managers); i++)
		if (file_exists(root, package_managers[i].program))
			return g_strdup_printf("sudo %s %s", package_managers[i].command, package);
	return g_strdup_printf("Install your system's package of %s.", package);
}

const char *machine_container_fix(const char *root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(container_markers); i++)
		if (file_exists(root, container_markers[i]))
			return container_fix;
	return NULL;
}

const struct obstacle *machine_namespace_obstacle(const char *root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(namespace_settings); i++)
		if (file_equals(root, namespace_settings[i].setting, namespace_settings[i].value))
			return &namespace_settings[i].obstacle;
	return NULL;
}

/* Ubuntu 25.04 and later let bubblewrap use a user namespace, but not the programs that it starts.
 */
#define BWRAP_RESTRICT "etc/apparmor.d/bwrap-userns-restrict"

char *machine_nesting_fix(const char *root, bool is_root_user)
{
	const char *otherwise =
		"Or start Codex with '--sandbox danger-full-access': cowfs still confines it.";

	if (is_root_user)
		return g_strconcat("Run cowfs as a user other than root.\n", otherwise, NULL);
	if (!file_exists(root, BWRAP_RESTRICT))
		return g_strconcat("See 'sudo dmesg' for a refusal by AppArmor or SELinux.\n",
				   otherwise, NULL);
	return g_strconcat("Replace AppArmor's profile for bwrap. Any program can then get a user "
			   "namespace through it:\n"
			   "sudo ln -sf /" BWRAP_RESTRICT " /etc/apparmor.d/disable/\n"
			   "sudo apparmor_parser --remove /" BWRAP_RESTRICT "\n" UNCONFINE_BWRAP
			   "\n",
			   otherwise, NULL);
}

char *version_find(const char *text)
{
	for (const char *at = text; *at; at++) {
		size_t digits = strspn(at, "0123456789");

		if (digits > 0 && at[digits] == '.' && g_ascii_isdigit(at[digits + 1]))
			return g_strndup(at, strspn(at, "0123456789."));
	}
	return NULL;
}

bool version_at_least(const char *version, const char *minimum)
{
	return strverscmp(version, minimum) >= 0;
}
