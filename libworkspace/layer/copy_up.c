#include "internal.h"

#include "base/path.h"
#include "store/content.h"

#define NOW GENERATION_NOW

int64_t follower_of(struct layer *layer, const char *dir)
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

/* Gives path an entry in parent if the real file shows through there. Returns its new row, or 0. */
static int64_t adopt(struct layer *layer, int64_t parent, const char *path, bool only_directory)
{
	struct version real;
	int64_t node;
	int rc = entry_get(layer->store, NOW, parent, path_name(path), &node);

	if (rc != 0)
		return MIN(rc, 0);
	rc = path_walk_real(layer->walk, path, &real);
	if (rc < 0 || (only_directory && !S_ISDIR(real.mode)))
		return rc;
	node = real.mode ? reshape_adopt(layer, path) : WHITEOUT;
	if (node < 0)
		return node;
	return entry_put(layer->store, parent, path_name(path), node) ?: node;
}

/* The latest directory that was reached, which spares its neighbours the way there. */
struct way {
	const char *dir; /* its first length bytes */
	size_t length;
	int64_t node;
};

/* As follower_of() for the parent of path, but gives rows to directories that have none. */
static int64_t reach_parent(struct layer *layer, struct way *way, const char *path)
{
	g_autofree char *dir = path_parent(path);
	size_t whole = strlen(dir), length = whole;
	int64_t node;

	for (;;) {
		bool is_known = length == way->length && memcmp(dir, way->dir, length) == 0;

		node = is_known ? way->node : follower_of(layer, length ? dir : "/");
		if (node || is_known)
			break;
		length = (const char *)memrchr(dir, '/', length) - dir;
		dir[length] = '\0';
	}
	while (node > 0 && length < whole) {
		dir[length] = '/';
		length += strlen(dir + length);
		node = adopt(layer, node, dir, true);
	}
	*way = (struct way){ path, whole, node };
	return node;
}

static int detach_name(struct layer *layer, int64_t parent, const char *path)
{
	int64_t node = adopt(layer, parent, path, false);

	return node > 0 ? reshape_keep_base(layer, path, false) : (int)node;
}

int detach_names(struct layer *layer, const GPtrArray *paths)
{
	struct way way = { "", 0, ROOT_NODE };
	int rc = 0;

	for (guint i = 0; rc == 0 && i < paths->len; i++) {
		int64_t parent = reach_parent(layer, &way, paths->pdata[i]);

		rc = parent > 0 ? detach_name(layer, parent, paths->pdata[i]) : (int)parent;
	}
	reshape_forget(layer);
	return rc;
}

int detach_directory(struct layer *layer, const char *dir, bool names)
{
	scoped_node_row row = { 0 };
	struct file_info real;
	int64_t node = follower_of(layer, dir);
	int rc = node > 0 ? node_get(layer->store, NOW, node, &row) : (int)node;

	if (rc <= 0)
		return rc;
	if (!(row.flags & NODE_UPPER_ATTRS) && real_stat(dir, &real) == 0 && S_ISDIR(real.mode))
		row.mode = real.mode;
	row.flags |= NODE_UPPER_ATTRS;
	rc = reshape_keep_base(layer, dir, false) ?: node_put(layer->store, &row);
	return rc == 0 && names ? reshape_flatten(layer, node) : rc;
}

/* Should the real file stay after all, later edits on both sides can still be merged. */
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

int detach_data(struct layer *layer, const char *path, int64_t copy, GHashTable *leaving)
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
