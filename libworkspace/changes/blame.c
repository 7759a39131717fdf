#include "changes/blame.h"

#include "base/path.h"
#include "layer/path_walk.h"
#include "store/path_rows.h"

/* A path in one generation. */
struct path_state {
	struct version view, base;
	bool is_carried; /* a real directory above it was renamed, from or to there, or deleted */
};

struct blame_search {
	const struct blame *blame;
	const struct pathspec *spec; /* or NULL for one path */
	bool *changed;               /* for each period */
	GString *compared_path;      /* with compared_period: the latest comparison */
	guint compared_period;
};

int blame_new(struct blame **out, struct ws_workspace *ws, struct ws_error *err)
{
	struct blame blame = { .store = ws->store };
	int rc = ws_policy(ws, &blame.policy, err);

	if (rc != 0)
		return rc;
	rc = store_read_begin(ws->store);
	if (rc == 0 && (rc = timeline_load(&blame.timeline, ws->store)) != 0)
		store_read_end(ws->store);
	if (rc != 0) {
		store_fail(ws->store, err, rc, "cannot read the log");
		return rc;
	}
	blame.found = g_new0(bool, blame.timeline->periods->len);
	*out = g_memdup2(&blame, sizeof(blame));
	return 0;
}

void blame_free(struct blame *blame)
{
	store_read_end(blame->store);
	timeline_free(blame->timeline);
	g_free(blame->found);
	g_free(blame);
}

/* Returns 1 if the directory of a step is not the real one that is or was at its path, else 0. */
static int is_displaced(const struct path_walk *walk, guint index)
{
	g_autofree char *dir = path_walk_path(walk, index);
	int64_t node = path_walk_step(walk, index)->node;
	scoped_node_row row = { 0 };
	scoped_base_row base = { 0 };
	int rc = node ? node_get(walk->store, walk->generation, node, &row) : 0;

	if (rc < 0)
		return rc;
	if (node_reads_origin(&row))
		return strcmp(row.origin, dir) != 0;
	return base_get(walk->store, walk->generation, dir, &base);
}

static int read_state(const struct blame *blame, const char *path, int64_t generation,
		      GStringChunk *strings, struct path_state *state)
{
	struct path_walk *walk = path_walk_new(blame->store, blame->policy, generation, strings);
	scoped_base_row row = { 0 };
	int rc = path_walk_view(walk, path, &state->view)
			 ?: base_get(blame->store, generation, path, &row);

	if (rc > 0 && policy_conceals(blame->policy, path, row.mode))
		rc = 0;
	state->base = rc > 0 ? version_of_base(&row, strings) : no_version;
	for (guint i = 1; rc == 0 && !state->view.node && i < walk->steps->len; i++)
		rc = is_displaced(walk, i);
	state->is_carried = rc > 0 && !state->base.mode;
	path_walk_free(walk);
	return MIN(rc, 0);
}

/* Whether the layer has nothing for the path, so that the view is today's real file. */
static bool is_untouched(const struct path_state *state)
{
	return !state->view.node && !state->base.mode && !state->is_carried;
}

/* An untouched path was what the other side has as its base: the real file may have changed. */
static const struct version *view_then(const struct path_state *state,
				       const struct path_state *other, const char *path)
{
	if (!is_untouched(state) || (other->is_carried && !other->view.mode))
		return &state->view;

	/* A directory above a change has a row, and no base. */
	bool only_leads_on = S_ISDIR(other->view.mode) && !other->base.mode && !other->is_carried &&
			     g_strcmp0(other->view.origin, path) == 0;
	return only_leads_on ? &other->view : &other->base;
}

/* Returns 1 if the period changed the path, else 0. */
static int compare_sides(const struct blame *blame, const char *path, const struct period *period)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	struct path_state before, after;
	int rc = read_state(blame, path, period->from, strings, &before)
			 ?: read_state(blame, path, period->to, strings, &after);

	if (rc != 0)
		return rc;
	/* If an apply leaves a part pending, only the base changes. */
	if (period->edit && event_is(period->edit, "apply") && after.base.mode &&
	    !versions_agree(blame->store, &before.base, &after.base))
		return 1;
	return !versions_agree(blame->store, view_then(&before, &after, path),
			       view_then(&after, &before, path));
}

static bool is_asked_for(const struct pathspec *spec, const char *path)
{
	return !spec || (pathspec_covers(spec, path) &&
			 (!path_git_component(path) || path_git_component(spec->path)));
}

static int visit_write(const char *path, int64_t generation, void *context)
{
	struct blame_search *search = context;
	const struct timeline *timeline = search->blame->timeline;
	guint index = timeline_position(timeline, generation);

	if (search->changed[index] || !is_asked_for(search->spec, path) ||
	    (index == search->compared_period && strcmp(path, search->compared_path->str) == 0))
		return 0;
	search->compared_period = index;
	g_string_assign(search->compared_path, path);

	int rc = compare_sides(search->blame, path, timeline_period(timeline, index));
	search->changed[index] = rc > 0;
	return MIN(rc, 0);
}

int blame_all(const struct blame *blame, const struct pathspec *spec)
{
	g_autoptr(GString) compared = g_string_new(NULL);
	g_autofree char *top = pathspec_top(spec);
	struct blame_search search = { blame, spec, blame->found, compared, 0 };

	if (spec->is_void)
		return 0;
	return path_rows_each_write(blame->store, top, true, visit_write, &search);
}

/* The generation up to which an edit of the path left no change of it pending, or 0. */
static int64_t find_settled(const struct blame *blame, const char *path,
			    const struct period *period)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	int64_t taken = event_number(period->edit, "taken");
	struct path_state after, applied;
	int rc = read_state(blame, path, period->to, strings, &after);

	if (rc != 0 || is_untouched(&after))
		return rc ?: period->to;
	if (!taken)
		return 0;
	rc = read_state(blame, path, taken, strings, &applied);
	return rc ?: versions_agree(blame->store, &applied.view, &after.base) ? taken : 0;
}

int blame_pending(const struct blame *blame, const char *path, int64_t generation)
{
	const struct timeline *timeline = blame->timeline;
	g_autofree bool *changed = g_new0(bool, timeline->periods->len);
	g_autoptr(GString) compared = g_string_new(NULL);
	struct blame_search search = { blame, NULL, changed, compared, 0 };
	int rc = path ? path_rows_each_write(blame->store, path, false, visit_write, &search) : 0;
	int64_t settled = 0;

	/* Going back in time, a rollback leads on at its checkpoint. */
	for (guint i = timeline->periods->len; path && rc == 0 && i-- > 0;) {
		const struct period *period = timeline_period(timeline, i);
		const struct event *edit = period->edit;

		if (period->from >= generation || period->to <= settled)
			continue;
		blame->found[i] |= changed[i] && !edit;
		if (!edit || edit->undone || event_is(edit, "undo") ||
		    !(changed[i] || edit_is_whole(edit)))
			continue;
		if (event_is(edit, "rollback")) {
			generation = timeline_generation(timeline, event_number(edit, "to"));
			continue;
		}

		int64_t found = find_settled(blame, path, period);
		rc = (int)MIN(found, 0);
		settled = MAX(settled, found);
	}
	return rc;
}

static void add_event(GHashTable *is_certain, const struct event *event,
		      const struct period *period)
{
	if (event && !g_hash_table_lookup(is_certain, event))
		g_hash_table_insert(is_certain, (void *)event,
				    period->is_uncertain ? NULL : (void *)event);
}

GPtrArray *blame_events(const struct blame *blame)
{
	const struct timeline *timeline = blame->timeline;
	g_autoptr(GHashTable) is_certain = g_hash_table_new(NULL, NULL);
	GPtrArray *events = g_ptr_array_new_with_free_func(event_free);

	for (guint i = 0; i < timeline->periods->len; i++) {
		const struct period *period = timeline_period(timeline, i);

		if (!blame->found[i])
			continue;
		add_event(is_certain, period->edit, period);
		for (guint k = 0; k < period->authors->len; k++) {
			const struct author *author =
				&g_array_index(period->authors, struct author, k);

			add_event(is_certain, author->run, period);
			add_event(is_certain, author->prompt, period);
			add_event(is_certain, author->command, period);
		}
	}
	for (guint i = 0; i < timeline->events->len; i++) {
		const struct event *event = timeline->events->pdata[i];

		if (!g_hash_table_contains(is_certain, event))
			continue;
		struct event *copy = event_copy(event);
		if (!g_hash_table_lookup(is_certain, event))
			json_object_set_new(copy->detail, "uncertain", json_true());
		g_ptr_array_add(events, copy);
	}
	return events;
}
