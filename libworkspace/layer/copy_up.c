#include "internal.h"

#include "base/path.h"
#include "store/content.h"

/* Copies up real files before an apply changes them, so that the view does not change too. */

int64_t layer_find_merged_dir(struct layer *layer, const char *dir)
{
	g_autoptr(GArray) rows = NULL;

	if (strcmp(dir, "/") == 0)
		return ROOT_NODE;
	int rc = nodes_from(layer->store, dir, false, &rows);
	for (guint i = 0; rc == 0 && i < rows->len; i++) {
		const struct node_row *row = &g_array_index(rows, struct node_row, i);

		if (S_ISDIR(row->mode) && node_reads_origin(row) && row->names)
			return row->id;
	}
	return rc;
}

/*
 * Copies up the real file at path into parent, or adds a whiteout if there is none. Does nothing if
 * the name has an entry. Returns the new node, or 0.
 */
static int64_t copy_up_entry(struct layer *layer, int64_t parent, const char *path,
			     bool only_directory)
{
	struct version real;
	int64_t node;
	int rc = entry_get(layer->store, NOW, parent, path_name(path), &node);

	if (rc != 0)
		return MIN(rc, 0);
	rc = path_walk_real(layer->walk, path, &real);
	if (rc < 0 || (only_directory && !S_ISDIR(real.mode)))
		return rc;
	node = real.mode ? layer_add_metacopy(layer, path) : WHITEOUT;
	if (node < 0)
		return node;
	return entry_put(layer->store, parent, path_name(path), node) ?: node;
}

/* The directory that copy_up_parent() found last. The next path's search stops there. */
struct last_dir {
	const char *dir; /* only the first length bytes count */
	size_t length;
	int64_t node;
};

/* Returns the node of the merged directory of path's parent, and copies that up if needed. */
static int64_t copy_up_parent(struct layer *layer, struct last_dir *last, const char *path)
{
	g_autofree char *dir = path_parent(path);
	size_t whole = strlen(dir), length = whole;
	int64_t node;

	for (;;) {
		bool is_known = length == last->length && memcmp(dir, last->dir, length) == 0;

		node = is_known ? last->node : layer_find_merged_dir(layer, length ? dir : "/");
		if (node || is_known)
			break;
		length = (const char *)memrchr(dir, '/', length) - dir;
		dir[length] = '\0';
	}
	while (node > 0 && length < whole) {
		dir[length] = '/';
		length += strlen(dir + length);
		node = copy_up_entry(layer, node, dir, true);
	}
	*last = (struct last_dir){ path, whole, node };
	return node;
}

static int copy_up_name(struct layer *layer, int64_t parent, const char *path)
{
	int64_t node = copy_up_entry(layer, parent, path, false);

	return node > 0 ? layer_record_base(layer, path, false) : (int)node;
}

int layer_copy_up_names(struct layer *layer, const GPtrArray *paths)
{
	struct last_dir last = { "", 0, ROOT_NODE };
	int rc = 0;

	for (guint i = 0; rc == 0 && i < paths->len; i++) {
		int64_t parent = copy_up_parent(layer, &last, paths->pdata[i]);

		rc = parent > 0 ? copy_up_name(layer, parent, paths->pdata[i]) : (int)parent;
	}
	layer_invalidate_walk(layer);
	return rc;
}

int layer_copy_up_dir(struct layer *layer, const char *dir, bool names)
{
	scoped_node_row row = { 0 };
	struct file_info real;
	int64_t node = layer_find_merged_dir(layer, dir);
	int rc = node > 0 ? node_get(layer->store, NOW, node, &row) : (int)node;

	if (rc <= 0)
		return rc;
	if (!(row.flags & NODE_UPPER_ATTRS) && real_stat(dir, &real) == 0 && S_ISDIR(real.mode))
		row.mode = real.mode;
	row.flags |= NODE_UPPER_ATTRS;
	rc = layer_record_base(layer, dir, false) ?: node_put(layer->store, &row);
	return rc == 0 && names ? layer_make_opaque(layer, node) : rc;
}

/* Gives the base the copied data too, so that a merge still works if the apply is rolled back. */
static int share_with_base(struct layer *layer, const char *path, const struct version *version)
{
	scoped_base_row base = { 0 };
	int rc = base_get(layer->store, NOW, path, &base);

	if (rc <= 0 || base.content || base.fingerprint.ctime != version->fingerprint.ctime)
		return MIN(rc, 0);
	base.content = version->content;
	return base_put(layer->store, &base);
}

static int copy_up_data(struct layer *layer, struct node_row *row, int64_t copy)
{
	scoped_fd kept = copy ? content_open(layer->store, copy, O_PATH) : -ENOENT;
	struct version version;
	int rc = path_walk_node(layer->walk, "", row, &version);

	if (rc == 0 && kept >= 0 && version.fingerprint.ctime != -1)
		version.content = copy;
	if (rc == 0 && !(row->flags & NODE_UPPER_ATTRS))
		rc = version_xattrs(layer->store, NOW, &version, &row->xattrs);
	if (rc == 0 || rc == -EACCES)
		rc = layer_import(layer, &version);
	if (rc < 0)
		return rc == -ESTALE ? 0 : rc;
	row->flags |= NODE_UPPER_DATA | NODE_UPPER_ATTRS;
	row->mode = version.mode;
	row->size = version.size;
	row->mtime = version.mtime;
	row->content = version.content;
	return node_put(layer->store, row) ?: share_with_base(layer, row->origin, &version);
}

int layer_copy_up_file(struct layer *layer, const char *path, int64_t copy, GHashTable *leaving)
{
	g_autoptr(GArray) rows = NULL;
	int rc = nodes_from(layer->store, path, false, &rows);

	for (guint i = 0; rc == 0 && i < rows->len; i++) {
		struct node_row *row = &g_array_index(rows, struct node_row, i);

		if (S_ISREG(row->mode) && node_reads_origin(row) &&
		    row->names > GPOINTER_TO_UINT(g_hash_table_lookup(leaving, &row->id)))
			rc = copy_up_data(layer, row, copy);
	}
	return rc;
}
