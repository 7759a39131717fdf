#include "rebase.h"

#include "base/path.h"
#include "detach.h"
#include "internal.h"
#include "spots.h"

/*
 * First the view is detached from every real name that changes, so that it cannot notice. At the
 * end, origins and bases go along with the moves, and what the real files now hold as the view does
 * leaves the layer. The view may have changed in any way since the outcomes were chosen.
 */

#define NOW GENERATION_NOW

/* The names that moves leave and take, and those of the spots. */
static int detach_all_names(const struct rebase_state *state)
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
	return detach_names(state->layer, paths);
}

/* Counts, by node, the names that are about to follow a real file, and so need no copy. */
static int count_leaving(const struct rebase_state *state, GHashTable *leaving)
{
	for (guint i = 0; i < state->items->len; i++) {
		struct rebase_item *item = item_at(state, i);
		const struct version *taken = &item->outcome->taken;

		if (!S_ISREG(taken->mode) || taken->content)
			continue;
		int rc = layer_view(state->layer, item->after, &item->seen);
		if (rc < 0)
			return rc;
		guint names = GPOINTER_TO_UINT(g_hash_table_lookup(leaving, &item->seen.node));
		if (item_is_taken(item, taken->origin))
			g_hash_table_insert(leaving, &item->seen.node, GUINT_TO_POINTER(names + 1));
	}
	return 0;
}

static int detach_spot(const struct rebase_state *state, const struct rebase_item *item,
		       GHashTable *leaving)
{
	bool is_dir = S_ISDIR(item->outcome->taken.mode);

	if (moves_start_at(state->moves, item->before))
		return is_dir ? detach_directory(state->layer, item->before, false) : 0;
	return detach_data(state->layer, item->before, item->outcome->copy, leaving)
		       ?: detach_directory(state->layer, item->before, !is_dir);
}

int rebase_prepare(struct layer *layer, const struct rebase *rebase)
{
	g_autoptr(GHashTable) leaving = g_hash_table_new(g_int64_hash, g_int64_equal);
	scoped_rebase_state state = rebase_state_of(layer, rebase);
	int rc = detach_all_names(&state) ?: count_leaving(&state, leaving);

	for (guint i = 0; rc == 0 && i < state.items->len; i++)
		if (item_at(&state, i)->before)
			rc = detach_spot(&state, item_at(&state, i), leaving);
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

/* All are read before any is written, since two directories may have swapped places. */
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
	reshape_forget(state->layer);
	return rc;
}

/* A name that was left following a real file now shows the mode of whatever has replaced that. */
static int restore_seen_mode(const struct rebase_state *state, struct rebase_item *item)
{
	const struct version *taken = &item->outcome->taken;
	scoped_node_row row = { 0 };

	if (!S_ISREG(item->seen.mode) || item->seen.content || !S_ISREG(taken->mode) ||
	    !taken->origin)
		return 0;

	g_autofree char *origin = moves_destination(state->moves, taken->origin);
	int rc = node_get(state->layer->store, NOW, item->seen.node, &row);
	if (rc > 0 && !(row.flags & NODE_UPPER_ATTRS) && g_strcmp0(row.origin, origin) == 0)
		item->seen.mode = taken->mode;
	return MIN(rc, 0);
}

/* Whether the view, apart from what apply never takes, has just what was taken from it. */
static bool shows_taken(const struct rebase_state *state, const struct rebase_item *item,
			const struct version *real)
{
	const struct version *taken = &item->outcome->taken;
	const uint32_t compared = S_IFMT | ACCESSPERMS;

	if ((item->seen.mode & compared) != (taken->mode & compared))
		return false;

	g_autofree char *origin =
		taken->origin ? moves_destination(state->moves, taken->origin) : NULL;
	struct store *store = state->layer->store;

	return item_is_taken(item, origin) || version_same_data(store, &item->seen, real) > 0 ||
	       (item->outcome->merged && version_same_data(store, &item->seen, taken) > 0);
}

static int rebase(struct layer *layer, const struct rebase_item *item, const struct version *real)
{
	struct version base = item->outcome->taken;
	bool as_real = !item->outcome->merged && (real->mode & S_IFMT) == (base.mode & S_IFMT);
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

/* Finds whether a spot is settled, and if not gives it its new base. */
static int judge(const struct rebase_state *state, struct rebase_item *item)
{
	struct layer *layer = state->layer;
	struct version real;
	int rc = version_of_real(&real, item->after, layer->strings);

	if (rc == 0 || rc == -EACCES)
		rc = layer_view(layer, item->after, &item->seen) ?: restore_seen_mode(state, item);
	if (rc < 0)
		return rc;
	item->real_mode = real.mode;
	if (is_removal(item)) {
		/* What stayed is the user's, and shows. */
		item->is_settled = real.mode && (!item->seen.mode ||
						 (S_ISDIR(real.mode) && S_ISDIR(item->seen.mode)));
		return 0;
	}
	item->is_settled = shows_taken(state, item, &real);
	return item->is_settled ? 0 : rebase(layer, item, &real);
}

/* What is in a directory has outcomes of its own, or stays pending. */
static int settle_directory(struct layer *layer, const char *path)
{
	scoped_node_row row = { 0 };
	int rc = reshape_align(layer, path);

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
	const char *origin = item->seen.origin;

	return origin && (S_ISDIR(item->real_mode) || strcmp(origin, item->after) != 0);
}

/*
 * A directory in which all is settled leaves the layer at one stroke, if it is new or the user has
 * removed it. Children go first.
 */
static int find_whole(struct store *store, struct rebase_item *item)
{
	bool is_dir = S_ISDIR(item->seen.mode);
	guint entries = 0, bases = 0;
	int rc = 0;

	if (!item->is_settled || is_removal(item) || (is_dir && shows_real_names(item)))
		return 0;
	if (is_dir)
		rc = entries_each(store, NOW, item->seen.node, count_entry, &entries)
			     ?: bases_each(store, NOW, item->after, false, count_base, &bases);
	item->is_whole = entries == item->whole_children && !bases;
	if (item->is_whole && item->parent)
		item->parent->whole_children++;
	return rc;
}

static int follow(struct layer *layer, const struct rebase_item *item)
{
	int rc = 0;

	if (!item->is_settled || (item->parent && item->parent->is_whole))
		return 0;
	if (item->is_whole || !S_ISDIR(is_removal(item) ? item->real_mode : item->seen.mode))
		rc = layer_follow(layer, item->after);
	else if (S_ISDIR(item->real_mode))
		rc = settle_directory(layer, item->after);
	/* The view has meanwhile got a file in place of a directory on the way. */
	return rc == -ENOTDIR ? 0 : rc;
}

/* A whiteout over nothing would hide what the user puts there later. */
static int drop_whiteout(struct layer *layer, const char *path)
{
	g_autofree char *dir = path_parent(path);
	int64_t parent = follower_of(layer, dir), node = WHITEOUT;
	struct file_info info;
	int rc = parent > 0 ? entry_get(layer->store, NOW, parent, path_name(path), &node)
			    : (int)parent;

	if (rc <= 0 || node != WHITEOUT || !real_is_missing(real_stat(path, &info)))
		return MIN(rc, 0);
	rc = entry_remove(layer->store, parent, path_name(path)) ?: path_walk_go(layer->walk, dir);
	return rc ?: reshape_prune(layer);
}

static int tidy_spot(struct layer *layer, const struct rebase_item *item)
{
	if (S_ISDIR(item->real_mode))
		return path_walk_go(layer->walk, item->after) ?: reshape_prune(layer);
	return is_removal(item) && !item->real_mode ? drop_whiteout(layer, item->after) : 0;
}

static int tidy_move(const struct rebase_state *state, const struct move *move)
{
	struct layer *layer = state->layer;
	g_autofree char *parent = path_parent(move->from);
	g_autofree char *dir = moves_destination(state->moves, parent);
	g_autofree char *vacated = path_join(dir, path_name(move->from));

	return drop_whiteout(layer, vacated) ?: path_walk_go(layer->walk, move->to)
						     ?: reshape_prune(layer);
}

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
		rc = reshape_keep_base(layer, move_at(state, i)->to, false);
	for (guint i = 0; rc == 0 && i < state->items->len; i++)
		if (item_at(state, i)->after)
			rc = judge(state, item_at(state, i));
	return rc;
}

int rebase_finish(struct layer *layer, const struct rebase *rebase)
{
	scoped_rebase_state state = rebase_state_of(layer, rebase);
	/* Bases come first: a directory that starts to follow hides the names that have one. */
	int rc = set_bases(&state);

	for (guint i = state.items->len; rc == 0 && i-- > 0;)
		rc = find_whole(layer->store, item_at(&state, i));
	for (guint i = 0; rc == 0 && i < state.items->len; i++)
		rc = follow(layer, item_at(&state, i));
	for (guint i = state.items->len; rc == 0 && i-- > 0;)
		if (item_at(&state, i)->after && !item_at(&state, i)->is_whole)
			rc = tidy_spot(layer, item_at(&state, i));
	for (guint i = 0; rc == 0 && i < state.list->len; i++)
		rc = tidy_move(&state, move_at(&state, i));
	return rc;
}
