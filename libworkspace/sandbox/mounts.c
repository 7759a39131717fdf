/* Decides what is mounted where in the sandbox. Start reading at mounts_arguments(). */

#include "sandbox/internal.h"

#include "base/path.h"
#include "base/real.h"
#include "policy/git_paths.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "policy/system.h"

#include <dirent.h>
#include <stdio.h>

/* Bound read-only. Sockets stay usable in such a mount, so none of these normally holds any. */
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

/* Root's files belong to nobody in a user namespace, and ssh refuses to include such files. */
#define SSH_INCLUDES "/etc/ssh/ssh_config.d"

#define SYMLINK_DEPTH_MAX 40

/* bubblewrap takes 9,000 arguments, and a mount needs up to five. */
#define MOUNTS_MAX 1700

/* Of two mounts at one path, the later kind lies on top. */
enum mount_kind {
	KIND_EMPTY,   /* a tmpfs */
	KIND_TMP,     /* the workspace's /tmp */
	KIND_SYSTEM,  /* a real path, read-only */
	KIND_MASK,    /* an empty directory or file that hides a real one */
	KIND_VIEW,    /* a root, from the daemon's mount */
	KIND_SHARE,   /* a real path, writable */
	KIND_SYMLINK, /* no mount: a copy of a real symlink */
};

struct mount_entry {
	enum mount_kind kind;
	char *path;
};

struct mounts {
	const struct sandbox_spec *spec;
	GArray *list;
};

static void mount_clear(void *mount)
{
	g_free(((struct mount_entry *)mount)->path);
}

static int compare_mounts(const void *a, const void *b)
{
	const struct mount_entry *left = a, *right = b;

	return path_compare(left->path, right->path) ?: (int)left->kind - (int)right->kind;
}

/* Returns the topmost mount that contains path, or NULL. */
static const struct mount_entry *mount_over(const struct mounts *mounts, const char *path)
{
	const struct mount_entry *top = NULL;

	for (guint i = 0; i < mounts->list->len; i++) {
		const struct mount_entry *mount =
			&g_array_index(mounts->list, struct mount_entry, i);

		if (path_within(path, mount->path) && (!top || compare_mounts(mount, top) > 0))
			top = mount;
	}
	return top;
}

static enum mount_kind kind_at(const struct mounts *mounts, const char *path)
{
	const struct mount_entry *mount = mount_over(mounts, path);

	return mount ? mount->kind : KIND_EMPTY;
}

/* Whether path is in a directory that starts empty, not in one that mirrors real files. */
static bool is_in_empty_dir(const struct mounts *mounts, const char *path)
{
	return kind_at(mounts, path) <= KIND_TMP;
}

static void add(struct mounts *mounts, enum mount_kind kind, const char *path)
{
	struct mount_entry mount = { kind, g_strdup(path) };

	g_array_append_val(mounts->list, mount);
}

/* Recreates the symlinks met in resolving path, so that the same spelling works inside. */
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
		if (is_in_empty_dir(mounts, next))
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

	if (is_in_empty_dir(mounts, path))
		add(mounts, KIND_SYSTEM, path);
	add_symlinks(mounts, spelling);
}

static int stat_in_view(const struct mounts *mounts, const char *path, struct file_info *info)
{
	g_autofree char *in_view = g_strconcat(mounts->spec->view, path, NULL);

	return real_stat(in_view, info);
}

static void add_system(struct mounts *mounts)
{
	g_autoptr(GPtrArray) borrowed = policy_git_alternates(mounts->spec->policy);
	struct file_info info;

	if (is_in_empty_dir(mounts, "/var/tmp") ||
	    (policy_system_root(mounts->spec->policy, "/var/tmp") &&
	     stat_in_view(mounts, "/var/tmp", &info) == 0 && S_ISDIR(info.mode)))
		add(mounts, KIND_EMPTY, "/var/tmp");
	for (size_t i = 0; i < G_N_ELEMENTS(system_paths); i++)
		if (access(system_paths[i], F_OK) == 0)
			add_read_only(mounts, system_paths[i]);
	for (guint i = 0; i < borrowed->len; i++)
		add_read_only(mounts, borrowed->pdata[i]);
}

static int add_roots(struct mounts *mounts, struct ws_error *err)
{
	g_auto(GStrv) roots = policy_roots(mounts->spec->policy);

	for (char **root = roots; *root; root++) {
		struct file_info info;

		if (strcmp(*root, "/") == 0) {
			ws_refuse(err, EINVAL, "cannot run with all of '/' as a root");
			ws_hint(err,
				"Start in a project, and with HOME set to a directory of yours.");
			return -EINVAL;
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

/* Fails if path is missing, overlaps cowfs's own directories, or is not intact in the view. */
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

	/* A symlink in the layer would redirect the mount. */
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

/* Recreates the symlinks in $HOME, $PWD, /var/run and the paths that the user gave as options. */
static void add_user_symlinks(struct mounts *mounts)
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

/* Masks path if it is in a system directory. In the roots, the daemon hides files itself. */
static void mask(struct mounts *mounts, const char *path)
{
	g_autofree char *resolved = path_resolve(path);

	if (kind_at(mounts, resolved) == KIND_SYSTEM && access(resolved, F_OK) == 0)
		add(mounts, KIND_MASK, resolved);
}

/* Whether path is in a system directory, or above one. */
static bool leads_to_system(const struct mounts *mounts, const char *path)
{
	for (guint i = 0; i < mounts->list->len; i++) {
		const struct mount_entry *mount =
			&g_array_index(mounts->list, struct mount_entry, i);

		if (mount->kind == KIND_SYSTEM && path_within(mount->path, path))
			return true;
	}
	return kind_at(mounts, path) == KIND_SYSTEM;
}

/* Masks path, and the system directories below it. */
static void mask_tree(struct mounts *mounts, const char *path)
{
	mask(mounts, path);
	for (guint i = 0; i < mounts->list->len; i++) {
		struct mount_entry mount = g_array_index(mounts->list, struct mount_entry, i);

		if (mount.kind == KIND_SYSTEM && path[1] && path_within(mount.path, path))
			mask(mounts, mount.path);
	}
}

/* A path that a pattern has matched so far, and the pattern's remaining components. */
struct mask_match {
	char *path;
	char **rest;
};

static void push_partial(GQueue *queue, const char *path, char **rest)
{
	const struct mask_match partial = { g_strdup(path), rest };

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

/* Masks all matches of pattern. glob(3) has no "**", and would also search the roots. */
static void mask_matches(struct mounts *mounts, const char *pattern)
{
	g_auto(GStrv) components = g_strsplit(pattern + 1, "/", 0);
	GQueue queue = G_QUEUE_INIT;

	push_partial(&queue, "/", components);
	while (queue.length) {
		g_autofree struct mask_match *at = g_queue_pop_head(&queue);
		g_autofree char *path = at->path;

		if (mounts->list->len > MOUNTS_MAX || !leads_to_system(mounts, path))
			continue;
		if (!*at->rest || !**at->rest) {
			if (!*at->rest || S_ISDIR(path_mode(path)))
				mask_tree(mounts, path);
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

static int add_masks(struct mounts *mounts, struct ws_error *err)
{
	const struct sandbox_spec *spec = mounts->spec;
	g_autoptr(GPtrArray) rules = policy_rules(spec->policy);

	mask(mounts, spec->places->state);
	mask(mounts, spec->places->runtime);
	if (getuid() != 0)
		mask(mounts, SSH_INCLUDES);
	for (size_t i = 0; getuid() == 0 && root_secrets[i]; i++)
		mask_matches(mounts, root_secrets[i]);
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind != RULE_HIDE || rule->rank == RANK_BUILT_IN)
			continue;
		mask_matches(mounts, rule->pattern);
		if (mounts->list->len <= MOUNTS_MAX)
			continue;

		ws_refuse(err, E2BIG, "%s: cannot hide '%s': the sandbox would need over %d mounts",
			  rule->source, rule->pattern, MOUNTS_MAX);
		ws_hint(err, "Each match in a system directory takes one. Hide whole directories.");
		return -E2BIG;
	}
	return 0;
}

/*
 * Makes name in /tmp a directory or a regular file, replacing what an earlier run left there. The
 * removal goes through the mount, so that the kernel drops its dentry. The creation bypasses it,
 * since the daemon would refuse on a nearly full disk.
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
 * /tmp keeps what earlier runs left there, so a symlink could redirect a mount below it. This puts
 * a tmpfs on the mount's first component, so that only that one name has to be made safe.
 */
static int prepare_below_tmp(struct mounts *mounts, struct mount_entry mount, struct ws_error *err)
{
	g_auto(GStrv) parts = g_strsplit(path_below(mount.path, "/tmp"), "/", 2);
	g_autofree char *inside = path_join("/tmp", parts[0]);
	g_autofree char *outside = path_join(mounts->spec->real_tmp, parts[0]);
	g_autofree char *target = NULL;
	int rc = 0;

	if (parts[1] && kind_at(mounts, inside) == KIND_TMP)
		add(mounts, KIND_EMPTY, inside);
	if (parts[1] || mount.kind != KIND_SYMLINK)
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
	for (guint i = 0, count = mounts->list->len; rc == 0 && i < count; i++) {
		struct mount_entry mount = g_array_index(mounts->list, struct mount_entry, i);

		if (g_str_has_prefix(mount.path, "/tmp/"))
			rc = prepare_below_tmp(mounts, mount, err);
	}
	return rc;
}

static void append_mount(const struct sandbox_spec *spec, const struct mount_entry *mount,
			 GPtrArray *arguments)
{
	const char *path = mount->path;
	g_autofree char *source = NULL;
	g_autofree char *parent = path_parent(path);

	switch (mount->kind) {
	case KIND_EMPTY:
		bwrap_append(arguments, "--tmpfs", path, NULL);
		break;
	case KIND_TMP:
		bwrap_append(arguments, "--bind", spec->tmp, path, NULL);
		break;
	case KIND_SYSTEM:
		if (strcmp(path, ETC_DIR) != 0 || !etc_append(arguments, spec->files))
			bwrap_append(arguments, "--ro-bind", path, path, NULL);
		break;
	case KIND_MASK:
		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			bwrap_append(arguments, "--tmpfs", path, NULL);
		else
			bwrap_append(arguments, "--ro-bind", "/dev/null", path, NULL);
		break;
	case KIND_VIEW:
		source = g_strconcat(spec->view, path, NULL);
		bwrap_append(arguments, "--bind", source, path, NULL);
		break;
	case KIND_SHARE:
		bwrap_append(arguments, path_within(path, "/dev") ? "--dev-bind" : "--bind", path,
			     path, NULL);
		break;
	case KIND_SYMLINK:
		if (strcmp(parent, "/tmp") != 0 && real_readlink(path, &source) == 0)
			bwrap_append(arguments, "--symlink", source, path, NULL);
		break;
	}
}

/* Makes masks and the tmpfs mounts in /tmp read-only: a write there would vanish with the run. */
static void append_remounts(const struct mounts *mounts, GPtrArray *arguments)
{
	for (guint i = 0; i < mounts->list->len; i++) {
		const struct mount_entry *mount =
			&g_array_index(mounts->list, struct mount_entry, i);
		bool is_below_tmp = mount->kind == KIND_EMPTY && path_within(mount->path, "/tmp");

		if ((is_below_tmp || mount->kind == KIND_MASK) &&
		    mount_over(mounts, mount->path) == mount)
			bwrap_append(arguments, "--remount-ro", mount->path, NULL);
	}
}

int mounts_arguments(const struct sandbox_spec *spec, GPtrArray *arguments, struct ws_error *err)
{
	g_autoptr(GArray) list = owning_array(sizeof(struct mount_entry), mount_clear);
	g_autofree char *runtime = sandbox_runtime_dir();
	struct mounts mounts = { spec, list };

	add(&mounts, KIND_TMP, "/tmp");
	int rc = add_roots(&mounts, err) ?: add_shares(&mounts, err);
	if (rc < 0)
		return rc;
	add_system(&mounts);
	add_user_symlinks(&mounts);
	rc = add_masks(&mounts, err) ?: prepare_tmp(&mounts, err);
	if (rc < 0)
		return rc;

	bwrap_append(arguments, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run", NULL);
	bwrap_append(arguments, "--perms", "0700", "--dir", runtime, NULL);
	g_array_sort(list, compare_mounts);
	for (guint i = 0; i < list->len; i++)
		append_mount(spec, &g_array_index(list, struct mount_entry, i), arguments);
	append_remounts(&mounts, arguments);
	bwrap_append(arguments, "--remount-ro", "/", NULL);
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

bool mounts_in_root_or_share(const struct policy *policy, const char *path)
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
