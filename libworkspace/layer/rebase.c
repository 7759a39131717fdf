#include "rebase.h"

#include "base/path.h"
#include "internal.h"
#include "moves.h"

/*
 * First the view is detached from every real name that changes, so that it cannot notice. At the
 * end, origins and bases go along with the moves, and what the real files now hold as the view does
 * leaves the layer. The view may have changed in any way since the outcomes were chosen.
 */

#define NOW GENERATION_NOW

/* An outcome's name in its real directory, which may itself move. */
struct rebase_item {
	const struct rebase_outcome *outcome;
	char *before;        /* NULL if what was at after moves away */
	char *after;         /* NULL if a directory that moves takes the place */
	struct version seen; /* in the view, at after */
	bool is_settled;     /* the view is to follow the real file */
	uint32_t real_mode;

	struct rebase_item *parent; /* if that is written too */
	guint whole_children;
	bool is_whole; /* settled, with all that the view has below it */
};

struct rebase_state {
	struct layer *layer;
	const GArray *list; /* struct move */
	struct moves *moves;
	GArray *items; /* parents first */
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
	return !item->outcome->taken.mode;
}

static struct rebase_item item_of(const struct moves *moves, const struct rebase_outcome *outcome)
{
	struct rebase_item item = { .outcome = outcome };

	if (outcome->taken.mode) {
		item.before = moves_source(moves, outcome->path);
		item.after = g_strdup(outcome->path);
	} else {
		item.before = g_strdup(outcome->path);
		item.after = moves_destination(moves, outcome->path);
		if (!moves_carry(moves, item.before, item.after))
			g_clear_pointer(&item.after, g_free);
	}
	return item;
}

static void item_clear(void *item)
{
	g_free(((struct rebase_item *)item)->before);
	g_free(((struct rebase_item *)item)->after);
}

static int compare_spots(const void *left, const void *right)
{
	const struct rebase_item *a = left, *b = right;

	return path_compare(a->outcome->path, b->outcome->path);
}

static void add_spots(struct rebase_state *state, const GArray *outcomes)
{
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < outcomes->len; i++) {
		const struct rebase_outcome *outcome =
			&g_array_index(outcomes, struct rebase_outcome, i);

		if (outcome->taken.mode)
			g_hash_table_add(written, (void *)outcome->path);
	}
	for (guint i = 0; i < outcomes->len; i++) {
		struct rebase_item item =
			item_of(state->moves, &g_array_index(outcomes, struct rebase_outcome, i));

		if (is_removal(&item) && item.after && g_hash_table_contains(written, item.after))
			item_clear(&item);
		else
			g_array_append_val(state->items, item);
	}
	g_array_sort(state->items, compare_spots);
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
	add_spots(&state, rebase->outcomes);
	find_parents(&state);
	return state;
}

static void rebase_state_clear(struct rebase_state *state)
{
	moves_free(state->moves);
	g_array_unref(state->items);
}

static bool item_is_taken(const struct rebase_item *item, const char *origin)
{
	const struct version *seen = &item->seen, *taken = &item->outcome->taken;

	if (seen->mode != taken->mode)
		return false;
	if (S_ISREG(seen->mode) && !seen->content && !taken->content && seen->origin)
		return g_strcmp0(seen->origin, origin) == 0;
	return S_ISDIR(seen->mode) || version_identical(seen, taken);
}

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
