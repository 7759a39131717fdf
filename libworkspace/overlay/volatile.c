#include "internal.h"

/*
 * Two gits share a repository by the order of their steps: an object comes before the ref to it, a
 * pack before the loose files go. A notice comes too late to keep that order, so the kernel must
 * not cache these names. And git dies if it cannot read a file that it has opened. The kernel tells
 * of no open, so the lookup stands in for it.
 */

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

/* Once the layer has the objects, git inside needs none that come or go outside. */
static bool has_unkept_objects(const struct node *dir)
{
	if (is_object_dir(dir) && dir->dentries)
		dir = dir->dentries->dir;
	return dir->dentries && strcmp(dir->dentries->name, "objects") == 0 &&
	       dir->dentries->dir->dir->objects_kept != dir->overlay->epoch;
}

bool name_is_volatile(const struct node *dir, const char *name)
{
	/* A cached name lasts through a rename, so the index's lock counts too. */
	static const char *const names[] = { "index", "index.lock", "packed-refs", NULL };
	const char *origin = dir->dir->origin;

	if (is_pack_dir(dir))
		return true;
	if (!origin || (dir->dir->git != GIT_DIRECTORY && !path_git_component(origin)))
		return false;
	return g_strv_contains(names, name) || strstr(origin, "/refs/heads") ||
	       has_unkept_objects(dir);
}

int open_early(struct node *dir, const char *name, struct node *node, bool is_listing)
{
	scoped(open_file) file = NULL;

	if (!S_ISREG(node->mode) || !node_is_following(node))
		return 0;
	/* Packs and commit graphs are few, and stay mapped for as long as git runs. */
	bool is_mapped = is_object_dir(dir) && !is_loose_name(name);

	if (!is_mapped && (is_listing || !name_is_volatile(dir, name)))
		return 0;
	int fd = file_borrow(node, &file);

	if (is_mapped)
		file_hold(node);
	return fd == -ESTALE ? fd : 0;
}
