/* The pool of threads that read and serve the requests of one FUSE connection. */

#include "daemon.h"

#include <linux/fuse.h>
#include <poll.h>
#include <signal.h>

/*
 * Waking a thread costs more than most requests do. So one worker, the listener, polls the device.
 * The others sleep until requests pile up, or until the watchdog finds all awake ones stuck.
 */

#define WORKERS_MAX 32

/* How long the listener spins for the next request before it blocks in poll(). */
#define SPIN_US 50

/* A worker that finds this many requests waiting in a row wakes another. */
#define BACKLOG 16

#define WATCH_US 1000
#define DRAIN_US 50

struct worker {
	struct workers *all;
	struct fuse_buf buffer;
	atomic_uint steps; /* odd while it takes or serves a request */
};

struct workers {
	struct fuse_session *session;
	int cores;
	atomic_bool paused;
	atomic_bool has_listener;
	atomic_uint taken; /* counts requests */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t woken, resumed, busy;
	int started, sleeping, wakeups;
	bool asleep; /* the listener is blocked in poll(), so the watchdog may sleep too */
	struct worker list[WORKERS_MAX];
};

static void *worker_thread(void *context);

/* Wakes a sleeping worker, or starts a new one. */
static int wake_worker(struct workers *all)
{
	assert(mutex_is_held(&all->lock));
	if (all->sleeping > 0) {
		all->sleeping--;
		all->wakeups++;
		return -pthread_cond_signal(&all->woken);
	}
	if (all->started == WORKERS_MAX)
		return 0;
	all->list[all->started].all = all;

	int rc = thread_start(NULL, worker_thread, &all->list[all->started]);
	all->started += rc == 0;
	return rc;
}

static void wake_for_backlog(struct workers *all)
{
	HOLDING(&all->lock);
	/* The programs that make the requests need cores too. */
	if (all->started - all->sleeping < all->cores / 2)
		wake_worker(all);
}

/* Sleeps until wake_worker() picks this thread. */
static void sleep_until_woken(struct workers *all)
{
	HOLDING(&all->lock);
	all->sleeping++;
	while (all->wakeups == 0)
		pthread_cond_wait(&all->woken, &all->lock);
	all->wakeups--;
}

static void set_asleep(struct workers *all, bool asleep)
{
	HOLDING(&all->lock);
	all->asleep = asleep;
	if (!asleep)
		pthread_cond_signal(&all->busy);
}

static void await_resume(struct workers *all)
{
	HOLDING(&all->lock);
	while (all->paused)
		pthread_cond_wait(&all->resumed, &all->lock);
}

/* Serves a waiting request, or returns false. A listener that gets one gives up its role. */
static bool serve_one(struct worker *worker, bool listening)
{
	struct workers *all = worker->all;

	for (worker->steps++; all->paused; worker->steps++) {
		worker->steps++;
		await_resume(all);
	}
	int size = fuse_session_receive_buf(all->session, &worker->buffer);
	if (size > 0) {
		const struct fuse_in_header *header = worker->buffer.mem;

		all->taken++;
		if (listening)
			all->has_listener = false;
		remote_set_requester((pid_t)header->pid);
		preload_note_request(header->pid);
		prefetch_note_request(header->pid);
		fuse_session_process_buf(all->session, &worker->buffer);
	} else if (size != -EAGAIN && size != -EINTR) {
		kill(getpid(), SIGTERM);
		worker->steps++;
		for (;;)
			pause();
	}
	worker->steps++;
	return size > 0;
}

static void listen_for_one(struct worker *worker)
{
	struct workers *all = worker->all;
	struct pollfd device = { fuse_session_fd(all->session), POLLIN, 0 };
	int64_t end = all->cores > 1 ? g_get_monotonic_time() + SPIN_US : 0;

	while (!serve_one(worker, true)) {
		if (g_get_monotonic_time() < end)
			continue;
		set_asleep(all, true);
		poll(&device, 1, -1);
		set_asleep(all, false);
	}
}

static void *worker_thread(void *context)
{
	struct worker *worker = context;
	struct workers *all = worker->all;

	for (;;) {
		for (unsigned row = 1; serve_one(worker, false); row++)
			if (row % BACKLOG == 0)
				wake_for_backlog(all);
		if (atomic_exchange(&all->has_listener, true))
			sleep_until_woken(all);
		else
			listen_for_one(worker);
	}
	return NULL;
}

static bool has_waiting_request(const struct workers *all)
{
	return poll(&(struct pollfd){ fuse_session_fd(all->session), POLLIN, 0 }, 1, 0) > 0;
}

/* Wakes another worker whenever a request is waiting and none was read for WATCH_US. */
static void *watchdog_thread(void *context)
{
	struct workers *all = context;

	for (;;) {
		unsigned before = all->taken;

		g_usleep(WATCH_US);
		mutex_lock(&all->lock);
		if (all->taken == before && !all->paused && has_waiting_request(all))
			wake_worker(all);
		while (all->taken == before && all->asleep)
			pthread_cond_wait(&all->busy, &all->lock);
		mutex_unlock(&all->lock);
	}
	return NULL;
}

int workers_start(struct workers **out, struct fuse_session *session, struct ws_error *err)
{
	struct workers *all = g_new0(struct workers, 1);
	int device = fuse_session_fd(session);

	*out = all;
	all->session = session;
	all->cores = (int)g_get_num_processors();
	pthread_mutex_init(&all->lock, NULL);
	pthread_cond_init(&all->woken, NULL);
	pthread_cond_init(&all->resumed, NULL);
	pthread_cond_init(&all->busy, NULL);

	int rc = connection_init(session, &all->list[0].buffer, err);
	if (rc < 0)
		return rc;
	fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK);

	HOLDING(&all->lock);
	rc = wake_worker(all) ?: thread_start(NULL, watchdog_thread, all);
	return rc < 0 ? ws_fail(err, rc, "cannot start a thread") : 0;
}

void workers_drain(struct workers *all)
{
	for (int i = 0; i < WORKERS_MAX; i++) {
		unsigned steps = all->list[i].steps;

		while (steps % 2 && all->list[i].steps == steps)
			g_usleep(DRAIN_US);
	}
}

void workers_pause(struct workers *all)
{
	all->paused = true;
	workers_drain(all);
}

void workers_resume(struct workers *all)
{
	HOLDING(&all->lock);
	all->paused = false;
	pthread_cond_broadcast(&all->resumed);
}
