/*
 * Checks a change against the rules, and pins the repository or database that it affects. A rule
 * applies both to a file's path in the view and to its real path.
 */

#include "internal.h"

/* Returns -EACCES or -EROFS if the rules forbid a write at path. A NULL path is allowed. */
static int check_path(const struct overlay *overlay, const char *path, uint32_t mode)
{
	if (path && policy_is_forbidden(overlay->rules.policy, path))
		return -EACCES;
	if (path && is_masked(overlay, path))
		return -EROFS;
	return path && policy_is_read_only(overlay->rules.policy, path, mode) ? -EROFS : 0;
}

int prepare_name_change(struct node *dir, const char *name, uint32_t mode)
{
	g_autofree char *parent = node_view_path(dir);

	if (!parent || !dir->dir)
		return parent ? -ENOTDIR : -ENOENT;

	g_autofree char *path = path_join(parent, name);
	int rc = check_path(dir->overlay, path, mode);

	if (rc == 0 && dir->dir->origin && strcmp(dir->dir->origin, parent) != 0) {
		g_autofree char *real = path_join(dir->dir->origin, name);

		rc = check_path(dir->overlay, real, mode);
	}
	return rc < 0 ? rc : pin_if_git(dir, name, path);
}

int prepare_node_change(struct node *node)
{
	if (node->checked == node->overlay->epoch)
		return 0;

	g_autofree char *origin = node_real_path(node);
	int rc = check_path(node->overlay, origin, node->mode);

	for (const struct dentry *dentry = node->dentries; rc == 0 && dentry;
	     dentry = dentry->next) {
		g_autofree char *path = child_view_path(dentry->dir, dentry->name);

		rc = check_path(node->overlay, path, node->mode);
	}

	g_autofree char *path = rc == 0 && origin && !node->dir ? node_view_path(node) : NULL;
	if (path && node->dentries) {
		scoped(node) dir = node_hold(node->dentries->dir);

		rc = pin_if_git(dir, path_name(path), path);
	}
	if (rc == 0 && S_ISREG(node->mode) && node->dentries) {
		scoped(node) dir = node_hold(node->dentries->dir);
		g_autofree char *name = g_strdup(node->dentries->name);

		rc = copy_up_database(dir, name, node_reads_lower(node));
	}
	if (rc == 0)
		node->checked = node->overlay->epoch;
	return rc;
}
