/*
 * Keeps a run's rollback to its own work. Rows do not say who wrote them. So a path counts as
 * someone else's if it changed in one of the user's verbs, or while the view was shared.
 */

#include "apply/apply.h"
#include "base/path.h"
#include "layer/path_walk.h"
#include "ops/confined.h"
#include "ops/inside_verb.h"
#include "session/daemon.h"
#include "store/rewind.h"

#define LOCK_WAIT_US (3 * G_USEC_PER_SEC)
#define LOCK_RETRY_US 20000
#define OPERANDS_MAX 100

struct rollback_check {
	struct ws_workspace *ws;
	const struct checkpoint *target;
	int64_t present;     /* the generation before the rollback */
	GArray *checkpoints; /* all, oldest first */
	GPtrArray *undone;   /* the topmost paths that the rollback changes, sorted */
	struct ws_error *err;
};

int confined_lock(struct ws_workspace *ws, struct ws_error *err)
{
	int64_t end = g_get_monotonic_time() + LOCK_WAIT_US;
	int rc;

	if (!ws_is_confined(ws))
		return ws_lock(ws, true, err);

	/* Polling lets a verb that sleeps on the lock have it first. */
	while ((rc = ws_lock(ws, false, err)) == -EBUSY && g_get_monotonic_time() < end)
		g_usleep(LOCK_RETRY_US);
	if (rc == -EBUSY)
		ws_hint(err, "Try again in a moment.");
	if (rc == 0)
		verb_shorten_time();
	if (rc < 0 || !apply_is_unfinished(&ws->places, ws->id))
		return rc;
	ws_refuse(err, EBUSY, "cannot roll back: an apply was interrupted");
	ws_hint(err, "Ask the user to run 'cowfs status' outside the sandbox, which recovers it.");
	return -EBUSY;
}

int confined_check_operands(const struct ws_workspace *ws, const char *const *paths,
			    struct ws_error *err)
{
	if (!ws_is_confined(ws) || g_strv_length((char **)paths) <= OPERANDS_MAX)
		return 0;
	ws_refuse(err, E2BIG, "cannot roll back more than %d paths at once inside the sandbox",
		  OPERANDS_MAX);
	ws_hint(err, "Name a directory, or a glob in quotes.");
	return -E2BIG;
}

/* Whether a directory was only copied up or dropped, or got another time, for what is in it. */
static bool is_same_dir(const struct version *a, const struct version *b)
{
	return S_ISDIR(a->mode) && a->mode == b->mode && g_strcmp0(a->origin, b->origin) == 0 &&
	       (a->origin || a->node == b->node);
}

/* Lists the topmost paths whose rows differ between two generations, sorted. */
static int find_touched(const struct ws_workspace *ws, int64_t from, int64_t to, GPtrArray *touched)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	g_autoptr(GPtrArray) paths = NULL;
	struct path_walk *before = path_walk_new(ws->store, ws->policy, from, strings);
	struct path_walk *after = path_walk_new(ws->store, ws->policy, to, strings);
	int rc = rows_changed_paths(ws->store, from, to, &paths);

	for (guint i = 0; rc == 0 && i < paths->len; i++) {
		const char *path = paths->pdata[i];
		struct version old, new;

		if (!path[1] || sorted_last_contains(touched, path))
			continue;
		rc = path_walk_view(before, path, &old) ?: path_walk_view(after, path, &new);
		if (rc == 0 && !is_same_dir(&old, &new))
			g_ptr_array_add(touched, g_strdup(path));
	}
	path_walk_free(before);
	path_walk_free(after);
	return rc;
}

static bool has_one_within(const GPtrArray *paths, const GPtrArray *trees)
{
	for (guint i = 0; i < paths->len; i++)
		if (sorted_ancestor(trees, paths->pdata[i]))
			return true;
	return false;
}

/* Up to gc's horizon only the generations of checkpoints are whole, so this moves out to those. */
static void widen(const struct rollback_check *check, int64_t *from, int64_t *to)
{
	int64_t horizon = rows_horizon(check->ws->store);
	int64_t before = check->target->generation, after = horizon;

	for (guint i = 0; i < check->checkpoints->len; i++) {
		int64_t held = g_array_index(check->checkpoints, struct checkpoint, i).generation;

		if (held <= *from)
			before = MAX(before, held);
		if (held >= *to)
			after = MIN(after, held);
	}
	if (*from < horizon)
		*from = before;
	if (*to < horizon)
		*to = after;
}

/* Fails if the rollback changes a path that was written after from and by to. */
static int check_period(const struct rollback_check *check, int64_t from, int64_t to,
			const char *whose)
{
	g_autoptr(GPtrArray) touched = g_ptr_array_new_with_free_func(g_free);

	from = MAX(from, check->target->generation);
	to = MIN(to, check->present);
	if (from >= to)
		return 0;
	widen(check, &from, &to);

	int rc = find_touched(check->ws, from, to, touched);
	if (rc < 0 ||
	    (!has_one_within(touched, check->undone) && !has_one_within(check->undone, touched)))
		return rc;
	ws_refuse(check->err, EPERM,
		  "cannot roll back to checkpoint %" G_GINT64_FORMAT ": that would take back %s",
		  check->target->id, whose);
	ws_hint(check->err, "Name only the paths that you changed, or ask the user to run it "
			    "outside the sandbox.");
	return -EPERM;
}

/* The first generation that is known to have ended after a time. */
static int64_t generation_after(const struct rollback_check *check, const char *time)
{
	for (guint i = 0; i < check->checkpoints->len; i++) {
		const struct checkpoint *checkpoint =
			&g_array_index(check->checkpoints, struct checkpoint, i);

		if (checkpoint->time > g_ascii_strtoll(time, NULL, 10))
			return checkpoint->generation;
	}
	return check->present;
}

/* A run that has logged no end is still running, or was killed by last_left. */
static int check_event(const struct rollback_check *check, const struct event *event,
		       int64_t last_left)
{
	const int64_t own = check->ws->confined.event;
	const json_t *range = event_value(event, "data");

	if (event->id == own || event_number(event, "run") == own)
		return 0;
	if (event->generation)
		return check_period(check, event->generation - 1, event->generation,
				    event_flag(event, "inside") ? "another run's rollback"
								: "what the user did meanwhile");
	if (!event_is(event, "run") || !range)
		return 0;
	return check_period(check, json_integer_value(json_object_get(range, "from")),
			    json_integer_value(json_object_get(range, "to")) ?: last_left,
			    "what changed while another run shared this workspace");
}

static int check_others(const struct rollback_check *check)
{
	struct ws_workspace *ws = check->ws;
	g_autoptr(GPtrArray) events = NULL;
	g_auto(GStrv) shared_until = NULL;
	int rc = control_ask(ws->pause, MESSAGE(ASK_SHARED), &shared_until, check->err)
			 ?: log_read(ws->store, NULL, &events);

	if (rc != 0)
		return rc;

	int64_t last_left = generation_after(check, shared_until[0]);
	for (guint i = 0; rc == 0 && i < events->len; i++)
		rc = check_event(check, events->pdata[i], last_left);
	return rc
		       ?: check_period(check, 0, generation_after(check, shared_until[1]),
				       "what changed while the user had this workspace mounted");
}

int confined_check_rollback(struct ws_workspace *ws, const struct checkpoint *target,
			    int64_t generation, struct ws_error *err)
{
	g_autoptr(GPtrArray) undone = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) checkpoints = NULL;

	if (!ws_is_confined(ws))
		return 0;

	int rc = checkpoints_read(ws->store, &checkpoints)
			 ?: find_touched(ws, generation - 1, generation, undone);
	if (rc != 0 || !undone->len)
		return rc;
	return check_others(
		&(struct rollback_check){ ws, target, generation - 1, checkpoints, undone, err });
}

int confined_check_paths(const struct layer_diff *diff, const GPtrArray *paths,
			 struct ws_error *err)
{
	g_autoptr(GPtrArray) trees = g_ptr_array_new();

	for (guint i = 0; diff->concealed->len && i < paths->len; i++)
		if (!sorted_last_contains(trees, paths->pdata[i]))
			g_ptr_array_add(trees, paths->pdata[i]);
	if (!has_one_within(diff->concealed, trees))
		return 0;
	ws_refuse(err, EPERM, "cannot roll these paths back inside the sandbox");
	ws_hint(err, "Roll back without naming paths, or ask the user to run it outside.");
	return -EPERM;
}
