#include "sandbox/sandbox.h"

#include "base/path.h"
#include "base/real.h"
#include "policy/borrowed.h"
#include "policy/pattern.h"
#include "policy/rule.h"

#include <dirent.h>
#include <stdio.h>

/* Read-only inside. None is a usual home of sockets, which a read-only mount leaves usable. */
static const char *const system_paths[] = {
	"/usr",
	"/usr/local", /* a symlink into /var, where /usr is an image */
	"/bin",
	"/sbin",
	"/lib",
	"/lib32",
	"/lib64",
	"/libx32",
	"/etc",
	"/opt",
	"/sys",
	"/snap",
	"/nix/store",
	"/nix/var/nix/profiles",
	"/gnu/store",
	"/run/current-system",
	"/home/linuxbrew/.linuxbrew",
	"/var/lib/dpkg",
	"/var/lib/apt/lists",
	"/var/lib/rpm",
	"/var/lib/pacman",
	"/var/lib/alternatives",
	"/var/lib/ca-certificates",
	"/var/lib/texmf",
	"/var/cache/fontconfig",
	"/var/cache/man",
	"/etc/resolv.conf", /* often a symlink into /run */
};

/* Root can read these without any capability. */
static const char *const root_secrets[] = {
	"/etc/shadow*",     "/etc/gshadow*",        "/etc/ssh/ssh_host_*_key",
	"/etc/ssl/private", "/etc/pki/tls/private", "/etc/krb5.keytab",
	"/etc/wireguard",   "/etc/apt/auth.conf*",  "/etc/NetworkManager/system-connections",
};

/* Root's files belong to nobody in a user namespace, and ssh refuses to include such files. */
#define SSH_INCLUDES "/etc/ssh/ssh_config.d"

#define SYMLINK_DEPTH_MAX 40

/* bubblewrap takes 9,000 arguments, and a mount needs up to five. */
#define MOUNTS_MAX 1700

/* Of two at one path, the later kind lies on top. */
enum kind {
	KIND_EMPTY,
	KIND_TMP,
	KIND_SYSTEM,
	KIND_BLANK, /* an empty directory or file over a real one */
	KIND_VIEW,
	KIND_SHARE,
	KIND_SYMLINK,
};

struct place {
	enum kind kind;
	char *path;
};

struct mounts {
	const struct sandbox_spec *spec;
	GArray *places;
};

static void clear_place(void *place)
{
	g_free(((struct place *)place)->path);
}

static int compare_places(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	return path_compare(left->path, right->path) ?: (int)left->kind - (int)right->kind;
}

/* The place that decides what is seen at path, or NULL. */
static const struct place *place_over(const struct mounts *mounts, const char *path)
{
	const struct place *top = NULL;

	for (guint i = 0; i < mounts->places->len; i++) {
		const struct place *place = &g_array_index(mounts->places, struct place, i);

		if (path_within(path, place->path) && (!top || compare_places(place, top) > 0))
			top = place;
	}
	return top;
}

static enum kind kind_at(const struct mounts *mounts, const char *path)
{
	const struct place *place = place_over(mounts, path);

	return place ? place->kind : KIND_EMPTY;
}

/* Whether path is in a directory that starts empty, not in one that mirrors real files. */
static bool is_vacant(const struct mounts *mounts, const char *path)
{
	return kind_at(mounts, path) <= KIND_TMP;
}

static void add(struct mounts *mounts, enum kind kind, const char *path)
{
	struct place place = { kind, g_strdup(path) };

	g_array_append_val(mounts->places, place);
}

/* Repeats the symlinks on the way to an absolute path, so that it can be spelled as outside. */
static void add_symlinks(struct mounts *mounts, const char *path)
{
	g_autofree char *rest = g_strdup(path);
	g_autofree char *at = g_strdup("/");

	for (int depth = 0; rest[0] && depth < SYMLINK_DEPTH_MAX;) {
		g_auto(GStrv) parts = g_strsplit(rest, "/", 2);
		g_autofree char *next = g_canonicalize_filename(parts[0], at);
		g_autofree char *target = NULL;

		g_free(rest);
		if (real_readlink(next, &target) < 0) {
			rest = g_strdup(parts[1] ?: "");
			g_free(at);
			at = g_steal_pointer(&next);
			continue;
		}
		if (is_vacant(mounts, next))
			add(mounts, KIND_SYMLINK, next);
		if (target[0] == '/')
			at[1] = '\0';
		rest = g_strconcat(target, "/", parts[1], NULL);
		depth++;
	}
}

static void add_read_only(struct mounts *mounts, const char *spelling)
{
	g_autofree char *path = path_resolve(spelling);

	if (is_vacant(mounts, path))
		add(mounts, KIND_SYSTEM, path);
	add_symlinks(mounts, spelling);
}

static void add_system(struct mounts *mounts)
{
	g_autoptr(GPtrArray) borrowed = borrowed_objects(mounts->spec->policy);

	if (is_vacant(mounts, "/var/tmp"))
		add(mounts, KIND_EMPTY, "/var/tmp");
	for (size_t i = 0; i < G_N_ELEMENTS(system_paths); i++)
		if (access(system_paths[i], F_OK) == 0)
			add_read_only(mounts, system_paths[i]);
	for (guint i = 0; i < borrowed->len; i++)
		add_read_only(mounts, borrowed->pdata[i]);
}

static int stat_in_view(const struct mounts *mounts, const char *path, struct file_info *info)
{
	g_autofree char *in_view = g_strconcat(mounts->spec->view, path, NULL);

	return real_stat(in_view, info);
}

static int add_roots(struct mounts *mounts, struct ws_error *err)
{
	g_auto(GStrv) roots = policy_roots(mounts->spec->policy);

	for (char **root = roots; *root; root++) {
		struct file_info info;

		if (strcmp(*root, "/") == 0) {
			int rc = ws_refuse(err, EINVAL, "cannot run with all of '/' as a root");
			ws_hint(err,
				"Start in a project, and with HOME set to a directory of yours.");
			return rc;
		}

		/* A service account may have no home. */
		if (real_stat(*root, &info) == -ENOENT)
			continue;
		int rc = stat_in_view(mounts, *root, &info);
		if (rc == 0 && S_ISLNK(info.mode))
			rc = -ELOOP;
		if (rc < 0)
			return ws_fail(err, rc, "cannot find '%s' in the workspace", *root);
		add(mounts, KIND_VIEW, *root);
	}
	return 0;
}

static int check_share(const struct mounts *mounts, const char *path, struct ws_error *err)
{
	const struct places *places = mounts->spec->places;
	const char *const own[] = { places->state, places->runtime, SANDBOX_DIR, "/proc" };
	struct file_info real, seen;
	int rc = real_stat(path, &real);

	if (rc < 0)
		return ws_fail(err, rc, "cannot share '%s'", path);
	for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
		if (!path_within(own[i], path) && !path_within(path, own[i]))
			continue;
		rc = ws_refuse(err, EPERM, "cannot share '%s': cowfs keeps '%s' to itself", path,
			       own[i]);
		ws_hint(err, "Share only the directory or socket that the command needs.");
		return rc;
	}

	/* A symlink in the layer would lead the mount elsewhere. */
	if (kind_at(mounts, path) == KIND_VIEW &&
	    (stat_in_view(mounts, path, &seen) < 0 || S_ISLNK(seen.mode) ||
	     S_ISDIR(seen.mode) != S_ISDIR(real.mode))) {
		rc = ws_refuse(
			err, ENOENT,
			"cannot share '%s': it is hidden, removed or replaced in the workspace",
			path);
		ws_hint(err, "See 'cowfs policy' and 'cowfs status' for that path.");
	}
	return rc;
}

static int add_shares(struct mounts *mounts, struct ws_error *err)
{
	g_autoptr(GPtrArray) shares = policy_settings(mounts->spec->policy, OPTION_SHARE);

	for (guint i = 0; i < shares->len; i++) {
		const struct setting *share = shares->pdata[i];
		int rc = check_share(mounts, share->target, err);

		if (rc < 0)
			return rc;
		add(mounts, KIND_SHARE, share->target);
	}
	return 0;
}

static void add_spellings(struct mounts *mounts)
{
	static const enum option_key keys[] = { OPTION_DIR, OPTION_RO, OPTION_SHARE };
	const char *const usual[] = { getenv("HOME"), getenv("PWD"), "/var/run" };

	for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
		if (usual[i] && usual[i][0] == '/')
			add_symlinks(mounts, usual[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autoptr(GPtrArray) settings = policy_settings(mounts->spec->policy, keys[i]);

		for (guint j = 0; j < settings->len; j++) {
			const struct setting *setting = settings->pdata[j];

			if (setting->value[0] == '/')
				add_symlinks(mounts, setting->value);
		}
	}
}

/* The daemon hides what is in the roots. In a system directory, only a mount can. */
static void blank(struct mounts *mounts, const char *path)
{
	g_autofree char *resolved = path_resolve(path);

	if (kind_at(mounts, resolved) == KIND_SYSTEM && access(resolved, F_OK) == 0)
		add(mounts, KIND_BLANK, resolved);
}

/* Whether path is in a system directory, or on the way to one. */
static bool leads_to_system(const struct mounts *mounts, const char *path)
{
	for (guint i = 0; i < mounts->places->len; i++) {
		const struct place *place = &g_array_index(mounts->places, struct place, i);

		if (place->kind == KIND_SYSTEM && path_within(place->path, path))
			return true;
	}
	return kind_at(mounts, path) == KIND_SYSTEM;
}

/* Blanks path, or the system directories below it. */
static void blank_tree(struct mounts *mounts, const char *path)
{
	blank(mounts, path);
	for (guint i = 0; i < mounts->places->len; i++) {
		struct place place = g_array_index(mounts->places, struct place, i);

		if (place.kind == KIND_SYSTEM && path[1] && path_within(place.path, path))
			blank(mounts, place.path);
	}
}

/* A pattern, matched as far as path. */
struct partial {
	char *path;
	char **rest;
};

static void push_partial(GQueue *queue, const char *path, char **rest)
{
	const struct partial partial = { g_strdup(path), rest };

	g_queue_push_tail(queue, g_memdup2(&partial, sizeof(partial)));
}

/* Queues the entries of dir that match the first of the components. "**" follows no symlink. */
static void push_matches(GQueue *queue, const char *dir, char **components)
{
	bool any_depth = strcmp(components[0], "**") == 0;
	DIR *stream = opendir(dir);
	const struct dirent *entry;

	if (!stream)
		return;
	if (any_depth)
		push_partial(queue, dir, components + 1);
	while ((entry = readdir(stream))) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;

		g_autofree char *path = path_join(dir, entry->d_name);

		if (any_depth) {
			if (S_ISDIR(entry->d_type ? (mode_t)DTTOIF(entry->d_type)
						  : path_mode(path)))
				push_partial(queue, path, components);
		} else if (pattern_matches_entry(components[0], path)) {
			g_autofree char *resolved = path_resolve(path);

			push_partial(queue, resolved, components + 1);
		}
	}
	closedir(stream);
}

/* glob(3) has no "**", and would also search the roots. */
static void blank_matches(struct mounts *mounts, const char *pattern)
{
	g_auto(GStrv) components = g_strsplit(pattern + 1, "/", 0);
	GQueue queue = G_QUEUE_INIT;

	push_partial(&queue, "/", components);
	while (queue.length) {
		g_autofree struct partial *at = g_queue_pop_head(&queue);
		g_autofree char *path = at->path;

		if (mounts->places->len > MOUNTS_MAX || !leads_to_system(mounts, path))
			continue;
		if (!*at->rest || !**at->rest) {
			if (!*at->rest || S_ISDIR(path_mode(path)))
				blank_tree(mounts, path);
			continue;
		}

		g_autofree char *name = pattern_literal(*at->rest);
		g_autofree char *child = name ? path_join(path, name) : NULL;
		g_autofree char *resolved = name ? path_resolve(child) : NULL;

		if (name)
			push_partial(&queue, resolved, at->rest + 1);
		else
			push_matches(&queue, path, at->rest);
	}
}

static int add_blanks(struct mounts *mounts, struct ws_error *err)
{
	const struct sandbox_spec *spec = mounts->spec;
	g_autoptr(GPtrArray) rules = policy_rules(spec->policy);

	blank(mounts, spec->places->state);
	blank(mounts, spec->places->runtime);
	if (getuid() != 0)
		blank(mounts, SSH_INCLUDES);
	for (size_t i = 0; getuid() == 0 && i < G_N_ELEMENTS(root_secrets); i++)
		blank_matches(mounts, root_secrets[i]);
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind != RULE_HIDE || rule->rank == RANK_BUILT_IN)
			continue;
		blank_matches(mounts, rule->pattern);
		if (mounts->places->len <= MOUNTS_MAX)
			continue;

		int rc = ws_refuse(err, E2BIG,
				   "%s: cannot hide '%s': the sandbox would need over %d mounts",
				   rule->source, rule->pattern, MOUNTS_MAX);

		ws_hint(err, "Each match in a system directory takes one. Hide whole directories.");
		return rc;
	}
	return 0;
}

/*
 * Puts a directory, or for a mount of anything else a file, where the sandbox left whatever. The
 * kernel must see a name go. One is made past the daemon, which would refuse on a nearly full disk.
 */
static int make_mount_point(const struct sandbox_spec *spec, const char *name, bool directory)
{
	g_autofree char *path = path_join(spec->tmp, name);
	g_autofree char *real = path_join(spec->real_tmp, name);
	struct stat info;

	if (lstat(path, &info) == 0 && (directory ? S_ISDIR(info.st_mode) : S_ISREG(info.st_mode)))
		return 0;
	if (remove(path) < 0 && errno != ENOENT)
		return -errno;
	int rc = directory ? mkdir(real, 0700) : mknod(real, S_IFREG | 0600, 0);
	return rc < 0 && errno != EEXIST ? -errno : 0;
}

/*
 * /tmp keeps what earlier runs left there, symlinks included. So all that goes below it goes into
 * a fresh file system on the first component, which is the only name that has to be made safe.
 */
static int prepare_below_tmp(struct mounts *mounts, struct place place, struct ws_error *err)
{
	g_auto(GStrv) parts = g_strsplit(path_below(place.path, "/tmp"), "/", 2);
	g_autofree char *inside = path_join("/tmp", parts[0]);
	g_autofree char *outside = path_join(mounts->spec->real_tmp, parts[0]);
	g_autofree char *target = NULL;
	int rc = 0;

	if (parts[1] && kind_at(mounts, inside) == KIND_TMP)
		add(mounts, KIND_EMPTY, inside);
	if (parts[1] || place.kind != KIND_SYMLINK)
		rc = make_mount_point(mounts->spec, parts[0],
				      g_file_test(inside, G_FILE_TEST_IS_DIR));
	else if (real_readlink(inside, &target) == 0)
		rc = symlink(target, outside) < 0 && errno != EEXIST ? -errno : 0;
	return rc < 0 ? ws_fail(err, rc, "cannot prepare '%s' in the sandbox", inside) : 0;
}

static int prepare_tmp(struct mounts *mounts, struct ws_error *err)
{
	int rc = 0;

	if (kind_at(mounts, "/tmp") != KIND_TMP)
		return 0;
	for (guint i = 0, count = mounts->places->len; rc == 0 && i < count; i++) {
		struct place place = g_array_index(mounts->places, struct place, i);

		if (g_str_has_prefix(place.path, "/tmp/"))
			rc = prepare_below_tmp(mounts, place, err);
	}
	return rc;
}

static void append(GPtrArray *arguments, const char *option, const char *source, const char *path)
{
	g_ptr_array_add(arguments, g_strdup(option));
	if (source)
		g_ptr_array_add(arguments, g_strdup(source));
	g_ptr_array_add(arguments, g_strdup(path));
}

static void append_place(const struct sandbox_spec *spec, const struct place *place,
			 GPtrArray *arguments)
{
	const char *path = place->path;
	g_autofree char *source = NULL;
	g_autofree char *parent = path_parent(path);

	switch (place->kind) {
	case KIND_EMPTY:
		append(arguments, "--tmpfs", NULL, path);
		break;
	case KIND_TMP:
		append(arguments, "--bind", spec->tmp, path);
		break;
	case KIND_SYSTEM:
		append(arguments, "--ro-bind", path, path);
		break;
	case KIND_BLANK:
		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			append(arguments, "--tmpfs", NULL, path);
		else
			append(arguments, "--ro-bind", "/dev/null", path);
		break;
	case KIND_VIEW:
		source = g_strconcat(spec->view, path, NULL);
		append(arguments, "--bind", source, path);
		break;
	case KIND_SHARE:
		append(arguments, path_within(path, "/dev") ? "--dev-bind" : "--bind", path, path);
		break;
	case KIND_SYMLINK:
		if (strcmp(parent, "/tmp") != 0 && real_readlink(path, &source) == 0)
			append(arguments, "--symlink", source, path);
		break;
	}
}

/* A write that nothing would capture must fail, not vanish with the run. */
static void append_seals(const struct mounts *mounts, GPtrArray *arguments)
{
	for (guint i = 0; i < mounts->places->len; i++) {
		const struct place *place = &g_array_index(mounts->places, struct place, i);
		bool leads_on = place->kind == KIND_EMPTY && path_within(place->path, "/tmp");

		if ((leads_on || place->kind == KIND_BLANK) &&
		    place_over(mounts, place->path) == place)
			append(arguments, "--remount-ro", NULL, place->path);
	}
}

int mounts_arguments(const struct sandbox_spec *spec, GPtrArray *arguments, struct ws_error *err)
{
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
	g_autofree char *runtime = sandbox_runtime_dir();
	struct mounts mounts = { spec, places };

	g_array_set_clear_func(places, clear_place);
	add(&mounts, KIND_TMP, "/tmp");
	int rc = add_roots(&mounts, err);
	if (rc == 0)
		rc = add_shares(&mounts, err);
	if (rc < 0)
		return rc;
	add_system(&mounts);
	add_spellings(&mounts);
	rc = add_blanks(&mounts, err);
	if (rc == 0)
		rc = prepare_tmp(&mounts, err);
	if (rc < 0)
		return rc;

	append(arguments, "--proc", NULL, "/proc");
	append(arguments, "--dev", NULL, "/dev");
	append(arguments, "--tmpfs", NULL, "/run");
	append(arguments, "--perms", NULL, "0700");
	append(arguments, "--dir", NULL, runtime);
	g_array_sort(places, compare_places);
	for (guint i = 0; i < places->len; i++)
		append_place(spec, &g_array_index(places, struct place, i), arguments);
	append_seals(&mounts, arguments);
	append(arguments, "--remount-ro", NULL, "/");
	return 0;
}

bool mounts_is_shared(const struct policy *policy, const char *path)
{
	g_autoptr(GPtrArray) shares = policy_settings(policy, OPTION_SHARE);

	for (guint i = 0; i < shares->len; i++)
		if (path_within(path, ((const struct setting *)shares->pdata[i])->target))
			return true;
	return false;
}

bool mounts_has_workplace(const struct policy *policy, const char *path)
{
	g_auto(GStrv) roots = policy_roots(policy);

	for (char **root = roots; *root; root++)
		if (path_within(path, *root))
			return true;
	return mounts_is_shared(policy, path);
}

bool mounts_is_system(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(system_paths); i++)
		if (path_within(path, system_paths[i]))
			return true;
	return false;
}

bool mounts_is_private(const char *path)
{
	static const char *const own[] = { "/tmp", "/var/tmp", "/run", "/dev", "/proc" };

	for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
		if (path_within(path, own[i]))
			return true;
	return strcmp(path, "/") == 0;
}
