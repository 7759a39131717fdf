#include "layer.h"

#include "base/io.h"
#include "base/path.h"
#include "internal.h"
#include "store/content.h"

struct layer *layer_open(struct store *store, const struct policy *policy)
{
	struct layer *layer = g_new0(struct layer, 1);

	layer->store = store;
	layer->strings = g_string_chunk_new(4096);
	layer->walk = path_walk_new(store, policy, NOW, layer->strings);
	return layer;
}

void layer_close(struct layer *layer)
{
	path_walk_free(layer->walk);
	g_string_chunk_free(layer->strings);
	g_free(layer->known_merged);
	g_free(layer->known_unredirected);
	g_free(layer);
}

int layer_view(struct layer *layer, const char *path, struct version *out)
{
	return path_walk_view(layer->walk, path, out);
}

static int collect_name(const char *name, int64_t node, void *names)
{
	(void)node;
	g_ptr_array_add(names, g_strdup(name));
	return 0;
}

int layer_names(struct layer *layer, const char *dir, GPtrArray **out)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	int rc = path_walk_to(layer->walk, dir);

	if (rc == 0 && path_walk_last(layer->walk)->node)
		rc = entries_each(layer->store, NOW, path_walk_last(layer->walk)->node,
				  collect_name, names);
	if (rc == 0)
		*out = g_steal_pointer(&names);
	return rc;
}

static int collect_base(const struct base_row *row, void *paths)
{
	g_ptr_array_add(paths, g_strdup(row->path));
	return 0;
}

static int drop_bases(struct layer *layer, const char *path)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	int rc = bases_each(layer->store, NOW, path, true, collect_base, paths);

	for (guint i = 0; rc == 0 && i < paths->len; i++)
		rc = base_remove(layer->store, paths->pdata[i]);
	return rc < 0 ? rc : base_remove(layer->store, path);
}

/*
 * Prepares for the real files at path to show again. Makes opaque each directory that is redirected
 * to one of them, and removes nameless nodes that were kept only for their other hard links.
 */
static int release_origins(struct layer *layer, const char *path)
{
	for (bool made_opaque = true; made_opaque;) {
		g_autoptr(GArray) rows = NULL;
		int rc = nodes_from(layer->store, path, true, &rows);

		made_opaque = false;
		for (guint i = 0; rc == 0 && i < rows->len; i++) {
			const struct node_row *row = &g_array_index(rows, struct node_row, i);

			if (row->names == 0) {
				rc = node_remove(layer->store, row->id);
			} else if (S_ISDIR(row->mode) && node_reads_origin(row)) {
				rc = layer_make_opaque(layer, row->id);
				made_opaque = true;
			}
		}
		if (rc < 0)
			return rc;
	}
	return 0;
}

int layer_discard(struct layer *layer, const char *path)
{
	g_autofree char *dir = path_parent(path);
	struct version real;
	int rc = version_of_real(&real, path, layer->strings);

	if (rc == 0 || rc == -EACCES)
		rc = real.mode ? layer_make_merged(layer, dir) : layer_end_redirects(layer, dir);
	if (rc < 0)
		return rc;
	if (layer->known_merged && path_within(layer->known_merged, path))
		layer->known_merged[strlen(dir)] = '\0';

	int64_t parent = path_walk_last(layer->walk)->node;
	if (parent)
		rc = layer_remove_tree(layer, parent, path_name(path), path);
	if (rc == 0)
		rc = release_origins(layer, path);
	if (rc == 0)
		rc = drop_bases(layer, path);
	if (rc == 0)
		rc = path_walk_to(layer->walk, dir);
	return rc < 0 ? rc : layer_prune_dirs(layer);
}

int layer_merge_real(struct layer *layer, const char *dir)
{
	return layer_make_merged(layer, dir) ?: layer_prune_dirs(layer);
}

/* Builds the row for version, with the owner and xattrs of present if that has the same type. */
static int row_for(struct layer *layer, const struct version *present,
		   const struct version *version, struct node_row *row)
{
	bool replaces = (present->mode & S_IFMT) == (version->mode & S_IFMT);
	GBytes *xattrs = NULL;
	int rc = replaces && present->node ? node_get(layer->store, NOW, present->node, row) : 0;

	if (rc >= 0 && replaces)
		rc = version_xattrs(layer->store, NOW, present, &xattrs);
	if (rc < 0)
		return rc;
	if (!row->id)
		*row = (struct node_row){ .uid = getuid(), .gid = getgid(), .atime = time_now() };
	if (!row->id || row->names > 1) {
		row->id = store_counters(layer->store)->next_node++;
		row->ino = row->real_ino = row->unseen = 0;
	}
	g_bytes_unref(row->xattrs);
	g_free(row->target);
	row->xattrs = xattrs;
	row->target = g_strdup(version->target);
	row->names = 1;
	row->flags = NODE_UPPER_ATTRS | NODE_UPPER_DATA;
	row->mode = version->mode;
	row->size = version->size;
	row->content = version->content;
	row->ctime = time_now();
	row->mtime = version->mtime ?: row->ctime;
	return 0;
}

/* Copies up the directory at path, and gives it mode. */
static int set_directory_mode(struct layer *layer, const char *path, uint32_t mode)
{
	scoped_node_row row = { 0 };
	int rc = layer_copy_up_path(layer, path);

	if (rc == 0)
		rc = node_get(layer->store, NOW, path_walk_last(layer->walk)->node, &row);
	if (rc <= 0)
		return rc;
	rc = node_reads_origin(&row) ? layer_record_base(layer, row.origin, false) : 0;
	row.flags |= NODE_UPPER_ATTRS;
	row.mode = mode;
	return rc < 0 ? rc : node_put(layer->store, &row);
}

/* Removes what the view has at path, and leaves a base and a whiteout where a real file is. */
static int clear_path(struct layer *layer, const char *path, const struct version *present,
		      bool keep_content)
{
	g_autofree char *dir = path_parent(path);
	int rc = layer_copy_up_path(layer, S_ISDIR(present->mode) ? path : dir);

	if (rc == 0)
		rc = path_walk_to(layer->walk, dir);
	if (rc < 0)
		return rc;

	const struct walk_step *step = path_walk_last(layer->walk);
	int64_t parent = step->node;
	g_autofree char *real = step->origin ? path_join(step->origin, path_name(path)) : NULL;
	scoped_base_row base = { 0 };

	if (real && !present->node)
		rc = layer_record_base(layer, real, keep_content);
	if (rc == 0)
		rc = layer_remove_tree(layer, parent, path_name(path), NULL);
	if (rc == 0 && real)
		rc = base_get(layer->store, NOW, real, &base);
	if (rc > 0)
		rc = entry_put(layer->store, parent, path_name(path), WHITEOUT);
	if (S_ISDIR(present->mode))
		layer_invalidate_walk(layer);
	return rc;
}

int layer_put(struct layer *layer, const char *path, const struct version *wanted)
{
	g_autofree char *dir = path_parent(path);
	struct version version = *wanted, present;
	scoped_node_row row = { 0 };
	int rc = layer_view(layer, path, &present);

	if (rc < 0 || (!present.mode && !version.mode))
		return rc;
	if (S_ISDIR(present.mode) && S_ISDIR(version.mode))
		return present.mode == version.mode ? 0
						    : set_directory_mode(layer, path, version.mode);

	rc = layer_import(layer, &version);
	if (rc == 0 && version.mode)
		rc = row_for(layer, &present, &version, &row);
	if (rc == 0)
		rc = clear_path(layer, path, &present, version.mode);
	if (rc < 0 || !version.mode)
		return rc;

	rc = layer_copy_up_path(layer, dir);
	if (rc == 0)
		rc = node_put(layer->store, &row);
	if (rc < 0)
		return rc;
	return entry_put(layer->store, path_walk_last(layer->walk)->node, path_name(path), row.id);
}

int layer_set_base(struct layer *layer, const char *path, const struct version *base)
{
	struct base_row row = {
		.path = (char *)path,
		.mode = base->mode,
		.content = base->content,
		.target = (char *)base->target,
		.fingerprint = base->fingerprint,
	};

	row.fingerprint.size = base->size;
	row.fingerprint.mtime = base->mtime;
	return base->mode ? base_put(layer->store, &row) : base_remove(layer->store, path);
}

/* Creates an empty content and points version at it. Returns a descriptor for writing. */
static int add_content(struct layer *layer, struct version *version)
{
	version->content = store_counters(layer->store)->next_content++;
	version->origin = NULL;
	return content_create(layer->store, version->content);
}

int layer_import(struct layer *layer, struct version *version)
{
	struct version copy = *version;
	struct file_info info;

	if (!S_ISREG(version->mode) || version->content || !version->origin)
		return 0;
	scoped_fd source = version_open(layer->store, version);
	int rc = source < 0 ? source : real_stat_at(source, "", &info);
	if (rc != 0)
		return rc;

	copy.size = info.size;
	copy.origin = NULL;
	if (info.size > 0) {
		scoped_fd target = add_content(layer, &copy);

		rc = target < 0 ? target : copy_data(target, source, info.size);
	}
	if (rc == 0)
		*version = copy;
	return rc;
}

int layer_import_bytes(struct layer *layer, struct version *version, GBytes *bytes)
{
	gsize size;
	const void *data = g_bytes_get_data(bytes, &size);

	*version = (struct version){ .mode = version->mode, .size = (int64_t)size };
	if (size == 0)
		return 0;
	scoped_fd target = add_content(layer, version);
	return target < 0 ? target : write_all(target, data, size);
}
