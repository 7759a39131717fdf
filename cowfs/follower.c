/*
 * Runs cowfs-follow in the background when the user's git has written in a pinned repository. That
 * program locks and pauses the workspace like any command, and drops pins that hold no work.
 */

#include "daemon.h"

#include "base/path.h"
#include "base/places.h"
#include "base/spawn.h"
#include "changes/follow.h"

/* The wait before a run, which lets a git command finish. */
#define GATHER_US (100 * G_TIME_SPAN_MILLISECOND)

/* A run reads the whole layer, so the next one waits this many times as long as it took. */
#define REST_FACTOR 4

/* While git or a cowfs command keeps the workspace busy, the waits grow up to this. */
#define RETRY_US_MAX G_TIME_SPAN_SECOND

static struct {
	const char *id;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t wake;
	bool has_thread, is_due;
	bool may_be_behind; /* a pin may be outdated, so the sandbox's git triggers runs too */
} follower = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.wake = PTHREAD_COND_INITIALIZER,
	.may_be_behind = true,
};

void follower_prepare(const char *dir)
{
	follower.id = path_name(dir);
}

static void await_due(void)
{
	HOLDING(&follower.lock);

	while (!follower.is_due)
		pthread_cond_wait(&follower.wake, &follower.lock);
}

static void set_state(bool is_due, bool may_be_behind)
{
	HOLDING(&follower.lock);

	follower.is_due = is_due;
	follower.may_be_behind = may_be_behind;
}

static void take_outcome(int outcome)
{
	HOLDING(&follower.lock);

	follower.is_due |= outcome == FOLLOW_BUSY;
	follower.may_be_behind = outcome != FOLLOW_DONE;
}

/* Runs cowfs-follow, and returns its exit status. */
static int follow(void)
{
	g_autofree char *program = NULL;
	int rc = places_find_program("cowfs-follow", &program, NULL);
	const char *const argv[] = { program, follower.id, NULL };

	return rc < 0 ? rc : spawn_run(&(struct spawn){ .argv = argv }, NULL, NULL);
}

static void *follower_thread(G_GNUC_UNUSED void *context)
{
	for (int64_t retry = 0;;) {
		await_due();
		g_usleep(GATHER_US);
		set_state(false, true);

		int64_t start = g_get_monotonic_time();
		int outcome = follow();

		take_outcome(outcome);
		retry = outcome == FOLLOW_BUSY ? MIN(retry + GATHER_US, RETRY_US_MAX) : 0;
		g_usleep(MAX(retry, REST_FACTOR * (g_get_monotonic_time() - start)));
	}
	return NULL;
}

void follower_note(bool outside)
{
	HOLDING(&follower.lock);

	if (!outside && !follower.may_be_behind)
		return;
	follower.is_due = true;
	follower.has_thread = follower.has_thread || thread_start(NULL, follower_thread, NULL) == 0;
	pthread_cond_signal(&follower.wake);
}
