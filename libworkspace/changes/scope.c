#include "base/path.h"
#include "changes/database.h"
#include "changes/internal.h"
#include "changes/pathspec.h"
#include "gitstate/gitdir.h"

/*
 * Decides which paths a query loads. layer_diff_find() still finds what a scope leaves out.
 * So it must hold what the steps of changes_load() find by going through the list.
 */

/* A database and its sidecar files are one change, whichever of them was written. */
static void add_database_files(struct diff_scope *scope, const char *path)
{
	g_autofree char *main = database_main_path(path);

	if (main)
		diff_scope_add(scope, main);
	for (int which = 0; which < SIDECARS; which++) {
		g_autofree char *sidecar = database_sidecar_path(main ?: path, which);
		g_autofree char *own = database_sidecar_path(path, which);

		diff_scope_add(scope, sidecar);
		diff_scope_add(scope, own);
	}
}

/* Adds the files that say how to treat those in the scope. */
static void add_companions(struct diff_scope *scope)
{
	g_autoptr(GPtrArray) paths = diff_scope_paths(scope);

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *rules = path_join(paths->pdata[i], ".gitignore");

		if (diff_scope_names(scope, paths->pdata[i]))
			diff_scope_add(scope, rules);
		add_database_files(scope, paths->pdata[i]);
	}
}

/* Any change in a nested repository flags the files that its config names, wherever they are. */
static void add_nested_repositories(struct diff_scope *scope, const char *project)
{
	g_autoptr(GPtrArray) paths = diff_scope_paths(scope);

	for (guint i = 0; i < paths->len; i++) {
		const char *below = path_below(paths->pdata[i], project);
		g_autofree char *dot_git = path_join(paths->pdata[i], ".git");
		struct file_info info;

		if (below && *below && !diff_scope_has_tree(scope, paths->pdata[i]) &&
		    real_stat(dot_git, &info) == 0)
			diff_scope_add_tree(scope, paths->pdata[i]);
	}
}

struct diff_scope *changes_scope(struct ws_workspace *ws, const struct changes_query *query,
				 const GPtrArray *paths)
{
	int64_t generation = query->at ?: GENERATION_NOW;
	struct diff_scope *scope = gitdirs_scope(ws->store);

	if (query->since)
		diff_scope_add_changed(scope, ws->store, query->since, generation);
	for (guint i = 0; !query->since && i < paths->len; i++)
		diff_scope_add_tree(scope, paths->pdata[i]);
	add_companions(scope);
	if (query->since)
		return scope;

	/* An autorun symlink flags the file that it leads to. */
	diff_scope_add_symlinks(scope, ws->store, generation);
	diff_scope_add_required(scope, ws->store, generation);
	add_nested_repositories(scope, ws->project);
	return scope;
}

/* Whether a file was deleted that any new file might be a copy of. */
static bool may_pair_by_content(const struct changes *changes, const struct change *change)
{
	if (change->old_path)
		return g_strcmp0(layer_diff_find(changes->diff, change->path)->came_from,
				 change->old_path) != 0;
	return change->kind == CHANGE_DELETED && !change_is_dir(change) &&
	       !(change->flags & FLAGS_DISPOSABLE) && !changes_below_git(changes, change->path);
}

static bool is_asked_for(const GPtrArray *specs, const char *path)
{
	for (guint i = 0; path && i < specs->len; i++)
		if (pathspec_covers(specs->pdata[i], path))
			return true;
	return false;
}

/* A database that came into the scope by a rename or a link may lack its new sidecar files. */
static bool lacks_sidecar(const struct changes *changes, const struct change *database)
{
	for (int which = 0; which < SIDECARS; which++) {
		g_autofree char *path = database_sidecar_path(database->path, which);

		if (!diff_scope_has(changes->diff->scope, path) &&
		    layer_diff_find(changes->diff, path))
			return true;
	}
	return false;
}

bool changes_scope_suffices(const struct changes *changes)
{
	const GPtrArray *specs = changes->specs;
	bool pairs_by_content = false, may_be_half = false;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *came_from = layer_diff_find(changes->diff, change->path)->came_from;

		pairs_by_content |= may_pair_by_content(changes, change);
		if (!is_asked_for(specs, change->path) && !is_asked_for(specs, change->old_path) &&
		    !is_asked_for(specs, came_from))
			continue;
		/* All changes to a bare repository decide whether each conflicts. */
		if (change->git_dir)
			return false;
		if (change->is_database && lacks_sidecar(changes, change))
			return false;
		may_be_half |=
			came_from || !change->old->mode || !change->new->mode || change->old_path;
	}
	return !(pairs_by_content && may_be_half);
}
