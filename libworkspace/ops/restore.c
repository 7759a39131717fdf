#include "base/path.h"
#include "ops/history.h"
#include "store/rows.h"

struct restoring {
	struct layer *layer;
	const struct layer_diff *earlier;
	GHashTable *nodes; /* of earlier, to the first path at which each was restored */
};

static const struct version nothing;

GPtrArray *restore_candidates(const struct layer_diff *a, const struct layer_diff *b)
{
	GPtrArray *paths = g_ptr_array_new();

	for (guint i = 0, j = 0;;) {
		const struct diff_entry *first = layer_diff_entry(a, i),
					*second = layer_diff_entry(b, j);

		if (!first && !second)
			return paths;

		int order = first && second ? path_compare(first->path, second->path)
					    : !first - !second;

		if (order || !version_identical(&first->new, &second->new) ||
		    !version_identical(&first->old, &second->old))
			g_ptr_array_add(paths, (void *)(order <= 0 ? first : second)->path);
		i += order <= 0;
		j += order >= 0;
	}
}

static bool only_shows_real(const struct diff_entry *entry)
{
	const struct version *view = &entry->new;

	return !S_ISDIR(view->mode) && !view->content && view->mode == entry->old.mode &&
	       g_strcmp0(view->origin, entry->path) == 0;
}

static int restore_untouched(const struct restoring *restoring, const char *path)
{
	g_autofree char *dir = path_parent(path);
	struct version then, now;
	int rc = layer_diff_view(restoring->earlier, dir, &then);

	if (rc == 0)
		rc = layer_view(restoring->layer, dir, &now);
	if (rc != 0)
		return rc;

	/* Following the real file would bring back a directory that is to stay away. */
	if (!S_ISDIR(then.mode) && !S_ISDIR(now.mode))
		return layer_set_base(restoring->layer, path, &nothing);
	return layer_follow(restoring->layer, path);
}

/* Makes path, which was just put, another name of the file at first. */
static int link_to(const struct restoring *restoring, const char *first, const char *path)
{
	struct store *store = restoring->earlier->store;
	g_autofree char *dir = path_parent(path);
	struct version shared, own, parent;
	scoped_node_row row = { 0 };
	int rc = layer_view(restoring->layer, first, &shared);

	if (rc == 0)
		rc = layer_view(restoring->layer, path, &own);
	if (rc == 0)
		rc = layer_view(restoring->layer, dir, &parent);
	if (rc != 0)
		return rc;
	rc = node_get(store, GENERATION_NOW, shared.node, &row);
	if (rc <= 0)
		return rc;
	row.names++;
	rc = node_put(store, &row);
	if (rc == 0)
		rc = node_remove(store, own.node);
	return rc < 0 ? rc : entry_put(store, parent.node, path_name(path), row.id);
}

/* Gives what was just put at a path the owner, attributes and other names that it had. */
static int restore_identity(const struct restoring *restoring, const struct diff_entry *entry)
{
	struct store *store = restoring->earlier->store;
	const char *first = g_hash_table_lookup(restoring->nodes, &entry->new.node);
	scoped_node_row then = { 0 };
	scoped_node_row now = { 0 };
	struct version view;

	if (first)
		return link_to(restoring, first, entry->path);
	int rc = node_get(store, restoring->earlier->generation, entry->new.node, &then);
	if (rc <= 0 || !(then.flags & NODE_UPPER_ATTRS))
		return MIN(rc, 0);
	rc = layer_view(restoring->layer, entry->path, &view);
	if (rc == 0)
		rc = node_get(store, GENERATION_NOW, view.node, &now);
	if (rc <= 0)
		return rc;

	g_hash_table_insert(restoring->nodes, (void *)&entry->new.node, (void *)entry->path);
	g_bytes_unref(now.xattrs);
	now.xattrs = g_steal_pointer(&then.xattrs);
	now.uid = then.uid;
	now.gid = then.gid;
	now.rdev = then.rdev;
	return node_put(store, &now);
}

static int restore_view(const struct restoring *restoring, const struct diff_entry *entry)
{
	struct version view, wanted = entry->new;
	int rc = layer_view(restoring->layer, entry->path, &view);

	if (rc < 0)
		return rc;

	/*
	 * A base without an entry reads as a deletion, so a real symlink that is equal is put too.
	 */
	bool is_real =
		!view.node && !S_ISDIR(view.mode) && g_strcmp0(view.origin, entry->path) == 0;
	if (!is_real && version_identical(&view, &wanted))
		return 0;

	/* With its old time, a build would take what it made meanwhile for newer. */
	wanted.mtime = 0;
	rc = layer_put(restoring->layer, entry->path, &wanted);
	return rc < 0 || !wanted.node ? rc : restore_identity(restoring, entry);
}

static int restore_directory(const struct restoring *restoring, const struct diff_entry *entry)
{
	struct version view;
	int rc = restore_view(restoring, entry);

	if (rc == 0)
		rc = layer_view(restoring->layer, entry->path, &view);
	if (rc != 0 || view.origin)
		return rc;
	return layer_set_base(restoring->layer, entry->path, &entry->old);
}

static int restore_other(const struct restoring *restoring, const struct diff_entry *entry)
{
	const struct version *base = &entry->old;
	struct file_info real;

	if (!entry->new.mode && real_is_missing(real_stat(entry->path, &real)))
		base = &nothing;

	/* A deletion covers the real name only where there is a base, and putting may add one. */
	int rc = layer_set_base(restoring->layer, entry->path, base);
	if (rc == 0)
		rc = restore_view(restoring, entry);
	return rc < 0 || base->mode ? rc : layer_set_base(restoring->layer, entry->path, base);
}

static int explain(struct store *store, int rc, const char *path, struct ws_error *err)
{
	g_autofree char *what = g_strdup_printf("cannot bring back '%s'", path);

	if (rc == -ESTALE)
		return ws_refuse(err, rc, "%s: the real file that held its content is gone", what);
	store_fail(store, err, rc, what);
	if (rc == -ENOTDIR)
		ws_hint(err, "A file stands where its directory was. Name that one too.");
	return rc;
}

int restore_paths(struct layer *layer, const struct layer_diff *earlier, const GPtrArray *paths,
		  struct ws_error *err)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(g_int64_hash, g_int64_equal);
	const struct restoring restoring = { layer, earlier, nodes };

	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		const struct diff_entry *entry = layer_diff_find(earlier, path);
		int rc;

		if (!entry || only_shows_real(entry))
			rc = restore_untouched(&restoring, path);
		else if (S_ISDIR(entry->new.mode))
			rc = restore_directory(&restoring, entry);
		else
			rc = restore_other(&restoring, entry);
		if (rc < 0)
			return explain(earlier->store, rc, path, err);
	}
	return 0;
}

static int prune_above(struct layer *layer, const struct layer_diff *diff,
		       const struct layer_diff *spared, const char *path)
{
	for (;;) {
		g_autofree char *dir = path_parent(path);
		const struct diff_entry *entry = layer_diff_find(diff, dir);
		g_autoptr(GPtrArray) names = NULL;
		struct version view;

		if (!entry || entry->old.mode || (spared && layer_diff_find(spared, dir)))
			return 0;
		int rc = layer_view(layer, dir, &view);
		/* One that was moved here is not empty for lack of names. */
		if (rc < 0 || !S_ISDIR(view.mode) || (view.origin && strcmp(view.origin, dir) != 0))
			return rc;
		rc = layer_names(layer, dir, &names);
		if (rc < 0 || names->len)
			return rc;
		rc = layer_follow(layer, dir);
		if (rc < 0)
			return rc;
		path = entry->path;
	}
}

int remove_empty_parents(struct layer *layer, const struct layer_diff *diff,
			 const struct layer_diff *spared, const GPtrArray *paths)
{
	g_autoptr(GHashTable) seen = paths_new();
	int rc = 0;

	for (guint i = 0; rc == 0 && i < paths->len; i++)
		if (g_hash_table_add(seen, path_parent(paths->pdata[i])))
			rc = prune_above(layer, diff, spared, paths->pdata[i]);
	return rc;
}
