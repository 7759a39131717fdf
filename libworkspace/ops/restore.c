/* Returns single paths to an earlier generation, for undo and for rollback with paths. */

#include "base/path.h"
#include "ops/history.h"
#include "store/rows.h"

struct restore {
	struct layer *layer;
	const struct layer_diff *earlier;
	GHashTable *first_links; /* maps a node of earlier to the first path restored for it */
};

static const struct version absent;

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

/* Whether the entry is a metacopy of the real file at its own path, with the same mode. */
static bool only_shows_real(const struct diff_entry *entry)
{
	const struct version *view = &entry->new;

	return !S_ISDIR(view->mode) && !view->content && view->mode == entry->old.mode &&
	       g_strcmp0(view->origin, entry->path) == 0;
}

/* Makes path show the real file again, as it did in the earlier generation. */
static int restore_real(const struct restore *restore, const char *path)
{
	g_autofree char *dir = path_parent(path);
	struct version then, now;
	int rc = layer_diff_view(restore->earlier, dir, &then);

	if (rc == 0)
		rc = layer_view(restore->layer, dir, &now);
	if (rc != 0)
		return rc;

	/* The parent must stay absent, and exposing the real file would bring it back. */
	if (!S_ISDIR(then.mode) && !S_ISDIR(now.mode))
		return layer_set_base(restore->layer, path, &absent);
	return layer_discard(restore->layer, path);
}

/* Replaces the node that was just put at path with a hard link to the file at first. */
static int link_to(const struct restore *restore, const char *first, const char *path)
{
	struct store *store = restore->earlier->store;
	g_autofree char *dir = path_parent(path);
	struct version shared, own, parent;
	scoped_node_row row = { 0 };
	int rc = layer_view(restore->layer, first, &shared);

	if (rc == 0)
		rc = layer_view(restore->layer, path, &own);
	if (rc == 0)
		rc = layer_view(restore->layer, dir, &parent);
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

/* Gives the node that was just put at the entry's path its earlier owner, xattrs and hard links. */
static int restore_inode(const struct restore *restore, const struct diff_entry *entry)
{
	struct store *store = restore->earlier->store;
	const char *first = g_hash_table_lookup(restore->first_links, &entry->new.node);
	scoped_node_row then = { 0 };
	scoped_node_row now = { 0 };
	struct version view;

	if (first)
		return link_to(restore, first, entry->path);
	int rc = node_get(store, restore->earlier->generation, entry->new.node, &then);
	if (rc <= 0 || !(then.flags & NODE_UPPER_ATTRS))
		return MIN(rc, 0);
	rc = layer_view(restore->layer, entry->path, &view);
	if (rc == 0)
		rc = node_get(store, GENERATION_NOW, view.node, &now);
	if (rc <= 0)
		return rc;

	g_hash_table_insert(restore->first_links, (void *)&entry->new.node, (void *)entry->path);
	g_bytes_unref(now.xattrs);
	now.xattrs = g_steal_pointer(&then.xattrs);
	now.uid = then.uid;
	now.gid = then.gid;
	now.rdev = then.rdev;
	return node_put(store, &now);
}

/* Makes the view at the entry's path equal to entry->new. */
static int restore_view(const struct restore *restore, const struct diff_entry *entry)
{
	struct version view, wanted = entry->new;
	int rc = layer_view(restore->layer, entry->path, &view);

	if (rc < 0)
		return rc;

	/* Put even a real symlink that is equal: a base without an entry means a deletion. */
	bool is_real =
		!view.node && !S_ISDIR(view.mode) && g_strcmp0(view.origin, entry->path) == 0;
	if (!is_real && version_identical(&view, &wanted))
		return 0;

	/* Give the file a new mtime, or make would take its later output for up to date. */
	wanted.mtime = 0;
	rc = layer_put(restore->layer, entry->path, &wanted);
	return rc < 0 || !wanted.node ? rc : restore_inode(restore, entry);
}

/* Restores a directory, and its base too if the result is opaque. */
static int restore_directory(const struct restore *restore, const struct diff_entry *entry)
{
	struct version view;
	int rc = restore_view(restore, entry);

	if (rc == 0)
		rc = layer_view(restore->layer, entry->path, &view);
	if (rc != 0 || view.origin)
		return rc;
	return layer_set_base(restore->layer, entry->path, &entry->old);
}

/* Restores a file, symlink or deletion, with its base. */
static int restore_non_directory(const struct restore *restore, const struct diff_entry *entry)
{
	const struct version *base = &entry->old;
	struct file_info real;

	if (!entry->new.mode && real_is_missing(real_stat(entry->path, &real)))
		base = &absent;

	/* A whiteout needs the base first. Clear it again afterwards if the put has added one. */
	int rc = layer_set_base(restore->layer, entry->path, base);
	if (rc == 0)
		rc = restore_view(restore, entry);
	return rc < 0 || base->mode ? rc : layer_set_base(restore->layer, entry->path, base);
}

static int fail_restore(struct store *store, int rc, const char *path, struct ws_error *err)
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
	g_autoptr(GHashTable) first_links = g_hash_table_new(g_int64_hash, g_int64_equal);
	const struct restore restore = { layer, earlier, first_links };

	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		const struct diff_entry *entry = layer_diff_find(earlier, path);
		int rc;

		if (!entry || only_shows_real(entry))
			rc = restore_real(&restore, path);
		else if (S_ISDIR(entry->new.mode))
			rc = restore_directory(&restore, entry);
		else
			rc = restore_non_directory(&restore, entry);
		if (rc < 0)
			return fail_restore(earlier->store, rc, path, err);
	}
	return 0;
}

/* Walks up from path, removing added directories until one is not empty. */
static int remove_parents_of(struct layer *layer, const struct layer_diff *diff,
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
		/* A redirected directory shows real files, even with no names in the layer. */
		if (rc < 0 || !S_ISDIR(view.mode) || (view.origin && strcmp(view.origin, dir) != 0))
			return rc;
		rc = layer_names(layer, dir, &names);
		if (rc < 0 || names->len)
			return rc;
		rc = layer_discard(layer, dir);
		if (rc < 0)
			return rc;
		path = entry->path;
	}
}

int remove_empty_parents(struct layer *layer, const struct layer_diff *diff,
			 const struct layer_diff *spared, const GPtrArray *paths)
{
	g_autoptr(GHashTable) seen = owning_table(NULL);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < paths->len; i++)
		if (g_hash_table_add(seen, path_parent(paths->pdata[i])))
			rc = remove_parents_of(layer, diff, spared, paths->pdata[i]);
	return rc;
}
