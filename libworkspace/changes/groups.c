#include "changes/groups.h"

#include "base/path.h"
#include "changes/internal.h"

void changes_add_group(struct changes *changes, enum group_kind kind, void *const *members,
		       guint count)
{
	if (count < 2)
		return;

	size_t size = count * sizeof(void *);
	struct change_group *group = arena_alloc(&changes->diff->arena, sizeof(*group) + size);

	*group = (struct change_group){ changes->groups, kind, count };
	memcpy((void *)group->members, (const void *)members, size);
	changes->groups = group;
}

/* The first member that is in set if is_in, or else the first that is not; NULL if none. */
static struct change *find_member(const struct change_group *group, GHashTable *set, bool is_in)
{
	for (guint i = 0; i < group->count; i++)
		if (g_hash_table_contains(set, group->members[i]) == is_in)
			return group->members[i];
	return NULL;
}

void groups_complete(const struct changes *changes, GHashTable *set)
{
	for (guint before = 0; before != g_hash_table_size(set);) {
		before = g_hash_table_size(set);
		for (const struct change_group *group = changes->groups; group;
		     group = group->next) {
			if ((group->kind != GROUP_MOVE && group->kind != GROUP_GIT_DIR) ||
			    !find_member(group, set, true))
				continue;
			for (guint i = 0; i < group->count; i++)
				g_hash_table_add(set, group->members[i]);
		}
	}
}

static bool may_go_alone(const struct change_group *group, const struct change *member,
			 GHashTable *picked)
{
	if (group->kind == GROUP_SUCCESSOR)
		return member != group->members[0];
	return group->kind == GROUP_PACKAGE && g_hash_table_contains(picked, member);
}

GHashTable *groups_drop_partial(const struct changes *changes, GHashTable *set, GHashTable *picked)
{
	GHashTable *lacks = g_hash_table_new(NULL, NULL);

	for (guint before = 0; before != g_hash_table_size(set);) {
		before = g_hash_table_size(set);
		for (const struct change_group *group = changes->groups; group;
		     group = group->next) {
			struct change *missing = find_member(group, set, false);

			for (guint i = 0; missing && i < group->count; i++) {
				struct change *member = group->members[i];

				if (!may_go_alone(group, member, picked) &&
				    g_hash_table_remove(set, member))
					g_hash_table_insert(lacks, member, missing);
			}
		}
	}
	return lacks;
}

struct change *change_as_rename(const struct changes *changes, const struct change *change)
{
	struct change *from = change->moved_to ? (struct change *)change : change->moved_from;

	if (!from || from->moved_to->kind != CHANGE_ADDED)
		return (struct change *)change;

	struct change *rename = arena_copy(&changes->diff->arena, from->moved_to, sizeof(*rename));
	rename->kind = CHANGE_RENAMED;
	rename->old_path = from->path;
	rename->old = from->old;
	rename->moved_to = from->moved_to;
	rename->flags |= from->flags & FLAGS_DANGEROUS;
	rename->behind |= from->behind;
	rename->why_autorun = rename->why_autorun ?: from->why_autorun;
	rename->why_conflict = rename->why_conflict ?: from->why_conflict;
	return rename;
}

/* In path, the end of the package's name after the last dir, such as "/node_modules/"; or NULL. */
static const char *end_of_package_in(const char *path, const char *dir)
{
	const char *found = g_strrstr(path, dir);
	const char *name = found ? found + strlen(dir) : NULL;
	const char *end = name ? strchr(name, '/') : NULL;

	/* npm's scoped packages lie one level deeper. */
	return end && *name == '@' ? strchr(end + 1, '/') : end;
}

static bool is_virtual_environment(const struct layer_diff *diff, const char *dir)
{
	g_autofree char *marker = path_join(dir, "pyvenv.cfg");

	return layer_diff_find(diff, marker);
}

/* The directory of the installed package that a change is in, or NULL. */
static char *package_of(const struct changes *changes, const struct change *change)
{
	const char *path = change->path, *root = change->disposable_root;
	const char *below_root = root ? path_below(path, root) : NULL;

	if (below_root && is_virtual_environment(changes->diff, root))
		return g_strdup(root);

	const char *end = end_of_package_in(path, "/node_modules/")
				  ?: end_of_package_in(path, "/site-packages/");
	/* Other tools keep a directory for each package in one that is ignored or scratch. */
	if (!end && below_root)
		end = strchr(below_root, '/');
	return end ? g_strndup(path, end - path) : NULL;
}

/* Groups the changes in dir, if some of them have FLAGS_GUARDED and some do not. */
static void group_package(struct changes *changes, const char *dir)
{
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	g_autoptr(GPtrArray) flagged = g_ptr_array_new();
	guint end = changes_end(changes, dir);

	for (guint i = changes_position(changes, dir); i < end; i++) {
		struct change *change = changes->list->pdata[i];

		if (!change->implied && !path_git_component(change->path) &&
		    (!change->new->mode || version_has_content(change->new)))
			g_ptr_array_add(change->flags & FLAGS_GUARDED ? flagged : members, change);
	}
	if (!members->len || !flagged->len)
		return;
	g_ptr_array_extend(members, flagged, NULL, NULL);
	changes_add_group(changes, GROUP_PACKAGE, members->pdata, members->len);
}

void group_packages(struct changes *changes)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		char *dir = change->flags & FLAGS_GUARDED ? package_of(changes, change) : NULL;

		if (dir && g_hash_table_add(known, dir))
			group_package(changes, dir);
	}
}
