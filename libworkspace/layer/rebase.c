#include "rebase.h"

#include "base/path.h"
#include "internal.h"
#include "moves.h"

#include <assert.h>

/*
 * The sandbox may have changed the view in any way since the items were chosen, so both phases
 * compare each item with the view as it is now.
 */

struct rebase_state {
	struct layer *layer;
	const GArray *list; /* struct move */
	struct moves *moves;
	GArray *items; /* a copy of the caller's, sorted with parents first */
};

#define scoped_rebase_state __attribute__((cleanup(rebase_state_clear))) struct rebase_state

static const struct move *move_at(const struct rebase_state *state, guint index)
{
	return &g_array_index(state->list, struct move, index);
}

static struct rebase_item *item_at(const struct rebase_state *state, guint index)
{
	return &g_array_index(state->items, struct rebase_item, index);
}

static bool is_removal(const struct rebase_item *item)
{
	return !item->taken.mode;
}

/* Sets the item's paths before and after the moves. */
static void locate(const struct moves *moves, struct rebase_item *item)
{
	if (is_removal(item)) {
		item->before = g_strdup(item->path);
		item->after = moves_destination(moves, item->path);
		if (!moves_carry(moves, item->before, item->after))
			g_clear_pointer(&item->after, g_free);
	} else {
		item->before = moves_source(moves, item->path);
		item->after = g_strdup(item->path);
	}
}

static void item_clear(void *item)
{
	g_free(((struct rebase_item *)item)->before);
	g_free(((struct rebase_item *)item)->after);
}

static int compare_items(const void *left, const void *right)
{
	const struct rebase_item *a = left, *b = right;

	return path_compare(a->path, b->path);
}

/* Copies items into the state, except for removals whose place is written afterwards. */
static void add_items(struct rebase_state *state, const GArray *items)
{
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < items->len; i++) {
		const struct rebase_item *item = &g_array_index(items, struct rebase_item, i);

		if (!is_removal(item))
			g_hash_table_add(written, (void *)item->path);
	}
	for (guint i = 0; i < items->len; i++) {
		struct rebase_item item = g_array_index(items, struct rebase_item, i);

		assert(!item.before && !item.after);
		locate(state->moves, &item);
		if (is_removal(&item) && item.after && g_hash_table_contains(written, item.after))
			item_clear(&item);
		else
			g_array_append_val(state->items, item);
	}
	g_array_sort(state->items, compare_items);
}

static void find_parents(const struct rebase_state *state)
{
	struct rebase_item *above = NULL;

	for (guint i = 0; i < state->items->len; i++) {
		struct rebase_item *item = item_at(state, i);
		const char *below = NULL;

		if (is_removal(item))
			continue;
		while (above && !(below = path_below(item->after, above->after)))
			above = above->parent;
		item->parent = below && *below && !strchr(below, '/') ? above : NULL;
		above = item;
	}
}

static struct rebase_state rebase_state_of(struct layer *layer, const struct rebase *rebase)
{
	struct rebase_state state = {
		.layer = layer,
		.list = rebase->moves,
		.moves = moves_index(rebase->moves),
		.items = g_array_new(false, false, sizeof(struct rebase_item)),
	};

	g_array_set_clear_func(state.items, item_clear);
	add_items(&state, rebase->items);
	find_parents(&state);
	return state;
}

static void rebase_state_clear(struct rebase_state *state)
{
	moves_free(state->moves);
	g_array_unref(state->items);
}

/* Whether the view still has the stored state that was taken. origin is that of a metacopy. */
static bool item_is_taken(const struct rebase_item *item, const char *origin)
{
	const struct version *view = &item->view, *taken = &item->taken;

	if (view->mode != taken->mode)
		return false;
	if (S_ISREG(view->mode) && !view->content && !taken->content && view->origin)
		return g_strcmp0(view->origin, origin) == 0;
	return S_ISDIR(view->mode) || version_identical(view, taken);
}

/* Copies up the names that the moves vacate and take, and those of the items. */
static int copy_up_names(const struct rebase_state *state)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	for (guint i = 0; i < state->list->len; i++) {
		const struct move *move = move_at(state, i);
		g_autofree char *parent = path_parent(move->to);
		g_autofree char *dir = moves_source(state->moves, parent);

		g_ptr_array_add(paths, (void *)move->from);
		if (dir)
			g_ptr_array_add(targets, path_join(dir, path_name(move->to)));
	}
	g_ptr_array_extend(paths, targets, NULL, NULL);
	for (guint i = 0; i < state->items->len; i++)
		if (item_at(state, i)->before)
			g_ptr_array_add(paths, item_at(state, i)->before);
	return layer_copy_up_names(state->layer, paths);
}

/* Counts, by node, the applied names of metacopies. They will leave the layer, and need no copy. */
static int count_leaving(const struct rebase_state *state, GHashTable *leaving)
{
	for (guint i = 0; i < state->items->len; i++) {
		struct rebase_item *item = item_at(state, i);
		const struct version *taken = &item->taken;

		if (!S_ISREG(taken->mode) || taken->content)
			continue;
		int rc = layer_view(state->layer, item->after, &item->view);
		if (rc < 0)
			return rc;
		guint names = GPOINTER_TO_UINT(g_hash_table_lookup(leaving, &item->view.node));
		if (item_is_taken(item, taken->origin))
			g_hash_table_insert(leaving, &item->view.node, GUINT_TO_POINTER(names + 1));
	}
	return 0;
}

/* Copies up a file's data or a directory's mode. A directory that goes is made opaque. */
static int copy_up_item(const struct rebase_state *state, const struct rebase_item *item,
			GHashTable *leaving)
{
	bool is_dir = S_ISDIR(item->taken.mode);

	if (moves_start_at(state->moves, item->before))
		return is_dir ? layer_copy_up_dir(state->layer, item->before, false) : 0;
	return layer_copy_up_file(state->layer, item->before, item->copy, leaving)
		       ?: layer_copy_up_dir(state->layer, item->before, !is_dir);
}

int rebase_prepare(struct layer *layer, const struct rebase *rebase)
{
	g_autoptr(GHashTable) leaving = g_hash_table_new(g_int64_hash, g_int64_equal);
	scoped_rebase_state state = rebase_state_of(layer, rebase);
	int rc = copy_up_names(&state) ?: count_leaving(&state, leaving);

	for (guint i = 0; rc == 0 && i < state.items->len; i++)
		if (item_at(&state, i)->before)
			rc = copy_up_item(&state, item_at(&state, i), leaving);
	return rc;
}

static int collect_base(const struct base_row *row, void *bases)
{
	struct base_row copy = *row;

	copy.path = g_strdup(row->path);
	copy.target = g_strdup(row->target);
	g_array_append_val(bases, copy);
	return 0;
}

static int collect_bases(struct store *store, const char *dir, GArray *bases)
{
	scoped_base_row own = { 0 };
	int rc = base_get(store, NOW, dir, &own);

	if (rc > 0)
		rc = collect_base(&own, bases);
	return rc ?: bases_each(store, NOW, dir, true, collect_base, bases);
}

/* Renames the bases along with the moves. Reads all first, since directories may swap places. */
static int move_bases(const struct rebase_state *state)
{
	struct store *store = state->layer->store;
	g_autoptr(GArray) bases = g_array_new(false, false, sizeof(struct base_row));
	int rc = 0;

	g_array_set_clear_func(bases, (GDestroyNotify)base_row_clear);
	for (guint i = 0; rc == 0 && i < state->list->len; i++)
		rc = collect_bases(store, move_at(state, i)->from, bases);
	for (guint i = 0; rc == 0 && i < bases->len; i++)
		rc = base_remove(store, g_array_index(bases, struct base_row, i).path);
	for (guint i = 0; rc == 0 && i < state->list->len; i++)
		rc = base_remove(store, move_at(state, i)->to);
	for (guint i = 0; rc == 0 && i < bases->len; i++) {
		struct base_row row = g_array_index(bases, struct base_row, i);
		g_autofree char *path = moves_destination(state->moves, row.path);

		row.path = path;
		rc = base_put(store, &row);
	}
	return rc;
}

/* Points the nodes whose origins were moved at the new real paths. */
static int move_origins(const struct rebase_state *state)
{
	struct store *store = state->layer->store;
	g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < state->list->len; i++) {
		GArray *rows = NULL;

		rc = nodes_from(store, move_at(state, i)->from, true, &rows);
		if (rc == 0)
			g_ptr_array_add(sets, rows);
	}
	for (guint i = 0; i < sets->len; i++) {
		const GArray *rows = sets->pdata[i];

		for (guint j = 0; rc == 0 && j < rows->len; j++) {
			struct node_row row = g_array_index(rows, struct node_row, j);
			g_autofree char *origin = moves_destination(state->moves, row.origin);

			row.origin = origin;
			rc = node_put(store, &row);
		}
	}
	layer_invalidate_walk(state->layer);
	return rc;
}

/* A metacopy shows the mode of the file that replaced its origin. Puts back the taken mode. */
static int restore_view_mode(const struct rebase_state *state, struct rebase_item *item)
{
	const struct version *taken = &item->taken;
	scoped_node_row row = { 0 };

	if (!S_ISREG(item->view.mode) || item->view.content || !S_ISREG(taken->mode) ||
	    !taken->origin)
		return 0;

	g_autofree char *origin = moves_destination(state->moves, taken->origin);
	int rc = node_get(state->layer->store, NOW, item->view.node, &row);
	if (rc > 0 && !(row.flags & NODE_UPPER_ATTRS) && g_strcmp0(row.origin, origin) == 0)
		item->view.mode = taken->mode;
	return MIN(rc, 0);
}

/* Whether the view still has what was taken. Ignores the setuid, setgid and sticky bits. */
static bool shows_taken(const struct rebase_state *state, const struct rebase_item *item,
			const struct version *real)
{
	const struct version *taken = &item->taken;
	const uint32_t compared = S_IFMT | ACCESSPERMS;

	if ((item->view.mode & compared) != (taken->mode & compared))
		return false;

	g_autofree char *origin =
		taken->origin ? moves_destination(state->moves, taken->origin) : NULL;
	struct store *store = state->layer->store;

	return item_is_taken(item, origin) || version_same_data(store, &item->view, real) > 0 ||
	       (item->merged && version_same_data(store, &item->view, taken) > 0);
}

/* Makes what was taken the base of a path that the sandbox has changed since. */
static int set_new_base(struct layer *layer, const struct rebase_item *item,
			const struct version *real)
{
	struct version base = item->taken;
	bool as_real = !item->merged && (real->mode & S_IFMT) == (base.mode & S_IFMT);
	int64_t content = base.content;
	int rc = 0;

	if (as_real) {
		base = *real;
		base.content = content;
	}
	if (base.size <= MERGE_SIZE_MAX)
		rc = layer_import(layer, &base);
	if (!as_real)
		base.fingerprint = (struct fingerprint){ 0 };
	return rc == 0 || rc == -ESTALE || rc == -EACCES ? layer_set_base(layer, item->after, &base)
							 : rc;
}

/* Sets the item's is_applied. A written path that stays in the layer gets its new base. */
static int compare_with_real(const struct rebase_state *state, struct rebase_item *item)
{
	struct layer *layer = state->layer;
	struct version real;
	int rc = version_of_real(&real, item->after, layer->strings);

	if (rc == 0 || rc == -EACCES)
		rc = layer_view(layer, item->after, &item->view) ?: restore_view_mode(state, item);
	if (rc < 0)
		return rc;
	item->real_mode = real.mode;
	if (is_removal(item)) {
		/* A real file that outlasted its removal is the user's, and has to show. */
		item->is_applied = real.mode && (!item->view.mode ||
						 (S_ISDIR(real.mode) && S_ISDIR(item->view.mode)));
		return 0;
	}
	item->is_applied = shows_taken(state, item, &real);
	return item->is_applied ? 0 : set_new_base(layer, item, &real);
}

/* Merges a directory with the real one, and drops its own mode and base. Its children stay. */
static int drop_directory_attrs(struct layer *layer, const char *path)
{
	scoped_node_row row = { 0 };
	int rc = layer_make_merged(layer, path);

	if (rc == 0)
		rc = node_get(layer->store, NOW, path_walk_last(layer->walk)->node, &row);
	if (rc <= 0)
		return rc;
	row.flags &= ~NODE_UPPER_ATTRS;
	return node_put(layer->store, &row) ?: base_remove(layer->store, path);
}

static int count_entry(const char *name G_GNUC_UNUSED, int64_t node G_GNUC_UNUSED, void *count)
{
	++*(guint *)count;
	return 0;
}

static int count_base(const struct base_row *row G_GNUC_UNUSED, void *count)
{
	++*(guint *)count;
	return 0;
}

static bool shows_real_names(const struct rebase_item *item)
{
	const char *origin = item->view.origin;

	return origin && (S_ISDIR(item->real_mode) || strcmp(origin, item->after) != 0);
}

/*
 * Sets is_whole if the item and all below it are applied, so that one call can drop the tree. A
 * directory that shows real names never qualifies. Call it for children before their parents.
 */
static int find_whole(struct store *store, struct rebase_item *item)
{
	bool is_dir = S_ISDIR(item->view.mode);
	guint entries = 0, bases = 0;
	int rc = 0;

	if (!item->is_applied || is_removal(item) || (is_dir && shows_real_names(item)))
		return 0;
	if (is_dir)
		rc = entries_each(store, NOW, item->view.node, count_entry, &entries)
			     ?: bases_each(store, NOW, item->after, false, count_base, &bases);
	item->is_whole = entries == item->whole_children && !bases;
	if (item->is_whole && item->parent)
		item->parent->whole_children++;
	return rc;
}

/* Drops an applied item from the layer, so that the view shows the real file. */
static int drop_if_applied(struct layer *layer, const struct rebase_item *item)
{
	int rc = 0;

	if (!item->is_applied || (item->parent && item->parent->is_whole))
		return 0;
	if (item->is_whole || !S_ISDIR(is_removal(item) ? item->real_mode : item->view.mode))
		rc = layer_discard(layer, item->after);
	else if (S_ISDIR(item->real_mode))
		rc = drop_directory_attrs(layer, item->after);
	/* The sandbox has since replaced an ancestor with a file. */
	return rc == -ENOTDIR ? 0 : rc;
}

/* Removes a whiteout that covers no real file. It would hide what the user puts there later. */
static int drop_whiteout(struct layer *layer, const char *path)
{
	g_autofree char *dir = path_parent(path);
	int64_t parent = layer_find_merged_dir(layer, dir), node = WHITEOUT;
	struct file_info info;
	int rc = parent > 0 ? entry_get(layer->store, NOW, parent, path_name(path), &node)
			    : (int)parent;

	if (rc <= 0 || node != WHITEOUT || !real_is_missing(real_stat(path, &info)))
		return MIN(rc, 0);
	rc = entry_remove(layer->store, parent, path_name(path)) ?: path_walk_to(layer->walk, dir);
	return rc ?: layer_prune_dirs(layer);
}

/* Removes the directory rows or the whiteout that an item has left without a purpose. */
static int prune_item(struct layer *layer, const struct rebase_item *item)
{
	if (S_ISDIR(item->real_mode))
		return path_walk_to(layer->walk, item->after) ?: layer_prune_dirs(layer);
	return is_removal(item) && !item->real_mode ? drop_whiteout(layer, item->after) : 0;
}

/* Does the same for both ends of a move. */
static int prune_move(const struct rebase_state *state, const struct move *move)
{
	struct layer *layer = state->layer;
	g_autofree char *parent = path_parent(move->from);
	g_autofree char *dir = moves_destination(state->moves, parent);
	g_autofree char *vacated = path_join(dir, path_name(move->from));

	return drop_whiteout(layer, vacated) ?: path_walk_to(layer->walk, move->to)
						     ?: layer_prune_dirs(layer);
}

/* Brings the bases and origins up to date with the real files, and finds the applied items. */
static int set_bases(const struct rebase_state *state)
{
	struct layer *layer = state->layer;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < state->items->len; i++)
		if (is_removal(item_at(state, i)))
			rc = base_remove(layer->store, item_at(state, i)->before);
	if (rc == 0)
		rc = move_bases(state) ?: move_origins(state);
	for (guint i = 0; rc == 0 && i < state->list->len; i++)
		rc = layer_record_base(layer, move_at(state, i)->to, false);
	for (guint i = 0; rc == 0 && i < state->items->len; i++)
		if (item_at(state, i)->after)
			rc = compare_with_real(state, item_at(state, i));
	return rc;
}

int rebase_finish(struct layer *layer, const struct rebase *rebase)
{
	scoped_rebase_state state = rebase_state_of(layer, rebase);
	/* Bases come first: a directory that becomes merged gets a whiteout for each base. */
	int rc = set_bases(&state);

	for (guint i = state.items->len; rc == 0 && i-- > 0;)
		rc = find_whole(layer->store, item_at(&state, i));
	for (guint i = 0; rc == 0 && i < state.items->len; i++)
		rc = drop_if_applied(layer, item_at(&state, i));
	for (guint i = state.items->len; rc == 0 && i-- > 0;)
		if (item_at(&state, i)->after && !item_at(&state, i)->is_whole)
			rc = prune_item(layer, item_at(&state, i));
	for (guint i = 0; rc == 0 && i < state.list->len; i++)
		rc = prune_move(&state, move_at(&state, i));
	return rc;
}
