#include "tree/scan.h"

#include "base/path.h"
#include "tree/trail.h"

#include <limits.h>

/* A scan joins the bases with a walk through the view's directories that differ from real ones. */

/* The paths of a chain of directories take the square of its depth. Those past PATH_MAX get this.
 */
#define LONG_PATHS_MIB 512

/* A directory that is still to be walked. */
struct pending {
	const char *path, *origin;
	int64_t node;
};

struct walk {
	struct scan *scan;
	GArray *pending;
	struct pending dir; /* the one being walked */
	GHashTable *named;  /* its entries, if it has moved */
	GArray *stayed;     /* struct move: in place, below a directory that is not */
	GPtrArray *orphans; /* touches of directories that only stood for a real one that is gone */
};

static struct scan *scan_new(struct store *store, const struct policy *policy, int64_t generation)
{
	struct scan scan = {
		.store = store,
		.policy = policy,
		.generation = generation,
		.touches = g_ptr_array_new_with_free_func(g_free),
		.moves = g_array_new(false, false, sizeof(struct move)),
		.by_path = g_hash_table_new(g_str_hash, g_str_equal),
		.strings = g_string_chunk_new(65536),
	};

	scan.trail = trail_new(store, policy, generation, scan.strings);
	return g_memdup2(&scan, sizeof(scan));
}

void scan_free(struct scan *scan)
{
	trail_free(scan->trail);
	g_ptr_array_unref(scan->touches);
	g_array_unref(scan->moves);
	g_hash_table_unref(scan->by_path);
	g_string_chunk_free(scan->strings);
	g_free(scan);
}

static const char *keep(struct scan *scan, const char *text)
{
	size_t length = text ? strlen(text) : 0;

	if (length >= PATH_MAX)
		scan->long_paths_size += length;
	return text ? g_string_chunk_insert_len(scan->strings, text, (gssize)length) : NULL;
}

static bool is_too_deep(const struct scan *scan)
{
	return scan->long_paths_size > (size_t)LONG_PATHS_MIB << 20;
}

static struct touch *touch_at(struct scan *scan, const char *path)
{
	struct touch *touch = g_hash_table_lookup(scan->by_path, path);

	if (!touch) {
		touch = g_new0(struct touch, 1);
		touch->path = keep(scan, path);
		g_ptr_array_add(scan->touches, touch);
		g_hash_table_insert(scan->by_path, (void *)touch->path, touch);
	}
	return touch;
}

static int add_base(const struct base_row *row, void *scan)
{
	touch_at(scan, row->path)->old = version_of_base(row, ((struct scan *)scan)->strings);
	return 0;
}

/* A real file that moved with its directory has no base but itself. */
static void add_carried(struct scan *scan, const struct version *real)
{
	struct touch *touch = touch_at(scan, real->origin);

	if (!touch->old.mode) {
		touch->old = *real;
		touch->old.node = 0;
		touch->carried = true;
	}
}

/* The base of what still follows the real file in its place is that file, as it is now. */
static void add_in_place(struct touch *touch, const struct node_row *row)
{
	uint32_t mode = touch->old.mode;

	if (touch->old.content)
		return;
	touch->old = touch->new;
	touch->old.node = 0;
	if (mode && (row->flags & NODE_OWN_ATTRS))
		touch->old.mode = mode;
}

static bool origin_is_gone(const struct version *version)
{
	return version->origin && version->print.ctime == -1;
}

static void add_directory(struct walk *walk, struct touch *touch, const struct node_row *row)
{
	const char *origin = touch->new.origin;
	struct pending dir = { touch->path, origin, row->id };
	struct move move = { origin, touch->path };

	g_array_append_val(walk->pending, dir);
	if (!origin)
		return;

	bool in_place = strcmp(origin, touch->path) == 0;
	if (origin_is_gone(&touch->new)) {
		if (in_place && !(row->flags & NODE_OWN_ATTRS))
			g_ptr_array_add(walk->orphans, touch);
		return;
	}
	if (in_place)
		add_in_place(touch, row);
	else
		add_carried(walk->scan, &touch->new);
	touch->came_from = in_place ? NULL : origin;

	g_autofree char *expected =
		walk->dir.origin ? path_join(walk->dir.origin, path_name(touch->path)) : NULL;
	if (g_strcmp0(origin, expected) != 0)
		g_array_append_val(in_place ? walk->stayed : walk->scan->moves, move);
}

static int add_entry(const char *name, const struct node_row *row, void *context)
{
	struct walk *walk = context;

	if (walk->named)
		g_hash_table_add(walk->named, g_strdup(name));
	if (!row->id)
		return 0;
	if (is_too_deep(walk->scan))
		return -ENAMETOOLONG;

	g_autofree char *path = path_join(walk->dir.path, name);
	struct touch *touch = touch_at(walk->scan, path);
	int rc = trail_node(walk->scan->trail, path, row, &touch->new);

	if (S_ISDIR(row->mode))
		add_directory(walk, touch, row);
	else if (row->origin && strcmp(row->origin, path) != 0)
		touch->came_from = keep(walk->scan, row->origin);
	else if (node_follows(row))
		add_in_place(touch, row);
	return rc;
}

static int add_real_child(struct walk *walk, const char *name)
{
	g_autofree char *origin = path_join(walk->dir.origin, name);
	g_autofree char *path = path_join(walk->dir.path, name);
	struct version real;
	int rc = trail_real(walk->scan->trail, origin, &real);

	if (rc < 0 || !real.mode)
		return rc;
	add_carried(walk->scan, &real);

	struct touch *touch = touch_at(walk->scan, path);
	struct pending dir = { touch->path, real.origin, 0 };
	touch->new = real;
	touch->came_from = real.origin;
	if (S_ISDIR(real.mode))
		g_array_append_val(walk->pending, dir);
	return 0;
}

static int walk_directory(struct walk *walk)
{
	const struct pending *dir = &walk->dir;
	bool moved = dir->origin && strcmp(dir->origin, dir->path) != 0;
	g_autoptr(GHashTable) named =
		moved ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
	g_autoptr(GPtrArray) names = NULL;
	int rc = 0;

	walk->named = named;
	if (dir->node)
		rc = children_each(walk->scan->store, walk->scan->generation, dir->node, add_entry,
				   walk);
	if (rc < 0 || !moved)
		return rc;

	rc = real_list(dir->origin, &names);
	if (rc < 0)
		return real_is_missing(rc) || rc == -EACCES ? 0 : rc;
	for (guint i = 0; rc == 0 && i < names->len; i++)
		if (!g_hash_table_contains(named, names->pdata[i]))
			rc = add_real_child(walk, names->pdata[i]);
	return rc;
}

static int compare_touches(const void *a, const void *b)
{
	return path_compare((*(struct touch *const *)a)->path, (*(struct touch *const *)b)->path);
}

static int compare_moves(const void *a, const void *b)
{
	return path_compare(((const struct move *)a)->to, ((const struct move *)b)->to);
}

/* A directory that was left behind when its parent moved has to be moved back out of that. */
static void add_stayed(struct scan *scan, const GArray *stayed)
{
	guint count = scan->moves->len;

	for (guint i = 0; i < stayed->len; i++) {
		struct move move = g_array_index(stayed, struct move, i);
		bool carried_off = false;

		for (guint j = 0; j < count && !carried_off; j++)
			carried_off = path_within(move.from,
						  g_array_index(scan->moves, struct move, j).from);
		if (carried_off)
			g_array_append_val(scan->moves, move);
	}
}

static bool holds_something(const struct scan *scan, const char *dir)
{
	for (size_t i = scan_position(scan, dir) + 1; i < scan->touches->len; i++) {
		const struct touch *touch = scan->touches->pdata[i];

		if (!path_within(touch->path, dir))
			break;
		if (touch->new.mode)
			return true;
	}
	return false;
}

/* A large file that was renamed without a copy takes the user's later edits along. */
static void follow_renamed(struct scan *scan, const struct touch *touch)
{
	if (!touch->came_from || !S_ISREG(touch->new.mode) || !touch->new.origin ||
	    origin_is_gone(&touch->new))
		return;

	struct touch *source = g_hash_table_lookup(scan->by_path, touch->came_from);
	if (source && source->old.origin && !source->new.mode) {
		uint32_t mode = source->old.mode;

		source->old = touch->new;
		source->old.mode = mode;
		source->old.node = 0;
	}
}

static void finish(struct scan *scan, struct walk *walk)
{
	g_ptr_array_sort(scan->touches, compare_touches);
	add_stayed(scan, walk->stayed);
	g_array_sort(scan->moves, compare_moves);

	/* Children were found after their parents. */
	for (guint i = walk->orphans->len; i-- > 0;) {
		struct touch *touch = walk->orphans->pdata[i];

		if (!holds_something(scan, touch->path))
			touch->old = touch->new = (struct version){ 0 };
	}

	guint kept = 0;
	for (guint i = 0; i < scan->touches->len; i++) {
		struct touch *touch = g_steal_pointer(&scan->touches->pdata[i]);

		follow_renamed(scan, touch);
		if (touch->old.mode || touch->new.mode) {
			scan->touches->pdata[kept++] = touch;
		} else {
			g_hash_table_remove(scan->by_path, touch->path);
			g_free(touch);
		}
	}
	g_ptr_array_set_size(scan->touches, (gint)kept);
}

static int fill(struct scan *scan, const char *top)
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct pending));
	g_autoptr(GArray) stayed = g_array_new(false, false, sizeof(struct move));
	g_autoptr(GPtrArray) orphans = g_ptr_array_new();
	struct walk walk = {
		.scan = scan, .pending = pending, .stayed = stayed, .orphans = orphans
	};
	int rc = trail_go(scan->trail, top);

	if (rc < 0)
		return rc;
	const struct step *step = trail_last(scan->trail);
	struct pending first = { top, keep(scan, step->origin), step->node };

	g_array_append_val(pending, first);
	rc = bases_each(scan->store, scan->generation, top, true, add_base, scan);
	while (rc == 0 && pending->len > 0) {
		walk.dir = g_array_index(pending, struct pending, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		rc = walk_directory(&walk);
	}
	if (rc == 0)
		finish(scan, &walk);
	return rc;
}

static int refuse_depth(const struct scan *scan, struct ws_error *err)
{
	const struct touch *last = scan->touches->pdata[scan->touches->len - 1];
	int rc = ws_refuse(err, ENAMETOOLONG,
			   "cannot read the layer: '%.200s...' is too deep (paths longer than %d "
			   "bytes may take %d MiB in all)",
			   last->path, PATH_MAX, LONG_PATHS_MIB);

	ws_hint(err, "Remove it with 'cowfs run rm -r DIRECTORY'.");
	return rc;
}

int scan_below(struct scan **out, struct store *store, const struct policy *policy,
	       int64_t generation, const char *dir, struct ws_error *err)
{
	scoped(scan) scan = scan_new(store, policy, generation);
	int rc = store_read_begin(store);

	if (rc == 0) {
		rc = fill(scan, dir);
		store_read_end(store);
	}
	if (rc < 0 && is_too_deep(scan))
		return refuse_depth(scan, err);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");
	*out = g_steal_pointer(&scan);
	return 0;
}

int scan_layer(struct scan **out, struct store *store, const struct policy *policy,
	       int64_t generation, struct ws_error *err)
{
	return scan_below(out, store, policy, generation, "/", err);
}

const struct touch *scan_find(const struct scan *scan, const char *path)
{
	return g_hash_table_lookup(scan->by_path, path);
}

size_t scan_position(const struct scan *scan, const char *path)
{
	size_t low = 0, high = scan->touches->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct touch *touch = scan->touches->pdata[middle];

		if (path_compare(touch->path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int scan_view(const struct scan *scan, const char *path, struct version *out)
{
	const struct touch *touch = scan_find(scan, path);

	if (!touch)
		return trail_view(scan->trail, path, out);
	*out = touch->new;
	return 0;
}

/* The view of an earlier scan at the path of a later one's touch, with the later one's strings. */
static int look_back(struct scan *scan, const struct scan *earlier, struct touch *touch)
{
	const struct touch *before = scan_find(earlier, touch->path);
	struct version old;

	/* What was untouched then was as its base, whatever the user has done to it since. */
	if (!before && touch->old.mode)
		return 0;

	int rc = scan_view(earlier, touch->path, &old);
	if (!before && !S_ISDIR(old.mode))
		old = (struct version){ 0 };
	old.origin = keep(scan, old.origin);
	old.target = keep(scan, old.target);
	touch->old = old;
	return rc;
}

static int join_earlier(struct scan *scan, const struct scan *earlier)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_int64_hash, g_int64_equal);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < earlier->touches->len; i++) {
		const struct touch *before = earlier->touches->pdata[i];

		if (before->new.node)
			g_hash_table_insert(places, (void *)&before->new.node,
					    (void *)before->path);
		if (!scan_find(scan, before->path))
			rc = trail_view(scan->trail, before->path,
					&touch_at(scan, before->path)->new);
	}
	for (guint i = 0; rc == 0 && i < scan->touches->len; i++) {
		struct touch *touch = scan->touches->pdata[i];
		const struct touch *before = scan_find(earlier, touch->path);
		const char *was_at = g_hash_table_lookup(places, &touch->new.node);

		if (before && g_strcmp0(before->came_from, touch->came_from) == 0)
			touch->came_from = NULL;
		if (was_at && !(before && before->new.node == touch->new.node))
			touch->came_from = keep(scan, was_at);
		rc = look_back(scan, earlier, touch);
	}
	g_ptr_array_sort(scan->touches, compare_touches);
	g_array_set_size(scan->moves, 0);
	return rc;
}

int scan_between(struct scan **out, struct store *store, const struct policy *policy, int64_t since,
		 int64_t generation, struct ws_error *err)
{
	scoped(scan) earlier = NULL;
	scoped(scan) scan = NULL;
	int rc = scan_layer(&earlier, store, policy, since, err);

	if (rc == 0)
		rc = scan_layer(&scan, store, policy, generation, err);
	if (rc != 0)
		return rc;
	rc = join_earlier(scan, earlier);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");
	*out = g_steal_pointer(&scan);
	return 0;
}
