#include "changes/resolve.h"

#include "base/path.h"

#define LINKS_MAX 40

/* The target of the symlink at path, if that is one to follow. */
static char *target_to_follow(const struct layer_diff *diff, const char *path, bool is_last)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	char *target = NULL;

	if (!entry && policy_is_forbidden(diff->policy, path))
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

char *resolve_in_view(const struct layer_diff *diff, const char *path)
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
