/*
 * The verb fork: copies a workspace's database, and shares its contents. Programs in the source
 * keep running. Checkpoints, undo, /tmp and kept files are not copied.
 */

#include "ops/history.h"
#include "session/edit.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/rewind.h"
#include "store/store.h"
#include "store/unsynced.h"

#include <assert.h>

#define FORK_POINT_KEY "forked"

struct fork {
	struct ws_workspace *source;
	const struct policy *policy;
	const char *name;
	int64_t generation; /* the source's frozen generation that the fork starts from */
};

int64_t fork_point(struct store *store)
{
	return store_number(store, FORK_POINT_KEY);
}

static int log_fork(struct store *store, const struct fork *fork)
{
	json_t *detail = json_pack("{so so}", "name", text_to_json(fork->name), "from",
				   text_to_json(fork->source->name));
	int64_t event = log_add(store, "fork", 0, detail);

	return (int)MIN(event, 0);
}

/*
 * In a transaction of the copy: gives it a pool of its own, rewinds what the source wrote after the
 * freeze, and drops kept files and history.
 */
static int make_independent(struct store *store, const struct fork *fork)
{
	/* Unsynced contents were written after the freeze, so only the source has them. */
	int rc = unsynced_clear(store) ?: content_new_pool(store);

	store_freeze(store);
	if (rc == 0)
		rc = rows_rewind(store, fork->generation);
	if (rc == 0)
		rc = kept_restore(NULL, store, fork->policy);
	if (rc < 0)
		return rc;
	store_freeze(store);

	int64_t point = store_forget_past(store);
	rc = point < 0 ? (int)point : store_set_number(store, FORK_POINT_KEY, point);
	return rc < 0 ? rc : log_fork(store, fork);
}

/* Fills the new workspace's directory, for ws_create(). */
static int copy_layer(const char *dir, void *context, struct ws_error *err)
{
	const struct fork *fork = context;
	struct store *source = fork->source->store;
	scoped(store) store = NULL;

	assert(ws_holds_verb_lock(fork->source));
	int rc = store_copy(source, dir);
	if (rc < 0)
		return ws_fail(err, rc, "cannot copy the layer to '%s'", dir);
	rc = store_open(&store, dir, content_home(source), err);
	if (rc != 0)
		return rc;
	rc = store_begin(store);
	if (rc == 0)
		rc = make_independent(store, fork);
	if (rc == 0)
		rc = store_commit(store, true);
	return rc < 0 ? store_fail(store, err, rc, "cannot fork the layer") : 0;
}

int ws_fork(struct ws_workspace *ws, const char *name, char **address, struct ws_error *err)
{
	struct fork fork = { .source = ws, .name = name };
	int rc = ws_lock(ws, true, err) ?: ws_policy(ws, &fork.policy, err);

	if (rc < 0)
		return rc;
	fork.generation = ws->dir ? ws_freeze(ws, err) : GENERATION_EMPTY;
	if (fork.generation < 0)
		return (int)fork.generation;
	rc = ws_fsync(ws, NULL, err);
	if (rc < 0)
		return rc;

	/* A prune must not run until it can find the new workspace, which shares the pools. */
	scoped_fd lock = prune_lock(&ws->places, err);
	rc = lock < 0 ? lock : ws_create(&ws->places, name, ws->project, copy_layer, &fork, err);
	if (rc < 0)
		return rc;

	/* The fork exists now, even if the source cannot log it. */
	log_fork(ws->store, &fork);

	/* In another project, the short name could mean that project's workspace. */
	*address = ws_is_here(ws) ? g_strdup(name) : name_in_full(name, ws->project);
	return 0;
}
