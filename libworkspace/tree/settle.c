#include "tree/settle.h"

#include "base/path.h"
#include "tree/reshape.h"

#define NOW GENERATION_NOW

/* A setting between the two steps, so that the second happens once. */
#define UNFINISHED "settling"

/*
 * An apply moves a real directory to where the view has it; an undo moves it away from there.
 * So an outcome has up to three paths.
 */
struct spot {
	const struct outcome *outcome;
	char *view;
	char *before; /* the real file that is replaced; NULL if what was there moves away */
	char *after;
	struct version seen; /* in the view */
};

struct settling {
	struct layer *layer;
	GArray *moves;
	GHashTable *applied; /* the moves whose target the view shows already */
	GArray *spots;       /* in path_compare() order */
};

static struct move *move_at(const struct settling *settling, guint index)
{
	return &g_array_index(settling->moves, struct move, index);
}

static struct spot *spot_at(const struct settling *settling, guint index)
{
	return &g_array_index(settling->spots, struct spot, index);
}

/* The innermost move that takes path away, or with arriving, that brings it. */
static const struct move *move_of(const struct settling *settling, const char *path, bool arriving)
{
	const struct move *found = NULL;
	size_t longest = 0;

	for (guint i = 0; i < settling->moves->len; i++) {
		const struct move *move = move_at(settling, i);
		const char *end = arriving ? move->to : move->from;

		if (path_within(path, end) && strlen(end) > longest) {
			found = move;
			longest = strlen(end);
		}
	}
	return found;
}

static char *moved_path(const struct settling *settling, const char *path)
{
	const struct move *move = move_of(settling, path, false);

	return move ? path_rebase(path, move->from, move->to) : g_strdup(path);
}

static struct spot spot_of(const struct settling *settling, const struct outcome *outcome)
{
	const char *path = outcome->path;
	const struct move *in = move_of(settling, path, true),
			  *out = move_of(settling, path, false);
	struct spot spot = { outcome, g_strdup(path), NULL, NULL, { 0 } };

	if (out && !g_hash_table_contains(settling->applied, out)) {
		spot.before = g_strdup(path);
		spot.after = moved_path(settling, path);
		return spot;
	}
	spot.after = g_strdup(path);
	if (in)
		spot.before = path_rebase(path, in->to, in->from);
	else if (!out)
		spot.before = g_strdup(path);
	if (in && !g_hash_table_contains(settling->applied, in)) {
		g_free(spot.view);
		spot.view = g_strdup(spot.before);
	}
	return spot;
}

static void spot_clear(void *pointer)
{
	struct spot *spot = pointer;

	g_free(spot->view);
	g_free(spot->before);
	g_free(spot->after);
}

static int compare_spots(const void *a, const void *b)
{
	return path_compare(((const struct spot *)a)->view, ((const struct spot *)b)->view);
}

static void settling_clear(struct settling *settling)
{
	g_array_unref(settling->moves);
	g_hash_table_unref(settling->applied);
	g_array_unref(settling->spots);
}

static int is_applied(struct layer *layer, const struct move *move)
{
	scoped_node_row row = { 0 };
	int rc = trail_go(layer->trail, move->to);

	if (rc == 0)
		rc = node_get(layer->store, NOW, trail_last(layer->trail)->node, &row);
	return rc < 0 ? rc : node_follows(&row) && strcmp(row.origin, move->from) == 0;
}

static int settling_init(struct settling *settling, struct layer *layer,
			 const struct settlement *settlement)
{
	*settling = (struct settling){
		.layer = layer,
		.moves = settlement->moves ? g_array_ref(settlement->moves)
					   : g_array_new(false, false, sizeof(struct move)),
		.applied = g_hash_table_new(NULL, NULL),
		.spots = g_array_new(false, false, sizeof(struct spot)),
	};
	g_array_set_clear_func(settling->spots, spot_clear);

	for (guint i = 0; i < settling->moves->len; i++) {
		int rc = is_applied(layer, move_at(settling, i));

		if (rc < 0)
			return rc;
		if (rc > 0)
			g_hash_table_add(settling->applied, move_at(settling, i));
	}
	for (guint i = 0; i < settlement->outcomes->len; i++) {
		struct spot spot =
			spot_of(settling, &g_array_index(settlement->outcomes, struct outcome, i));

		g_array_append_val(settling->spots, spot);
	}
	g_array_sort(settling->spots, compare_spots);
	return 0;
}

#define scoped_settling __attribute__((cleanup(settling_clear))) struct settling

/* Keeps whatever real file comes to be at path out of the view, which has nothing there. */
static int keep_absent(struct layer *layer, const char *path)
{
	g_autofree char *dir = path_parent(path);
	int rc = trail_go(layer->trail, dir);

	if (rc < 0 || !trail_last(layer->trail)->origin)
		return rc;
	rc = reshape_reach(layer, dir);
	if (rc == 0)
		rc = reshape_drop(layer, trail_last(layer->trail)->node, path_name(path), path);
	if (rc < 0)
		return rc;
	return entry_put(layer->store, trail_last(layer->trail)->node, path_name(path), WHITEOUT);
}

static int keep_directory(struct layer *layer, const char *path, const struct version *seen)
{
	scoped_node_row row = { 0 };
	int rc = reshape_reach(layer, path);

	if (rc == 0)
		rc = node_get(layer->store, NOW, trail_last(layer->trail)->node, &row);
	if (rc <= 0 || !node_follows(&row))
		return MIN(rc, 0);
	row.flags |= NODE_OWN_ATTRS;
	row.mode = seen->mode;
	rc = reshape_keep_base(layer, row.origin, false);
	return rc < 0 ? rc : node_put(layer->store, &row);
}

static bool is_taken(const struct spot *spot)
{
	const struct version *seen = &spot->seen, *taken = &spot->outcome->taken;

	if (seen->mode != taken->mode)
		return false;
	if (S_ISREG(seen->mode) && !seen->content && !taken->content && seen->origin)
		return g_strcmp0(seen->origin, taken->origin) == 0;
	return version_identical(seen, taken);
}

/* Has the layer itself hold what the view shows at a path that will not follow the real file. */
static int keep_seen(struct layer *layer, const struct spot *spot)
{
	if (!spot->seen.mode)
		return keep_absent(layer, spot->view);
	if (S_ISDIR(spot->seen.mode))
		return keep_directory(layer, spot->view, &spot->seen);
	return spot->seen.node ? 0 : layer_put(layer, spot->view, &spot->seen);
}

/* Copies the files that follow a real file which is about to be replaced. */
static int shield(struct layer *layer, const char *origin, GHashTable *leaving)
{
	g_autoptr(GArray) rows = NULL;
	int rc = nodes_from(layer->store, origin, false, &rows);

	for (guint i = 0; rc == 0 && i < rows->len; i++) {
		struct node_row *row = &g_array_index(rows, struct node_row, i);
		guint names = GPOINTER_TO_UINT(g_hash_table_lookup(leaving, &row->id));
		struct version version;

		if (!S_ISREG(row->mode) || !node_follows(row) || names >= row->names)
			continue;
		rc = trail_node(layer->trail, "", row, &version);
		if (rc == 0)
			rc = layer_import(layer, &version);
		if (rc < 0)
			return rc == -ESTALE ? 0 : rc;
		row->flags |= NODE_OWN_DATA | NODE_OWN_ATTRS;
		row->mode = version.mode;
		row->size = version.size;
		row->mtime = version.mtime;
		row->content = version.content;
		rc = node_put(layer->store, row);
	}
	return rc;
}

/* Gives each directory that really moves a row, and adds that to moving. */
static int prepare_moves(const struct settling *settling, GHashTable *moving)
{
	struct layer *layer = settling->layer;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < settling->moves->len; i++) {
		const struct move *move = move_at(settling, i);
		bool applied = g_hash_table_contains(settling->applied, move);
		g_autoptr(GArray) rows = NULL;
		struct version there = { 0 };

		rc = trail_go(layer->trail, move->from);
		if (rc == 0 && !applied && trail_last(layer->trail)->origin)
			rc = reshape_reach(layer, move->from);
		if (rc == 0)
			rc = layer_view(layer, move->to, &there);
		if (rc == 0 && !there.mode)
			rc = keep_absent(layer, move->to);
		if (rc == 0)
			rc = nodes_from(layer->store, move->from, true, &rows);
		for (guint j = 0; rc == 0 && j < rows->len; j++)
			g_hash_table_add(moving,
					 g_memdup2(&g_array_index(rows, struct node_row, j).id,
						   sizeof(int64_t)));
	}
	return rc;
}

int settle_prepare(struct layer *layer, const struct settlement *settlement)
{
	g_autoptr(GHashTable) moving =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GHashTable) leaving = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autofree char *released = NULL;
	scoped_settling settling;
	int rc = settling_init(&settling, layer, settlement);

	if (rc == 0)
		rc = prepare_moves(&settling, moving);
	for (guint i = 0; rc == 0 && i < settling.spots->len; i++) {
		const char *before = spot_at(&settling, i)->before;
		char *dir = path_parent(before ?: "/");

		if (g_strcmp0(dir, released) != 0)
			rc = reshape_release(layer, dir, moving);
		g_free(released);
		released = dir;
	}
	for (guint i = 0; rc == 0 && i < settling.spots->len; i++) {
		struct spot *spot = spot_at(&settling, i);

		rc = layer_view(layer, spot->view, &spot->seen);
		guint names = GPOINTER_TO_UINT(g_hash_table_lookup(leaving, &spot->seen.node));
		if (rc == 0 && is_taken(spot) && strcmp(spot->view, spot->after) == 0)
			g_hash_table_insert(leaving, &spot->seen.node, GUINT_TO_POINTER(names + 1));
		else if (rc == 0)
			rc = keep_seen(layer, spot);
	}
	for (guint i = 0; rc == 0 && i < settling.spots->len; i++)
		if (spot_at(&settling, i)->before)
			rc = shield(layer, spot_at(&settling, i)->before, leaving);
	return rc < 0 ? rc : store_set_setting(layer->store, UNFINISHED, "");
}

static int collect_base(const struct base_row *row, void *bases)
{
	struct base_row copy = *row;

	copy.path = g_strdup(row->path);
	copy.target = g_strdup(row->target);
	g_array_append_val(bases, copy);
	return 0;
}

static void base_clear(void *row)
{
	base_row_clear(row);
}

/* All are read before any is written, since two directories may have swapped places. */
static int move_bases(const struct settling *settling)
{
	struct store *store = settling->layer->store;
	g_autoptr(GArray) bases = g_array_new(false, false, sizeof(struct base_row));
	int rc = 0;

	g_array_set_clear_func(bases, base_clear);
	for (guint i = 0; rc == 0 && i < settling->moves->len; i++) {
		rc = base_remove(store, move_at(settling, i)->from);
		if (rc == 0)
			rc = bases_each(store, NOW, move_at(settling, i)->from, true, collect_base,
					bases);
	}
	for (guint i = 0; rc == 0 && i < bases->len; i++)
		rc = base_remove(store, g_array_index(bases, struct base_row, i).path);
	for (guint i = 0; rc == 0 && i < bases->len; i++) {
		struct base_row row = g_array_index(bases, struct base_row, i);
		g_autofree char *path = moved_path(settling, row.path);
		const struct move *move = move_of(settling, row.path, false);

		row.path = path;
		if (strcmp(path, move->to) != 0)
			rc = base_put(store, &row);
	}
	return rc;
}

static int move_origins(const struct settling *settling)
{
	struct store *store = settling->layer->store;
	g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < settling->moves->len; i++) {
		GArray *rows = NULL;

		rc = nodes_from(store, move_at(settling, i)->from, true, &rows);
		if (rc == 0)
			g_ptr_array_add(sets, rows);
	}
	for (guint i = 0; i < sets->len; i++) {
		const GArray *rows = sets->pdata[i];

		for (guint j = 0; rc == 0 && j < rows->len; j++) {
			struct node_row row = g_array_index(rows, struct node_row, j);
			g_autofree char *origin = moved_path(settling, row.origin);

			row.origin = origin;
			rc = node_put(store, &row);
		}
	}
	reshape_forget(settling->layer);
	return rc;
}

/* The old name needs no whiteout any more; the new one needs a base unless the view has it too. */
static int finish_move(const struct settling *settling, const struct move *move)
{
	struct layer *layer = settling->layer;
	struct version seen, real;

	if (!g_hash_table_contains(settling->applied, move))
		return reshape_keep_base(layer, move->to, false);

	g_autofree char *parent = path_parent(move->from);
	g_autofree char *dir = moved_path(settling, parent);
	g_autofree char *vacated = path_join(dir, path_name(move->from));
	int rc = layer_view(layer, vacated, &seen);
	if (rc == 0)
		rc = version_of_real(&real, vacated, layer->strings);
	if (rc == 0 && !seen.mode && !real.mode)
		rc = layer_follow(layer, vacated);
	if (rc == 0)
		rc = trail_go(layer->trail, move->to);
	return rc < 0 ? rc : reshape_prune(layer);
}

/* Whether the view, apart from what apply never takes, has just what was taken from it. */
static bool is_settled(struct layer *layer, const struct spot *spot, const struct version *real)
{
	const struct version *taken = &spot->outcome->taken;
	const uint32_t compared = S_IFMT | ACCESSPERMS;

	if (strcmp(spot->view, spot->after) != 0 ||
	    (spot->seen.mode & compared) != (taken->mode & compared))
		return false;
	return is_taken(spot) || version_same_data(layer->store, &spot->seen,
						   spot->outcome->merged ? taken : real) > 0;
}

static int rebase(struct layer *layer, const struct spot *spot, const struct version *real)
{
	struct version base = spot->outcome->taken;
	bool as_real = !spot->outcome->merged && (real->mode & S_IFMT) == (base.mode & S_IFMT);
	int64_t content = base.content;
	int rc = 0;

	if (as_real) {
		base = *real;
		base.content = content;
	}
	if (base.size <= MERGE_SIZE_MAX)
		rc = layer_import(layer, &base);
	if (!as_real)
		base.print = (struct fingerprint){ 0 };
	if (rc == 0 || rc == -ESTALE || rc == -EACCES)
		rc = layer_set_base(layer, spot->after, &base);
	if (rc == 0 && !spot->seen.mode && base.mode)
		rc = keep_absent(layer, spot->view);
	return rc;
}

/* What is in a directory has outcomes of its own, or stays pending. */
static int settle_directory(struct layer *layer, const char *path)
{
	scoped_node_row row = { 0 };
	int rc = reshape_align(layer, path);

	if (rc == 0)
		rc = node_get(layer->store, NOW, trail_last(layer->trail)->node, &row);
	if (rc <= 0)
		return rc;
	row.flags &= ~NODE_OWN_ATTRS;
	rc = node_put(layer->store, &row);
	if (rc == 0)
		rc = base_remove(layer->store, path);
	return rc < 0 ? rc : reshape_prune(layer);
}

static int finish_spot(struct layer *layer, const struct spot *spot)
{
	struct version real;
	int rc = version_of_real(&real, spot->after, layer->strings);

	if (rc < 0 && rc != -EACCES)
		return rc;
	if (!is_settled(layer, spot, &real))
		return rebase(layer, spot, &real);
	if (S_ISDIR(spot->seen.mode))
		return S_ISDIR(real.mode) ? settle_directory(layer, spot->view) : 0;

	rc = layer_follow(layer, spot->view);
	/* The view has meanwhile got a file in place of a directory on the way. */
	return rc == -ENOTDIR ? rebase(layer, spot, &real) : rc;
}

int settle_finish(struct layer *layer, const struct settlement *settlement)
{
	g_autofree char *pending = store_setting(layer->store, UNFINISHED);
	scoped_settling settling;
	int rc = settling_init(&settling, layer, settlement);

	if (rc < 0 || !pending)
		return rc;
	rc = move_bases(&settling);
	if (rc == 0)
		rc = move_origins(&settling);
	for (guint i = 0; rc == 0 && i < settling.spots->len; i++)
		rc = layer_view(layer, spot_at(&settling, i)->view, &spot_at(&settling, i)->seen);
	for (guint i = 0; rc == 0 && i < settling.spots->len; i++)
		rc = finish_spot(layer, spot_at(&settling, i));
	for (guint i = 0; rc == 0 && i < settling.moves->len; i++)
		rc = finish_move(&settling, move_at(&settling, i));
	return rc < 0 ? rc : store_set_setting(layer->store, UNFINISHED, NULL);
}
