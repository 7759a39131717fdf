#include "policy/borrowed.h"

#include "base/path.h"
#include "base/real.h"
#include "git/git.h"
#include "policy/config.h"
#include "policy/private.h"

#include <sys/stat.h>

/* Alternates nest, and may do so in a circle. */
#define BORROWED_MAX 64

/* An alternates file can name any path, and must not bring in what holds no objects. */
static bool may_show(const struct policy *policy, const char *dir)
{
	g_autofree char *packs = path_join(dir, "pack");

	return strcmp(path_name(dir), "objects") == 0 && S_ISDIR(path_mode(packs)) &&
	       !policy_suspect(policy, dir, S_IFDIR).secret;
}

/* Git takes a line in double quotes for a C string. */
static char *unquote(const char *line)
{
	size_t length = strlen(line);

	if (length < 2 || line[0] != '"' || line[length - 1] != '"')
		return g_strdup(line);
	g_autofree char *inner = g_strndup(line + 1, length - 2);

	return g_strcompress(inner);
}

static void add_alternates(const struct policy *policy, const char *objects, GPtrArray *found)
{
	g_autofree char *dir = path_resolve(objects);
	g_autofree char *file = path_join(dir, "info/alternates");
	g_autoptr(GBytes) content = NULL;

	if (config_read_bytes(file, &content, NULL) < 0 || !content)
		return;
	g_autofree char *text =
		g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line && found->len < BORROWED_MAX; line++) {
		if (!**line || **line == '#')
			continue;
		g_autofree char *named = unquote(*line);
		g_autofree char *path = *named == '/' ? g_strdup(named) : path_join(dir, named);
		g_autofree char *resolved = path_resolve(path);

		if (may_show(policy, resolved) &&
		    !g_ptr_array_find_with_equal_func(found, path, g_str_equal, NULL))
			g_ptr_array_add(found, g_steal_pointer(&path));
	}
}

/* dir is a git directory or, as a submodule's name may have slashes, leads to some. */
static void add_repositories(const struct policy *policy, const char *dir, GPtrArray *found)
{
	g_autofree char *head = path_join(dir, "HEAD"), *objects = path_join(dir, "objects");
	bool is_repository = path_mode(head) != 0;
	g_autofree char *parent = is_repository ? path_join(dir, "modules") : g_strdup(dir);
	g_autoptr(GPtrArray) names = NULL;

	if (is_repository)
		add_alternates(policy, objects, found);
	real_list(parent, &names);
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *child = path_join(parent, names->pdata[i]);

		add_repositories(policy, child, found);
	}
}

GPtrArray *borrowed_objects(const struct policy *policy)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	scoped(git_repo) repo = git_repo_find(policy->project);

	if (repo)
		add_repositories(policy, repo->common_dir, found);
	for (guint i = 0; i < found->len; i++)
		add_alternates(policy, found->pdata[i], found);
	return found;
}
