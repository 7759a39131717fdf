#include "diff.h"

#include "base/path.h"
#include "diff_find.h"
#include "path_walk.h"

#include <limits.h>
#include <stdlib.h>

/*
 * Walks the view's directories that have rows or are redirected, in path order, and then joins the
 * entries that it found there with the bases.
 */

/* Caps the memory for paths past PATH_MAX, which grows with the square of a tree's depth. */
#define LONG_PATHS_MIB 512

struct diff_walk {
	struct layer_diff *diff;
	GPtrArray *seen;    /* entries with a new side, in order */
	GPtrArray *pending; /* a stack of entries that are still to be visited */
	GPtrArray *bases;   /* entries with an old side, in order */
	GPtrArray *carried; /* old sides of files in renamed directories, in no order */

	const struct diff_entry *dir; /* the directory being read */
	GHashTable *named;            /* if dir is redirected: the names that have rows */

	GArray *stayed;     /* struct move: directories at their real path, unlike their parent */
	GPtrArray *orphans; /* unchanged merged directories whose origin is gone */
	GPtrArray *emptied; /* redirected directories whose origin is gone */
	GPtrArray *renamed; /* files that were renamed */
	size_t long_paths_size;
};

int diff_entries_compare(const void *a, const void *b)
{
	return path_compare((*(struct diff_entry *const *)a)->path,
			    (*(struct diff_entry *const *)b)->path);
}

static int add_base(const struct base_row *row, void *context)
{
	struct diff_walk *walk = context;

	if (policy_conceals(walk->diff->policy, row->path, row->mode)) {
		g_ptr_array_add(walk->diff->concealed,
				g_string_chunk_insert(walk->diff->strings, row->path));
		return 0;
	}

	struct diff_entry *entry = arena_alloc(&walk->diff->arena, sizeof(*entry));

	entry->path = g_string_chunk_insert(walk->diff->strings, row->path);
	entry->old = version_of_base(row, walk->diff->strings);
	g_ptr_array_add(walk->bases, entry);
	return 0;
}

/* Adds the old side of a real file that was renamed with a directory: the file as it is now. */
static void add_carried(struct diff_walk *walk, const struct version *real)
{
	if (!diff_scope_has(walk->diff->scope, real->origin))
		return;

	struct diff_entry *entry = arena_alloc(&walk->diff->arena, sizeof(*entry));
	entry->path = real->origin;
	entry->old = *real;
	entry->old.node = 0;
	entry->carried = true;
	g_ptr_array_add(walk->carried, entry);
}

/* Sets the old side of a metacopy that was not renamed: the real file as it is now. */
static void add_in_place(const struct diff_walk *walk, struct diff_entry *entry,
			 const struct node_row *row)
{
	struct diff_entry *base = diff_entries_find(walk->bases, entry->path);

	if (base && base->old.content)
		return;
	if (base && !entry->new.mode)
		base->old.mode = 0;
	entry->old = entry->new;
	entry->old.node = 0;
	if (base && (row->flags & NODE_UPPER_ATTRS))
		entry->old.mode = base->old.mode;
}

static bool origin_is_gone(const struct version *version)
{
	return version->origin && version->fingerprint.ctime == -1;
}

/* Fills in the entry of a merged directory, and notes a move if it is redirected. */
static void add_real_directory(struct diff_walk *walk, struct diff_entry *entry,
			       const struct node_row *row)
{
	const char *origin = entry->new.origin, *above = walk->dir->new.origin;
	const struct move move = { origin, entry->path };
	bool in_place = strcmp(origin, entry->path) == 0;

	if (origin_is_gone(&entry->new)) {
		if (!in_place)
			g_ptr_array_add(walk->emptied, entry);
		else if (!(row->flags & NODE_UPPER_ATTRS))
			g_ptr_array_add(walk->orphans, entry);
		return;
	}
	if (in_place)
		add_in_place(walk, entry, row);
	else
		add_carried(walk, &entry->new);
	entry->came_from = in_place ? NULL : origin;

	g_autofree char *expected = above ? path_join(above, path_name(entry->path)) : NULL;
	if (g_strcmp0(origin, expected) != 0)
		g_array_append_val(in_place ? walk->stayed : walk->diff->moves, move);
}

/* Pushes an entry for a name in the directory being read. Returns NULL if the tree is too deep. */
static struct diff_entry *add_pending(struct diff_walk *walk, const char *name)
{
	const char *dir = walk->dir->path[1] ? walk->dir->path : "";
	size_t size = strlen(dir) + strlen(name) + 2;

	walk->long_paths_size += size > PATH_MAX ? size : 0;
	if (walk->long_paths_size >> 20 >= LONG_PATHS_MIB)
		return NULL;

	struct diff_entry *entry = arena_alloc(&walk->diff->arena, sizeof(*entry) + size);
	char *path = (char *)(entry + 1), *slash = stpcpy(path, dir);

	*slash = '/';
	stpcpy(slash + 1, name);
	entry->path = path;
	g_ptr_array_add(walk->pending, entry);
	return entry;
}

/* Whether path is a real hard link of the node's origin, and the layer has changed neither. */
static bool is_lower_hard_link(const struct diff_walk *walk, const char *path,
			       const struct node_row *row)
{
	if (!S_ISREG(row->mode) || !node_reads_origin(row) || (row->flags & NODE_UPPER_ATTRS))
		return false;

	const struct diff_entry *own = diff_entries_find(walk->bases, path),
				*other = diff_entries_find(walk->bases, row->origin);
	return own && other && other->old.fingerprint.nlink > 1 &&
	       own->old.fingerprint.ino == other->old.fingerprint.ino;
}

static int add_entry(const char *name, const struct node_row *row, void *context)
{
	struct diff_walk *walk = context;

	if (walk->named)
		g_hash_table_add(walk->named, g_strdup(name));
	if (!row->id)
		return 0;

	struct diff_entry *entry = add_pending(walk, name);
	struct node_row link;

	if (!entry)
		return -ENAMETOOLONG;
	if (is_lower_hard_link(walk, entry->path, row)) {
		link = *row;
		link.origin = (char *)entry->path;
		row = &link;
	}

	int rc = path_walk_node(walk->diff->walk, entry->path, row, &entry->new);
	if (!entry->new.mode && path_walk_conceals(walk->diff->walk, entry->path, row)) {
		g_ptr_array_add(walk->diff->concealed, (void *)entry->path);
		return rc;
	}
	if (rc < 0 || !row->origin)
		return rc;
	if (S_ISDIR(row->mode)) {
		if (entry->new.origin)
			add_real_directory(walk, entry, row);
	} else if (strcmp(row->origin, entry->path) != 0) {
		entry->came_from = g_string_chunk_insert(walk->diff->strings, row->origin);
		g_ptr_array_add(walk->renamed, entry);
	} else if (node_reads_origin(row)) {
		add_in_place(walk, entry, row);
	}
	return 0;
}

static int add_real_child(struct diff_walk *walk, const char *name)
{
	g_autofree char *origin = path_join(walk->dir->new.origin, name);
	struct version real;
	int rc = path_walk_real(walk->diff->walk, origin, &real);

	if (rc < 0 || !real.mode)
		return rc;
	add_carried(walk, &real);

	struct diff_entry *entry = add_pending(walk, name);
	if (!entry)
		return -ENAMETOOLONG;
	entry->new = real;
	entry->came_from = real.origin;
	g_ptr_array_add(walk->renamed, entry);
	return 0;
}

/* Pushes entries for the real names that show through a redirected directory. */
static int add_real_children(struct diff_walk *walk, bool is_whole)
{
	g_autoptr(GPtrArray) all = NULL;
	int rc = is_whole ? real_list(walk->dir->new.origin, &all) : 0;
	const GPtrArray *names =
		is_whole ? all : diff_scope_names(walk->diff->scope, walk->dir->path);

	if (rc < 0)
		return real_is_missing(rc) || rc == -EACCES ? 0 : rc;
	for (guint i = 0; rc == 0 && names && i < names->len; i++)
		if (!g_hash_table_contains(walk->named, names->pdata[i]))
			rc = add_real_child(walk, names->pdata[i]);
	return rc;
}

static void reverse(void **items, guint count)
{
	for (guint i = 0; i < count / 2; i++) {
		void *item = items[i];

		items[i] = items[count - 1 - i];
		items[count - 1 - i] = item;
	}
}

/* Calls add_entry() for those of dir's children that are in the scope. */
static int add_scoped_children(struct diff_walk *walk, const struct diff_entry *dir)
{
	const struct layer_diff *diff = walk->diff;
	const GPtrArray *names = diff_scope_names(diff->scope, dir->path);
	int rc = 0;

	for (guint i = 0; rc == 0 && names && i < names->len; i++)
		rc = child_visit(diff->store, diff->generation, dir->new.node, names->pdata[i],
				 add_entry, walk);
	return rc;
}

/* Pushes entries for dir's children, so that they are popped in path order. */
static int read_directory(struct diff_walk *walk, const struct diff_entry *dir)
{
	const struct layer_diff *diff = walk->diff;
	bool moved = dir->new.origin &&strcmp(dir->new.origin, dir->path) != 0;
	g_autoptr(GHashTable) named =
		moved ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
	guint first = walk->pending->len;
	int rc = 0;

	walk->dir = dir;
	walk->named = named;

	/* Such a directory is in the view only if it holds something. */
	if (diff->scope && origin_is_gone(&dir->new))
		diff_scope_add_tree(diff->scope, dir->path);
	bool is_whole = diff_scope_has_tree(diff->scope, dir->path);

	if (!is_whole)
		rc = add_scoped_children(walk, dir);
	else if (dir->new.node)
		rc = children_each(diff->store, diff->generation, dir->new.node, add_entry, walk);
	if (rc == 0 && moved)
		rc = add_real_children(walk, is_whole);
	if (rc < 0 || walk->pending->len == first)
		return rc;

	/* Rows come sorted, but real names and those of a scope do not. */
	if (moved || !is_whole)
		qsort(walk->pending->pdata + first, walk->pending->len - first, sizeof(void *),
		      diff_entries_compare);
	reverse(walk->pending->pdata + first, walk->pending->len - first);
	return 0;
}

static int read_layer(struct diff_walk *walk)
{
	static const struct diff_entry top = { "/", .new = { .origin = "/", .node = ROOT_NODE } };
	const struct layer_diff *diff = walk->diff;

	/* A scope that has all bases gets them faster from one query. */
	int rc = diff_scope_each_base(diff->is_between ? diff->scope : NULL, diff->store,
				      diff->generation, add_base, walk);

	g_ptr_array_sort(walk->bases, diff_entries_compare);
	if (rc == 0)
		rc = read_directory(walk, &top);
	while (rc == 0 && walk->pending->len > 0) {
		struct diff_entry *entry =
			g_ptr_array_steal_index(walk->pending, walk->pending->len - 1);

		g_ptr_array_add(walk->seen, entry);
		if (S_ISDIR(entry->new.mode))
			rc = read_directory(walk, entry);
	}
	return rc;
}

/* Merges two sorted lists. Keeps the first of entries with one path, filling in its old side. */
static void join(GPtrArray *out, const GPtrArray *a, const GPtrArray *b)
{
	for (guint i = 0, j = 0; i < a->len || j < b->len;) {
		bool takes_a =
			j == b->len ||
			(i < a->len && diff_entries_compare(&a->pdata[i], &b->pdata[j]) <= 0);
		struct diff_entry *entry = takes_a ? a->pdata[i++] : b->pdata[j++];
		struct diff_entry *last = !takes_a && out->len ? out->pdata[out->len - 1] : NULL;

		if (!last || strcmp(last->path, entry->path) != 0) {
			g_ptr_array_add(out, entry);
		} else if (!last->old.mode) {
			last->old = entry->old;
			last->carried = entry->carried;
		}
	}
}

int moves_compare_targets(const void *a, const void *b)
{
	return path_compare(((const struct move *)a)->to, ((const struct move *)b)->to);
}

/* Adds a move onto itself for each directory that stayed when a real ancestor was renamed. */
static void add_stayed(struct layer_diff *diff, const GArray *stayed)
{
	guint count = diff->moves->len;

	for (guint i = 0; i < stayed->len; i++) {
		struct move move = g_array_index(stayed, struct move, i);
		bool carried_off = false;

		for (guint j = 0; j < count && !carried_off; j++)
			carried_off = path_within(move.from,
						  g_array_index(diff->moves, struct move, j).from);
		if (carried_off)
			g_array_append_val(diff->moves, move);
	}
}

static bool holds_something(const struct layer_diff *diff, const char *dir)
{
	for (size_t i = layer_diff_position(diff, dir) + 1; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];

		if (!path_within(entry->path, dir))
			break;
		if (entry->new.mode)
			return true;
	}
	return false;
}

/* A renamed metacopy shows the user's later edits, so its old path's base gets them too. */
static void rebase_renamed_source(const struct layer_diff *diff, const struct diff_entry *entry)
{
	if (!S_ISREG(entry->new.mode) || !entry->new.origin || origin_is_gone(&entry->new))
		return;

	struct diff_entry *source = diff_entries_find(diff->entries, entry->came_from);
	if (source && source->old.origin && !source->new.mode) {
		uint32_t mode = source->old.mode;

		source->old = entry->new;
		source->old.mode = mode;
		source->old.node = 0;
	}
}

static void mark_lost(const struct layer_diff *diff, const struct diff_entry *moved)
{
	struct diff_entry *source = diff_entries_find(diff->entries, moved->new.origin);

	if (source && S_ISDIR(source->old.mode))
		source->lost = true;
}

/* Builds the diff's entries and moves from what the walk has collected. */
static void finish(struct diff_walk *walk)
{
	g_autoptr(GPtrArray) olds = g_ptr_array_new();
	struct layer_diff *diff = walk->diff;
	guint kept = 0;

	g_ptr_array_sort(walk->carried, diff_entries_compare);
	join(olds, walk->bases, walk->carried);
	join(diff->entries, walk->seen, olds);
	add_stayed(diff, walk->stayed);
	g_array_sort(diff->moves, moves_compare_targets);

	/* Children were found after their parents. */
	for (guint i = walk->orphans->len; i-- > 0;) {
		struct diff_entry *entry = walk->orphans->pdata[i];

		if (!holds_something(diff, entry->path))
			entry->old = entry->new = (struct version){ 0 };
	}
	for (guint i = 0; i < walk->emptied->len; i++)
		mark_lost(diff, walk->emptied->pdata[i]);
	for (guint i = 0; i < walk->renamed->len; i++)
		rebase_renamed_source(diff, walk->renamed->pdata[i]);
	for (guint i = 0; i < diff->entries->len; i++) {
		struct diff_entry *entry = diff->entries->pdata[i];

		if (entry->old.mode || entry->new.mode)
			diff->entries->pdata[kept++] = entry;
	}
	g_ptr_array_set_size(diff->entries, (int)kept);
}

static int refuse_depth(const char *path, struct ws_error *err)
{
	int rc = ws_refuse(err, ENAMETOOLONG,
			   "cannot read the layer: '%.200s...' is too deep (paths longer than %d "
			   "bytes may take %d MiB in all)",
			   path, PATH_MAX, LONG_PATHS_MIB);

	ws_hint(err, "Remove it with 'cowfs run rm -r DIRECTORY'.");
	return rc;
}

static int walk_layer(struct layer_diff *diff, struct ws_error *err)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new(), pending = g_ptr_array_new();
	g_autoptr(GPtrArray) bases = g_ptr_array_new(), carried = g_ptr_array_new();
	g_autoptr(GPtrArray) orphans = g_ptr_array_new(), renamed = g_ptr_array_new();
	g_autoptr(GPtrArray) emptied = g_ptr_array_new();
	g_autoptr(GArray) stayed = g_array_new(false, false, sizeof(struct move));
	struct diff_walk walk = {
		diff,
		seen,
		pending,
		bases,
		carried,
		.stayed = stayed,
		.orphans = orphans,
		.emptied = emptied,
		.renamed = renamed,
	};
	int rc = store_read_begin(diff->store);

	if (rc == 0) {
		if (diff->scope && !diff->is_between)
			diff_scope_add_required(diff->scope, diff->store, diff->generation);
		rc = read_layer(&walk);
		store_read_end(diff->store);
	}
	if (walk.long_paths_size >> 20 >= LONG_PATHS_MIB)
		return refuse_depth(walk.dir->path, err);
	if (rc < 0)
		return store_fail(diff->store, err, rc, "cannot read the layer");
	finish(&walk);
	return 0;
}

static int load(struct layer_diff **out, struct store *store, const struct policy *policy,
		int64_t generation, struct diff_scope *scope, bool is_between, struct ws_error *err)
{
	scoped(layer_diff) diff = g_new(struct layer_diff, 1);

	*diff = (struct layer_diff){
		.store = store,
		.policy = policy,
		.generation = generation,
		.scope = scope,
		.is_between = is_between,
		.found = g_new0(struct found_entries, 1),
		.entries = g_ptr_array_new(),
		.concealed = g_ptr_array_new(),
		.moves = g_array_new(false, false, sizeof(struct move)),
		.strings = g_string_chunk_new(65536),
	};
	diff->walk = path_walk_new(store, policy, generation, diff->strings);
	diff->found->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	int rc = walk_layer(diff, err);
	if (rc == 0)
		*out = g_steal_pointer(&diff);
	return rc;
}

int layer_diff_load_scope(struct layer_diff **out, struct store *store, const struct policy *policy,
			  int64_t generation, struct diff_scope *scope, struct ws_error *err)
{
	return load(out, store, policy, generation, scope, false, err);
}

int layer_diff_load_side(struct layer_diff **out, struct store *store, const struct policy *policy,
			 int64_t generation, struct diff_scope *scope, struct ws_error *err)
{
	return load(out, store, policy, generation, scope, true, err);
}

int layer_diff_load(struct layer_diff **out, struct store *store, const struct policy *policy,
		    int64_t generation, struct ws_error *err)
{
	return layer_diff_load_scope(out, store, policy, generation, NULL, err);
}

void layer_diff_free(struct layer_diff *diff)
{
	g_clear_pointer(&diff->scope, diff_scope_unref);
	g_hash_table_unref(diff->found->by_path);
	g_free(diff->found);
	g_clear_pointer(&diff->earlier, layer_diff_free);
	path_walk_free(diff->walk);
	g_ptr_array_unref(diff->entries);
	g_ptr_array_unref(diff->concealed);
	g_array_unref(diff->moves);
	g_string_chunk_free(diff->strings);
	arena_clear(&diff->arena);
	g_free(diff);
}
