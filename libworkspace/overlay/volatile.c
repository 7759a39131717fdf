/*
 * Names the real git files that the kernel must not cache. Two git processes share a repository by
 * ordering their steps: an object before the ref to it, a pack before the loose objects go. An
 * invalidation arrives too late to keep that order. Git also dies if a file that it has opened
 * becomes unreadable. The kernel reports no open, so these files are opened at their lookup.
 */

#include "internal.h"

#define LOOSE_NAME_MIN 38

bool is_loose_name(const char *name)
{
	size_t length = strspn(name, "0123456789abcdef");

	return length >= LOOSE_NAME_MIN && !name[length];
}

bool is_pack_dir(const struct node *dir)
{
	return dir->dir->origin && g_str_has_suffix(dir->dir->origin, "/objects/pack");
}

bool is_object_dir(const struct node *dir)
{
	const char *origin = dir->dir->origin;

	return origin && strstr(origin, "/objects/") &&
	       (is_pack_dir(dir) || path_git_component(origin));
}

/* Whether dir is objects/ or a directory in it, and objects_link() has not run in this epoch. */
static bool has_unlinked_objects(const struct node *dir)
{
	if (is_object_dir(dir) && dir->dentries)
		dir = dir->dentries->dir;
	return dir->dentries && strcmp(dir->dentries->name, "objects") == 0 &&
	       dir->dentries->dir->dir->objects_linked != dir->overlay->epoch;
}

bool name_is_volatile(const struct node *dir, const char *name)
{
	/* A cached dentry survives a rename, so index.lock counts too. */
	static const char *const names[] = { "index", "index.lock", "packed-refs", NULL };
	const char *origin = dir->dir->origin;

	if (is_pack_dir(dir))
		return true;
	if (!origin || (dir->dir->git != GIT_DIRECTORY && !path_git_component(origin)))
		return false;
	return g_strv_contains(names, name) || strstr(origin, "/refs/heads") ||
	       has_unlinked_objects(dir);
}

int open_early(struct node *dir, const char *name, struct node *node, bool is_listing)
{
	scoped(open_file) file = NULL;

	if (!S_ISREG(node->mode) || !node_reads_lower(node))
		return 0;
	/* Packs and commit graphs are few, and stay mapped for as long as git runs. */
	bool is_mapped = is_object_dir(dir) && !is_loose_name(name);

	if (!is_mapped && (is_listing || !name_is_volatile(dir, name)))
		return 0;
	int fd = file_borrow(node, &file);

	if (is_mapped)
		file_keep_open(node);
	return fd == -ESTALE ? fd : 0;
}
