#include "internal.h"

#include "base/path.h"
#include "store/rewind.h"

/* Copies up, prunes and removes directories, and switches them between merged and opaque. */

void layer_invalidate_walk(struct layer *layer)
{
	path_walk_truncate(layer->walk, 1);
	g_clear_pointer(&layer->known_merged, g_free);
	g_clear_pointer(&layer->known_unredirected, g_free);
}

int64_t layer_add_metacopy(struct layer *layer, const char *origin)
{
	scoped_node_row row = { 0 };
	struct file_info info;
	int rc = real_stat(origin, &info);

	if (rc < 0)
		return rc;
	row = node_row_of_real(origin, &info);
	row.id = store_counters(layer->store)->next_node++;
	row.names = 1;
	if (S_ISLNK(info.mode))
		rc = real_readlink(origin, &row.target);
	if (rc == 0)
		rc = node_put(layer->store, &row);
	return rc < 0 ? rc : row.id;
}

int layer_record_base(struct layer *layer, const char *path, bool with_content)
{
	scoped_base_row base = { 0 };
	struct version real;
	int rc = base_get(layer->store, NOW, path, &base);

	if (rc != 0)
		return MIN(rc, 0);
	rc = path_walk_real(layer->walk, path, &real);
	if (rc == 0 && with_content && real.size <= MERGE_SIZE_MAX)
		rc = layer_import(layer, &real);
	if ((rc < 0 && rc != -EACCES) || !real.mode)
		return rc;
	return layer_set_base(layer, path, &real);
}

static int64_t new_directory(struct layer *layer)
{
	int64_t now = time_now();
	struct node_row row = {
		.id = store_counters(layer->store)->next_node++,
		.flags = NODE_UPPER_ATTRS | NODE_UPPER_DATA,
		.mode = S_IFDIR | 0755,
		.uid = getuid(),
		.gid = getgid(),
		.names = 1,
		.atime = now,
		.mtime = now,
		.ctime = now,
	};
	int rc = node_put(layer->store, &row);

	return rc < 0 ? rc : row.id;
}

/* Gives the walk's directory at index a row, and creates it if the view lacks it. */
static int copy_up_step(struct layer *layer, guint index)
{
	struct walk_step *step = path_walk_step(layer->walk, index);
	int64_t parent = path_walk_step(layer->walk, index - 1)->node, taken = WHITEOUT;

	if (step->node)
		return 0;
	g_autofree char *path = path_walk_path(layer->walk, index);
	int rc = entry_get(layer->store, NOW, parent, path_name(path), &taken);
	if (rc < 0 || taken != WHITEOUT)
		return rc < 0 ? rc : -ENOTDIR;

	int64_t node =
		step->exists ? layer_add_metacopy(layer, step->origin) : new_directory(layer);
	if (node < 0)
		return (int)node;
	step->node = node;
	step->exists = true;
	return entry_put(layer->store, parent, path_name(path), node);
}

int layer_copy_up_path(struct layer *layer, const char *dir)
{
	int rc = path_walk_to(layer->walk, dir);
	guint first = layer->walk->steps->len;

	while (!path_walk_step(layer->walk, first - 1)->node)
		first--;
	for (guint i = first; rc == 0 && i < layer->walk->steps->len; i++)
		rc = copy_up_step(layer, i);
	return rc;
}

static int collect_entry(const char *name, int64_t node, void *entries)
{
	g_hash_table_insert(entries, g_strdup(name), g_memdup2(&node, sizeof(node)));
	return 0;
}

/* Makes a table from each name that has an entry in dir to its node id. */
static int read_entries(struct layer *layer, int64_t dir, GHashTable **entries)
{
	*entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return entries_each(layer->store, NOW, dir, collect_entry, *entries);
}

/* Copies up one real name of dir and records its base. entry is the name's node, or NULL. */
static int copy_up_child(struct layer *layer, const struct node_row *dir, const char *name,
			 const int64_t *entry)
{
	g_autofree char *origin = path_join(dir->origin, name);
	scoped_node_row child = { 0 };
	struct version real;
	int rc = entry ? node_get(layer->store, NOW, *entry, &child) : 0;

	/* A name with an entry has a base already, unless it is a merged subdirectory. */
	if (rc < 0 || (entry && !(S_ISDIR(child.mode) && g_strcmp0(child.origin, origin) == 0)))
		return MIN(rc, 0);
	rc = path_walk_real(layer->walk, origin, &real);
	if (rc < 0 || !real.mode)
		return rc;
	rc = layer_record_base(layer, origin, false);
	if (rc < 0 || entry)
		return rc;

	int64_t node = layer_add_metacopy(layer, origin);
	return node < 0 ? (int)node : entry_put(layer->store, dir->id, name, node);
}

static int remove_whiteouts(struct layer *layer, int64_t dir, GHashTable *entries)
{
	GHashTableIter each;
	void *name, *node;
	int rc = 0;

	g_hash_table_iter_init(&each, entries);
	while (rc == 0 && g_hash_table_iter_next(&each, &name, &node))
		if (*(int64_t *)node == WHITEOUT)
			rc = entry_remove(layer->store, dir, name);
	return rc;
}

/* If the user has renamed dir's origin to dir's own path, makes that the origin. Returns 1 then. */
static int end_redirect_if_renamed(struct layer *layer, struct node_row *dir)
{
	g_autofree char *path = NULL;
	struct file_info real;

	if (real_stat(dir->origin, &real) == 0 && S_ISDIR(real.mode))
		return 0;
	int rc = node_path(layer->store, dir->id, &path);
	if (rc <= 0 || origin_in_effect(dir->origin, path) == dir->origin)
		return MIN(rc, 0);
	g_free(dir->origin);
	dir->origin = g_steal_pointer(&path);
	layer_invalidate_walk(layer);
	return node_put(layer->store, dir) ?: 1;
}

int layer_make_opaque(struct layer *layer, int64_t node)
{
	scoped_node_row dir = { 0 };
	g_autoptr(GHashTable) entries = NULL;
	g_autoptr(GPtrArray) names = NULL;
	int rc = node_get(layer->store, NOW, node, &dir);

	if (rc <= 0 || !node_reads_origin(&dir))
		return MIN(rc, 0);
	rc = end_redirect_if_renamed(layer, &dir);
	if (rc != 0)
		return MIN(rc, 0);
	rc = real_list(dir.origin, &names);
	if (rc < 0 && !real_is_missing(rc) && rc != -EACCES)
		return rc;

	rc = read_entries(layer, node, &entries);
	for (guint i = 0; rc == 0 && names && i < names->len; i++)
		rc = copy_up_child(layer, &dir, names->pdata[i],
				   g_hash_table_lookup(entries, names->pdata[i]));
	if (rc == 0)
		rc = remove_whiteouts(layer, node, entries);
	if (rc == 0)
		rc = layer_record_base(layer, dir.origin, false);

	dir.flags |= NODE_UPPER_DATA | NODE_UPPER_ATTRS;
	dir.ino = 0; /* The real directory may show again, under its own number. */
	g_clear_pointer(&dir.origin, g_free);
	layer_invalidate_walk(layer);
	return rc < 0 ? rc : node_put(layer->store, &dir);
}

/* Makes opaque any directory that is redirected to the real one at path. */
static int end_redirect_to(struct layer *layer, const char *path)
{
	g_autoptr(GArray) rows = NULL;
	int rc = nodes_from(layer->store, path, false, &rows);

	for (guint i = 0; rc == 0 && i < rows->len; i++) {
		const struct node_row *row = &g_array_index(rows, struct node_row, i);

		if (!S_ISDIR(row->mode) || !node_reads_origin(row))
			continue;
		rc = path_walk_to(layer->walk, path);
		if (rc == 0 && path_walk_last(layer->walk)->node != row->id)
			rc = layer_make_opaque(layer, row->id);
	}
	return rc;
}

/* Returns the length of the deepest directory that holds both path and dir. dir may be NULL. */
static size_t known_length(const char *dir, const char *path)
{
	return dir ? path_common(dir, path) : 0;
}

/* Visits the ancestors of dir from the top, then dir. Skips those within the first known bytes. */
static int each_ancestor(struct layer *layer, const char *dir, size_t known,
			 int (*visit)(struct layer *layer, const char *path))
{
	g_autofree char *prefix = g_strdup(dir);
	int rc = 0;

	for (char *end = prefix + known; rc == 0 && end[0] && end[1];) {
		end = strchrnul(end + 1, '/');

		char cut = *end;
		*end = '\0';
		rc = visit(layer, prefix);
		*end = cut;
	}
	return rc;
}

int layer_end_redirects(struct layer *layer, const char *dir)
{
	size_t known = MAX(known_length(layer->known_merged, dir),
			   known_length(layer->known_unredirected, dir));
	int rc =
		each_ancestor(layer, dir, known, end_redirect_to) ?: path_walk_to(layer->walk, dir);

	for (guint i = path_walk_steps_to(layer->walk, known);
	     rc == 0 && i < layer->walk->steps->len; i++) {
		const struct walk_step *step = path_walk_step(layer->walk, i);

		if (step->origin && (strlen(step->origin) != step->length ||
				     strncmp(step->origin, dir, step->length) != 0))
			rc = layer_make_opaque(layer, step->node) ?: path_walk_to(layer->walk, dir);
	}
	g_free(layer->known_unredirected);
	layer->known_unredirected = rc == 0 ? g_strdup(dir) : NULL;
	return rc;
}

static int collect_base_name(const struct base_row *row, void *names)
{
	g_ptr_array_add(names, g_strdup(path_name(row->path)));
	return 0;
}

/* Merges the opaque dir with the real one at path. Names that were deleted get whiteouts. */
static int merge_real_dir(struct layer *layer, struct node_row *dir, const char *path)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	int rc = bases_each(layer->store, NOW, path, false, collect_base_name, names);

	for (guint i = 0; rc >= 0 && i < names->len; i++) {
		int64_t node;

		rc = entry_get(layer->store, NOW, dir->id, names->pdata[i], &node);
		if (rc == 0)
			rc = entry_put(layer->store, dir->id, names->pdata[i], WHITEOUT);
	}

	struct version real;
	if (rc >= 0)
		rc = version_of_real(&real, path, layer->strings);
	if (rc < 0)
		return rc;
	g_free(dir->origin);
	dir->origin = g_strdup(path);
	dir->flags = real.mode == dir->mode && !dir->xattrs ? 0 : NODE_UPPER_ATTRS;
	rc = layer_set_base(layer, path, dir->flags ? &real : &(struct version){ 0 });
	return rc < 0 ? rc : node_put(layer->store, dir);
}

/* Does the work of layer_make_merged() for one directory, whose parent is merged already. */
static int make_one_merged(struct layer *layer, const char *path)
{
	int rc = end_redirect_to(layer, path);

	if (rc == 0)
		rc = path_walk_to(layer->walk, path);
	if (rc < 0 || g_strcmp0(path_walk_last(layer->walk)->origin, path) == 0)
		return rc;

	scoped_node_row dir = { 0 };
	struct file_info real;
	bool deleted = !path_walk_last(layer->walk)->exists;

	rc = layer_copy_up_path(layer, path);
	int64_t node = path_walk_last(layer->walk)->node;
	guint depth = layer->walk->steps->len;
	if (rc == 0)
		rc = layer_make_opaque(layer, node);
	if (rc == 0)
		rc = node_get(layer->store, NOW, node, &dir);
	if (rc < 0)
		return rc;
	if (deleted && real_stat(path, &real) == 0)
		dir.mode = real.mode;
	path_walk_truncate(layer->walk, depth - 1);
	return merge_real_dir(layer, &dir, path);
}

int layer_make_merged(struct layer *layer, const char *dir)
{
	size_t known = known_length(layer->known_merged, dir);
	int rc = each_ancestor(layer, dir, known, make_one_merged);

	if (known < strlen(dir)) {
		g_free(layer->known_merged);
		layer->known_merged = rc == 0 ? g_strdup(dir) : NULL;
	}
	return rc < 0 ? rc : path_walk_to(layer->walk, dir);
}

/* Takes one name from a node, and removes it with the last. Adds its children to pending. */
static int drop_node(struct layer *layer, int64_t node, const char *inside, GArray *pending)
{
	g_autoptr(GHashTable) entries = NULL;
	scoped_node_row row = { 0 };
	int rc = node_get(layer->store, NOW, node, &row);

	if (rc <= 0)
		return rc;
	if (row.names > 1) {
		row.names--;
		return node_put(layer->store, &row);
	}
	if (!S_ISDIR(row.mode))
		return node_remove(layer->store, node);

	rc = node_reads_origin(&row) && !(inside && path_within(row.origin, inside))
		     ? layer_make_opaque(layer, node)
		     : 0;
	if (rc == 0)
		rc = read_entries(layer, node, &entries);
	if (rc < 0)
		return rc;

	GHashTableIter each;
	void *name, *child;
	g_hash_table_iter_init(&each, entries);
	while (rc == 0 && g_hash_table_iter_next(&each, &name, &child)) {
		g_array_append_vals(pending, child, 1);
		rc = entry_remove(layer->store, node, name);
	}
	return rc < 0 ? rc : node_remove(layer->store, node);
}

int layer_remove_tree(struct layer *layer, int64_t parent, const char *name, const char *inside)
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(int64_t));
	int64_t node;
	int rc = entry_get(layer->store, NOW, parent, name, &node);

	if (rc <= 0)
		return rc;
	rc = entry_remove(layer->store, parent, name);
	g_array_append_val(pending, node);
	while (rc == 0 && pending->len > 0) {
		node = g_array_index(pending, int64_t, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (node != WHITEOUT)
			rc = drop_node(layer, node, inside, pending);
	}
	return rc;
}

static int stop_at_first(const char *name, int64_t node, void *context)
{
	(void)name, (void)node, (void)context;
	return -ENOTEMPTY;
}

/* Removes the row of the walk's last directory if that changes nothing. Returns 1 if it did. */
static int prune_last(struct layer *layer)
{
	struct path_walk *walk = layer->walk;
	const struct walk_step *step = path_walk_last(walk);
	const struct walk_step *parent = path_walk_step(walk, walk->steps->len - 2);
	const char *name = path_name(walk->path->str);
	scoped_node_row row = { 0 };

	if (!step->node || !step->origin || !parent->origin)
		return 0;
	g_autofree char *expected = path_join(parent->origin, name);
	if (strcmp(expected, step->origin) != 0)
		return 0;

	int rc = entries_each(layer->store, NOW, step->node, stop_at_first, NULL);
	if (rc == 0)
		rc = node_get(layer->store, NOW, step->node, &row);
	if (rc <= 0 || (row.flags & NODE_UPPER_ATTRS))
		return rc == -ENOTEMPTY ? 0 : MIN(rc, 0);

	rc = base_remove(layer->store, step->origin);
	if (rc == 0)
		rc = layer_remove_tree(layer, parent->node, name, step->origin);
	path_walk_truncate(walk, walk->steps->len - 1);
	return rc < 0 ? rc : 1;
}

int layer_prune_dirs(struct layer *layer)
{
	int rc = 1;

	while (rc == 1 && layer->walk->steps->len > 1)
		rc = prune_last(layer);
	return MIN(rc, 0);
}
