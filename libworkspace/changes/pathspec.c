#include "changes/pathspec.h"

#include "base/path.h"

#include <fnmatch.h>

#define LINKS_MAX 40

/* Whether the real file must count as missing. The links on the way to home exist inside too. */
static bool is_concealed(const struct layer_diff *diff, const char *path)
{
	struct file_info real;

	return policy_is_confined(diff->policy) && !path_within(g_get_home_dir(), path) &&
	       (policy_conceals(diff->policy, path, 0) ||
		(real_stat(path, &real) == 0 && policy_conceals(diff->policy, path, real.mode)));
}

/* A copy of the target of the view's symlink at path, or NULL if there is none to follow. */
static char *target_to_follow(const struct layer_diff *diff, const char *path, bool is_last)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	char *target = NULL;

	if (!entry && (policy_is_forbidden(diff->policy, path) || is_concealed(diff, path)))
		return NULL;
	if (!entry)
		return real_readlink(path, &target) == 0 ? target : NULL;
	if (!S_ISLNK(entry->new.mode) || S_ISDIR(entry->old.mode))
		return NULL;
	bool is_changed = g_strcmp0(entry->old.target, entry->new.target) != 0;
	return is_last && is_changed ? NULL : g_strdup(entry->new.target);
}

static void drop_last_name(GString *path)
{
	const char *slash = strrchr(path->str, '/');

	g_string_truncate(path, slash ? slash - path->str : 0);
}

/*
 * Resolves the symlinks in an absolute path as the view has them; the path need not exist. It does
 * not follow one that replaced a directory, or a last component that the sandbox changed.
 */
static char *resolve_in_view(const struct layer_diff *diff, const char *path)
{
	g_autoptr(GString) done = g_string_new(NULL);
	g_autoptr(GString) rest = g_string_new(path);
	int links = 0;

	while (rest->len) {
		size_t length = strcspn(rest->str, "/");
		g_autofree char *name = g_strndup(rest->str, length);

		g_string_erase(rest, 0, (gssize)(length + strspn(rest->str + length, "/")));
		if (strcmp(name, "..") == 0)
			drop_last_name(done);
		if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		g_string_append_printf(done, "/%s", name);

		g_autofree char *target = target_to_follow(diff, done->str, !rest->len);
		if (!target || ++links > LINKS_MAX)
			continue;
		drop_last_name(done);
		if (target[0] == '/')
			g_string_truncate(done, 0);
		g_string_prepend(g_string_prepend_c(rest, '/'), target);
	}
	return g_strdup(done->len ? done->str : "/");
}

char *resolve_target(const struct layer_diff *diff, const char *path, const char *target)
{
	g_autofree char *dir = path_parent(path);
	g_autofree char *joined = target[0] == '/' ? g_strdup(target) : path_join(dir, target);

	return resolve_in_view(diff, joined);
}

#define WILDCARDS "*?["

static void free_pathspec(void *pointer)
{
	struct pathspec *spec = pointer;

	g_free(spec->path);
	g_free(spec);
}

char *pathspec_absolute(const char *typed)
{
	/* Quoting a glob also keeps the shell from expanding its tilde. */
	if (g_str_has_prefix(typed, "~/"))
		return path_join(g_get_home_dir(), typed + 2);
	if (typed[0] == '/')
		return g_strdup(typed);

	g_autofree char *cwd = path_cwd();
	return cwd ? path_join(cwd, typed) : NULL;
}

static char *resolve_typed(const struct layer_diff *diff, const char *typed)
{
	g_autofree char *whole = pathspec_absolute(typed);

	return resolve_in_view(diff, whole ?: typed);
}

/* Makes a glob absolute: resolves the directories before its first wildcard, and escapes them. */
static char *resolve_glob(const struct layer_diff *diff, const char *typed)
{
	const char *slash = memrchr(typed, '/', strcspn(typed, WILDCARDS));
	const char *tail = slash ? slash + 1 : typed;
	g_autofree char *head = g_strndup(typed, tail - typed);
	g_autofree char *dir = resolve_typed(diff, head);
	GString *pattern = g_string_new(NULL);

	for (const char *at = strcmp(dir, "/") ? dir : ""; *at; at++) {
		if (strchr(WILDCARDS "\\", *at))
			g_string_append_c(pattern, '\\');
		g_string_append_c(pattern, *at);
	}
	g_string_append_printf(pattern, "/%s", tail);
	while (pattern->str[pattern->len - 1] == '/')
		g_string_truncate(pattern, pattern->len - 1);
	return g_string_free(pattern, false);
}

static struct pathspec *resolve_operand(const struct layer_diff *diff, const char *typed)
{
	struct pathspec *spec = g_new0(struct pathspec, 1);
	g_autofree char *whole = pathspec_absolute(typed);
	struct file_info real = { 0 };

	/* An empty operand is usually a variable that was not set: it must not mean everything. */
	spec->is_void = !*typed || !whole;
	spec->typed = typed;
	spec->path = resolve_typed(diff, typed);

	const struct diff_entry *entry = layer_diff_find(diff, spec->path);
	if (entry) {
		spec->exists = true;
		spec->is_dir = S_ISDIR(entry->old.mode) || S_ISDIR(entry->new.mode);
	} else if (policy_is_forbidden(diff->policy, spec->path)) {
		spec->is_void = true;
	} else if (!is_concealed(diff, spec->path) && real_stat(spec->path, &real) == 0) {
		spec->exists = true;
		spec->is_dir = S_ISDIR(real.mode);
	} else if (strpbrk(typed, WILDCARDS)) {
		g_free(spec->path);
		spec->path = resolve_glob(diff, typed);
		spec->is_glob = spec->is_dir = true;
	}
	return spec;
}

GPtrArray *pathspecs_resolve(const struct layer_diff *diff, const char *const *operands)
{
	GPtrArray *specs = g_ptr_array_new_with_free_func(free_pathspec);

	for (; operands && *operands; operands++)
		g_ptr_array_add(specs, resolve_operand(diff, *operands));
	return specs;
}

char *pathspec_top(const struct pathspec *spec)
{
	if (!spec->is_glob)
		return g_strdup(spec->path);

	g_autofree char *fixed = g_strndup(spec->path, strcspn(spec->path, WILDCARDS "\\"));
	const char *slash = strrchr(fixed, '/');
	return slash && slash > fixed ? g_strndup(fixed, slash - fixed) : g_strdup("/");
}

/* As in git, a star also matches slashes, and two stars between slashes may match nothing. */
static bool glob_covers(const char *pattern, const char *path)
{
	if (fnmatch(pattern, path, FNM_LEADING_DIR) == 0)
		return true;
	if (!strstr(pattern, "/**/"))
		return false;
	g_autoptr(GString) direct = g_string_new(pattern);
	g_string_replace(direct, "/**/", "/", 0);
	return fnmatch(direct->str, path, FNM_LEADING_DIR) == 0;
}

bool pathspec_covers(const struct pathspec *spec, const char *path)
{
	if (spec->is_void)
		return false;
	return spec->is_glob ? glob_covers(spec->path, path) : path_within(path, spec->path);
}

bool pathspecs_cover(const GPtrArray *specs, const char *path)
{
	for (guint i = 0; i < specs->len; i++)
		if (pathspec_covers(specs->pdata[i], path))
			return true;
	return !specs->len;
}

bool pathspec_matches(const struct pathspec *spec, const struct change *change)
{
	return pathspec_covers(spec, change->path) ||
	       (change->old_path && pathspec_covers(spec, change->old_path));
}

bool pathspec_asks_for(const struct pathspec *spec, const struct change *change)
{
	if (!change->disposable_root || !pathspec_matches(spec, change))
		return false;
	return path_within(spec->path, change->disposable_root) ||
	       (!spec->is_dir && g_strcmp0(spec->path, change->old_path) == 0);
}

bool pathspecs_match(const GPtrArray *specs, const struct change *change)
{
	return pathspecs_cover(specs, change->path) ||
	       (change->old_path && pathspecs_cover(specs, change->old_path));
}
