#include "policy/links.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

/* Lets a burst of changes gather, and keeps the first search out of a run's start. */
#define GATHER_MS 100

/* For when a change would raise no event. */
#define BLIND_MS 700

struct link_watch {
	link_searcher *search;
	int wake;

	/* The rest is the thread's own. */
	int events;
	GHashTable *dirs;   /* watch number to path */
	GHashTable *tried;  /* the directories that the latest search looked into */
	GHashTable *sought; /* what it looked for: "DIR/NAME", or "DIR/" for any name */
	bool is_blind;
};

static void add_watch(const char *dir, const char *name, void *context)
{
	struct link_watch *watch = context;

	g_hash_table_add(watch->sought, g_strconcat(dir, "/", name, NULL));
	if (!g_hash_table_add(watch->tried, g_strdup(dir)))
		return;

	scoped_fd fd = real_open(dir, O_PATH | O_DIRECTORY);

	if (fd < 0) {
		watch->is_blind |= !real_is_missing(fd) && fd != -EACCES;
		return;
	}

	int number = inotify_add_watch(watch->events, fd_path(fd).text, IN_CREATE | IN_MOVED_TO);

	/* A directory that the user cannot read, as /home may be, is not one that they change. */
	watch->is_blind |= number < 0 ? errno != EACCES : real_is_remote(fd);
	if (number >= 0)
		g_hash_table_insert(watch->dirs, GINT_TO_POINTER(number), g_strdup(dir));
}

static void search_and_watch(struct link_watch *watch)
{
	g_autoptr(GHashTable) earlier = watch->dirs;
	GHashTableIter each;
	void *number;

	if (watch->events < 0)
		watch->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watch->dirs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_remove_all(watch->tried);
	g_hash_table_remove_all(watch->sought);
	watch->is_blind = false;
	if (watch->search((struct lookout){ .watch = add_watch, .context = watch }) < 0)
		watch->is_blind = true;

	g_hash_table_iter_init(&each, earlier);
	while (g_hash_table_iter_next(&each, &number, NULL))
		if (!g_hash_table_contains(watch->dirs, number))
			inotify_rm_watch(watch->events, GPOINTER_TO_INT(number));
}

static bool was_sought(const struct link_watch *watch, const char *dir, const char *name)
{
	g_autofree char *key = g_strconcat(dir, "/", name, NULL);

	return g_hash_table_contains(watch->sought, key);
}

static bool may_bring_link(const struct link_watch *watch, const struct inotify_event *event)
{
	const char *dir = g_hash_table_lookup(watch->dirs, GINT_TO_POINTER(event->wd));

	if (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT))
		return true;
	if (!dir || !event->len ||
	    !(was_sought(watch, dir, event->name) || was_sought(watch, dir, "")))
		return false;

	g_autofree char *path = path_join(dir, event->name);

	return (event->mask & IN_ISDIR) || S_ISLNK(path_mode(path));
}

/* Returns whether any calls for a search. */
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
	watch->tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	watch->sought = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (;;) {
		struct pollfd waits[] = { { watch->wake, POLLIN, 0 },
					  { watch->events, POLLIN, 0 } };
		eventfd_t wakes;

		poll(waits, G_N_ELEMENTS(waits), watch->is_blind ? BLIND_MS : -1);
		g_usleep(GATHER_MS * G_TIME_SPAN_MILLISECOND);

		bool is_asked = eventfd_read(watch->wake, &wakes) == 0;

		if (take_events(watch) || is_asked || watch->is_blind)
			search_and_watch(watch);
	}
	return NULL;
}

int link_watch_start(struct link_watch **out, link_searcher *search, struct ws_error *err)
{
	struct link_watch *watch = g_new(struct link_watch, 1);

	*watch = (struct link_watch){ .search = search, .events = -1 };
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

void link_watch_renew(struct link_watch *watch)
{
	eventfd_write(watch->wake, 1);
}
