/* Watches the directories that rules pass through, and rescans when a symlink may have appeared. */

#include "policy/links.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/thread.h"
#include "base/watch_quota.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

/* The delay before a scan. It batches events, and keeps the first scan out of a run's start-up. */
#define BATCH_MS 100

/* The polling interval for when inotify cannot report every change. */
#define POLL_MS 700

struct link_watch {
	link_scan_fn *scan;
	int wake; /* an eventfd that requests a scan */

	/* Only the thread uses the rest. */
	int events;            /* inotify */
	GHashTable *dirs;      /* watch descriptor to path */
	GHashTable *earlier;   /* during a scan: those of the scan before that it has not met yet */
	GHashTable *visited;   /* the directories that the latest scan looked into */
	GHashTable *looked_up; /* what that scan looked up: "DIR/NAME", or "DIR/" for any name */
	bool must_poll;
};

static void add_watch(const char *dir, const char *name, void *context)
{
	struct link_watch *watch = context;

	g_hash_table_add(watch->looked_up, g_strconcat(dir, "/", name, NULL));
	if (!g_hash_table_add(watch->visited, g_strdup(dir)))
		return;

	scoped_fd fd = real_open(dir, O_PATH | O_DIRECTORY);

	if (fd < 0) {
		watch->must_poll |= !real_is_missing(fd) && fd != -EACCES;
		return;
	}

	int number = inotify_add_watch(watch->events, fd_path(fd).text, IN_CREATE | IN_MOVED_TO);

	/* The user does not change a directory that they cannot read, as /home may be. */
	watch->must_poll |= number < 0 ? errno != EACCES : real_is_remote(fd);
	if (number < 0)
		return;
	/* Only the number tells whether the watch is new. */
	if (g_hash_table_remove(watch->earlier, GINT_TO_POINTER(number)) ||
	    g_hash_table_contains(watch->dirs, GINT_TO_POINTER(number)) || watch_quota_take()) {
		g_hash_table_insert(watch->dirs, GINT_TO_POINTER(number), g_strdup(dir));
	} else {
		inotify_rm_watch(watch->events, number);
		watch->must_poll = true;
	}
}

/* Scans, watches each directory that the scan visits, and drops the other watches. */
static void scan_and_watch(struct link_watch *watch)
{
	GHashTableIter each;
	void *number;

	if (watch->events < 0)
		watch->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watch->earlier = watch->dirs;
	watch->dirs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_remove_all(watch->visited);
	g_hash_table_remove_all(watch->looked_up);
	watch->must_poll = false;
	if (watch->scan((struct link_scan_options){ .watch = add_watch, .context = watch }) < 0)
		watch->must_poll = true;

	g_hash_table_iter_init(&each, watch->earlier);
	while (g_hash_table_iter_next(&each, &number, NULL)) {
		inotify_rm_watch(watch->events, GPOINTER_TO_INT(number));
		watch_quota_give_back();
	}
	g_clear_pointer(&watch->earlier, g_hash_table_unref);
}

static bool was_looked_up(const struct link_watch *watch, const char *dir, const char *name)
{
	g_autofree char *key = g_strconcat(dir, "/", name, NULL);

	return g_hash_table_contains(watch->looked_up, key);
}

static bool may_bring_link(const struct link_watch *watch, const struct inotify_event *event)
{
	const char *dir = g_hash_table_lookup(watch->dirs, GINT_TO_POINTER(event->wd));

	if (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT))
		return true;
	if (!dir || !event->len ||
	    !(was_looked_up(watch, dir, event->name) || was_looked_up(watch, dir, "")))
		return false;

	g_autofree char *path = path_join(dir, event->name);

	return (event->mask & IN_ISDIR) || S_ISLNK(path_mode(path));
}

/* Reads queued events until one calls for a scan. Returns whether one did. */
static bool take_events(const struct link_watch *watch)
{
	_Alignas(struct inotify_event) char buffer[65536];
	ssize_t size;

	while ((size = read(watch->events, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(buffer + at);

			if (may_bring_link(watch, event))
				return true;
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
	return false;
}

static void *keep_watching(void *context)
{
	struct link_watch *watch = context;

	watch->dirs = g_hash_table_new(NULL, NULL);
	watch->visited = owning_table(NULL);
	watch->looked_up = owning_table(NULL);
	for (;;) {
		struct pollfd waits[] = { { watch->wake, POLLIN, 0 },
					  { watch->events, POLLIN, 0 } };
		eventfd_t wakes;

		poll(waits, G_N_ELEMENTS(waits), watch->must_poll ? POLL_MS : -1);
		g_usleep(BATCH_MS * G_TIME_SPAN_MILLISECOND);

		bool is_asked = eventfd_read(watch->wake, &wakes) == 0;

		if (take_events(watch) || is_asked || watch->must_poll)
			scan_and_watch(watch);
	}
	return NULL;
}

int link_watch_start(struct link_watch **out, link_scan_fn *scan, struct ws_error *err)
{
	struct link_watch *watch = g_new(struct link_watch, 1);

	*watch = (struct link_watch){ .scan = scan, .events = -1 };
	watch->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	int rc = watch->wake < 0 ? -errno : thread_start(NULL, keep_watching, watch);

	if (rc == 0) {
		*out = watch;
		return 0;
	}
	close_fd(&watch->wake);
	g_free(watch);
	return ws_fail(err, rc, "cannot watch for links to secrets");
}

void link_watch_rescan(struct link_watch *watch)
{
	eventfd_write(watch->wake, 1);
}
