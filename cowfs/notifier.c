/*
 * Sends invalidations to the kernel. The kernel may block one until a request is answered, so a
 * thread of its own sends them, and holds no lock meanwhile.
 */

#include "daemon.h"

#include <linux/fuse.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

/* A reply that races with an invalidation can be cached after it, so each is repeated this late. */
#define REPEAT_US 150000

/* FUSE_EXPIRE_ONLY: the kernel revalidates the dentry at its next use, and does not unhash it. */
#define EXPIRE_ONLY 1

struct notification {
	uint64_t id;
	bool gently, outright;
	int64_t repeat_at; /* 0 until it has been sent */
	char name[];       /* empty for the node itself */
};

static struct {
	const struct served *served;
	int device;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added, sent;
	GQueue fresh, repeats;
	uint64_t count, done; /* how many were added to fresh, and how many of those were sent */
	bool is_running;
} notifier = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.added = PTHREAD_COND_INITIALIZER,
	.sent = PTHREAD_COND_INITIALIZER,
};

static bool is_same(const struct notification *a, const struct notification *b)
{
	return a && a->id == b->id && a->gently == b->gently && a->outright == b->outright &&
	       strcmp(a->name, b->name) == 0;
}

void notifier_add(const struct invalidation *invalidation, void *context)
{
	const struct served *served = context;
	size_t length = invalidation->name ? strlen(invalidation->name) : 0;
	struct notification *message = g_malloc0(sizeof(*message) + length + 1);

	message->id = id_of(served->overlay, invalidation->node);
	message->gently = invalidation->gently;
	message->outright = invalidation->outright;
	memcpy(message->name, invalidation->name ?: "", length);

	HOLDING(&notifier.lock);
	if (is_same(g_queue_peek_tail(&notifier.fresh), message)) {
		g_free(message);
	} else {
		g_queue_push_tail(&notifier.fresh, message);
		notifier.count++;
		pthread_cond_signal(&notifier.added);
	}
}

/* Errors are ignored: the write fails if the kernel has nothing to drop. */
static void write_invalidation(int device, int code, const void *body, size_t size,
			       const char *name)
{
	struct fuse_out_header header = { .error = code };
	struct iovec parts[] = { { &header, sizeof(header) },
				 { (void *)body, size },
				 { (void *)name, *name ? strlen(name) + 1 : 0 } };

	header.len = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
	(void)!writev(device, parts, G_N_ELEMENTS(parts));
}

static void send_message(const struct notification *message)
{
	const struct fuse_notify_inval_inode_out node = { .ino = message->id };
	/* Drop a moved directory's old name at once: while it is cached, renames give ESTALE. */
	bool outright = message->outright && !message->repeat_at;
	const struct {
		uint64_t dir;
		uint32_t length, flags;
	} name = { message->id, strlen(message->name), outright ? 0 : EXPIRE_ONLY };

	/* An older kernel drops the name outright, which breaks getcwd() and mounts below it. */
	bool is_safe = notifier.served->can_expire || !(message->gently || message->repeat_at);

	if (!*message->name)
		write_invalidation(notifier.device, FUSE_NOTIFY_INVAL_INODE, &node, sizeof(node),
				   "");
	else if (is_safe)
		write_invalidation(notifier.device, FUSE_NOTIFY_INVAL_ENTRY, &name, sizeof(name),
				   message->name);
}

/*
 * Gives this thread its own descriptor table, with only a clone of the FUSE device. A thread that
 * is blocked in an invalidation cannot be killed. If it shared the daemon's descriptors, they would
 * stay open, and nobody would learn that the daemon is dead.
 */
static void detach_descriptors(void)
{
	uint32_t shared = notifier.device;

	if (unshare(CLONE_FILES) < 0)
		return;
	int own = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	if (own < 0 || ioctl(own, FUSE_DEV_IOC_CLONE, &shared) < 0)
		own = notifier.device;
	notifier.device = dup2(own, STDIN_FILENO);
	thread_close_from(STDERR_FILENO + 1);
}

/* Waits for a new invalidation, or until the oldest repeat is due. */
static struct notification *await_message(void)
{
	assert(mutex_is_held(&notifier.lock));
	while (g_queue_is_empty(&notifier.fresh)) {
		const struct notification *next = g_queue_peek_head(&notifier.repeats);
		struct timespec due = time_to_timespec(next ? next->repeat_at * 1000 : 0);

		if (!next)
			pthread_cond_wait(&notifier.added, &notifier.lock);
		else if (pthread_cond_clockwait(&notifier.added, &notifier.lock, CLOCK_MONOTONIC,
						&due))
			return g_queue_pop_head(&notifier.repeats);
	}
	return g_queue_pop_head(&notifier.fresh);
}

static void *notifier_thread(G_GNUC_UNUSED void *context)
{
	mutex_lock(&notifier.lock);
	detach_descriptors();
	notifier.is_running = true;
	pthread_cond_broadcast(&notifier.sent);
	for (;;) {
		struct notification *message = await_message();

		mutex_unlock(&notifier.lock);
		send_message(message);
		mutex_lock(&notifier.lock);
		if (message->repeat_at) {
			g_free(message);
			continue;
		}
		message->repeat_at = g_get_monotonic_time() + REPEAT_US;
		g_queue_push_tail(&notifier.repeats, message);
		notifier.done++;
		pthread_cond_broadcast(&notifier.sent);
	}
	return NULL;
}

int notifier_start(const struct served *served, int device, struct ws_error *err)
{
	notifier.served = served;
	notifier.device = device;

	int rc = thread_start(NULL, notifier_thread, NULL);
	if (rc < 0)
		return ws_fail(err, rc, "cannot start a thread");
	HOLDING(&notifier.lock);
	while (!notifier.is_running)
		pthread_cond_wait(&notifier.sent, &notifier.lock);
	return 0;
}

void notifier_wait(void)
{
	HOLDING(&notifier.lock);
	for (uint64_t count = notifier.count; notifier.done < count;)
		pthread_cond_wait(&notifier.sent, &notifier.lock);
}
