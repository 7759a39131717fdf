/*
 * Keeps the kernel's caches valid. A thread watches real directories with inotify, and turns
 * outside edits into invalidations, which the observer passes to the kernel.
 */

#include "internal.h"

#include "base/watch_quota.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
#define SELF_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF)
#define EVENTS (NAME_EVENTS | SELF_EVENTS | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)

/* The pause between reads of events, so that a burst of outside writes causes few invalidations. */
#define GATHER_MS 20

/* How often the origins of redirected directories are polled, since their parents are unwatched. */
#define REDIRECT_POLL_MS 400

struct watcher {
	int fd, wake;
	atomic_bool stopping;
	pthread_t thread;
	pthread_mutex_t lock;   /* held to read and handle events; taken before overlay->lock */
	int64_t since;          /* the events to read are of changes after this; under lock */
	GHashTable *dirs;       /* by watch descriptor; under overlay->lock */
	GHashTable *redirected; /* the set of redirected directories; under overlay->lock */
};

bool dir_is_cacheable(const struct node *dir)
{
	return !dir->dir->origin || dir->dir->watch > 0;
}

static void watch_end(struct node *dir)
{
	struct watcher *watcher = dir->overlay->watcher;

	if (watcher && dir->dir->watch > 0) {
		g_hash_table_remove(watcher->dirs, GINT_TO_POINTER(dir->dir->watch));
		inotify_rm_watch(watcher->fd, dir->dir->watch);
		watch_quota_give_back();
	}
	dir->dir->watch = WATCH_UNTRIED;
}

static void send_invalidation(const struct overlay *overlay, struct invalidation invalidation)
{
	if (overlay->observer.invalidation)
		overlay->observer.invalidation(&invalidation, overlay->observer.context);
}

void invalidate_node(struct node *node)
{
	node->cached = false;
	if (node->dir)
		node->dir->is_listed = false;
	send_invalidation(node->overlay, (struct invalidation){ .node = node });
}

/* Whether the dentry may be a mount point or a working directory, which must not be unhashed. */
static bool may_be_mount_point(const struct dentry *dentry)
{
	if (!dentry || !dentry->node)
		return false;
	if (dentry->node->dir)
		return true;

	g_autofree char *path = dentry_real_path(dentry);
	return path && policy_is_shared(dentry->dir->overlay->rules.policy, path);
}

void invalidate_name(const struct node *dir, const char *name)
{
	bool gently = may_be_mount_point(dentry_find(dir, name));

	send_invalidation(dir->overlay,
			  (struct invalidation){ .node = dir, .name = name, .gently = gently });
}

void invalidate_move(const struct node *dir, const char *name)
{
	send_invalidation(dir->overlay,
			  (struct invalidation){ .node = dir, .name = name, .outright = true });
}

void invalidate_deleted(const struct node *dir, const char *name)
{
	bool gently = may_be_mount_point(dentry_find(dir, name));

	send_invalidation(dir->overlay, (struct invalidation){ .node = dir,
							       .name = name,
							       .gently = gently,
							       .outright = !gently });
}

/* Invalidates dir and its dentries. Adds its subdirectories to below, held, unless that is NULL. */
static void invalidate_dentries(struct node *dir, GPtrArray *below)
{
	g_autoptr(GPtrArray) dentries = dir_dentries(dir);

	invalidate_node(dir);
	for (guint i = 0; i < dentries->len; i++) {
		const struct dentry *dentry = dentries->pdata[i];

		invalidate_name(dir, dentry->name);
		if (dentry->node && dentry->node->dir && below)
			g_ptr_array_add(below, node_hold(dentry->node));
		else if (dentry->node && node_reads_lower(dentry->node))
			invalidate_node(dentry->node);
	}
}

/* Relocks. Invalidates each real name that the kernel may have cached as a negative dentry. */
static void invalidate_real_names(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);
	g_autoptr(GPtrArray) names = NULL;

	if (!origin)
		return;
	UNLOCKED(dir->overlay, real_list(origin, &names));
	for (guint i = 0; names && i < names->len; i++)
		if (!dentry_find(dir, names->pdata[i]))
			invalidate_name(dir, names->pdata[i]);
}

void invalidate_all(struct node *top, bool deep)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, node_hold(top));
	while (pending->len > 0) {
		scoped(node) dir = g_ptr_array_remove_index(pending, pending->len - 1);

		/* The watch may be on a directory that is no longer at this path. */
		if (deep)
			watch_end(dir);
		invalidate_dentries(dir, deep ? pending : NULL);
		watch_dir(dir);
		invalidate_real_names(dir);
	}
}

void watch_forget(struct node *dir)
{
	watch_end(dir);
	if (dir->overlay->watcher)
		g_hash_table_remove(dir->overlay->watcher->redirected, dir);
}

void watch_if_redirected(struct node *dir)
{
	struct watcher *watcher = dir->overlay->watcher;

	if (!watcher || !dir->row || !dir->dentries)
		return;
	g_autofree char *path = dentry_real_path(dir->dentries);
	if (g_strcmp0(path, dir->dir->origin) != 0 && g_hash_table_add(watcher->redirected, dir) &&
	    g_hash_table_size(watcher->redirected) == 1)
		eventfd_write(watcher->wake, 1);
}

/* A number that differs for another directory at the same path, or 0 if fd is an error. */
static uint64_t identity_of(int fd)
{
	struct file_info info;

	return fd < 0 || real_stat_at(fd, "", &info) < 0 ? 0 : info.ino ^ (uint64_t)info.btime;
}

/* Returns a watch descriptor, WATCH_UNTRIED if path cannot be opened, or WATCH_IMPOSSIBLE. */
static int add_watch(const struct watcher *watcher, const char *path, uint64_t *origin_id)
{
	scoped_fd fd = real_open(path, O_PATH | O_DIRECTORY);

	*origin_id = identity_of(fd);
	if (fd < 0)
		return WATCH_UNTRIED;
	if (real_is_remote(fd))
		return WATCH_IMPOSSIBLE;
	return inotify_add_watch(watcher->fd, fd_path(fd).text, EVENTS | IN_EXCL_UNLINK);
}

bool watch_dir(struct node *dir)
{
	struct watcher *watcher = dir->overlay->watcher;

	if (dir->dir->watch != WATCH_UNTRIED || !dir->dir->origin || !watcher)
		return false;
	/* The next lookup tries again, since another daemon may have given watches back. */
	if (!watch_quota_take())
		return false;

	g_autofree char *origin = g_strdup(dir->dir->origin);
	uint64_t origin_id;

	int watch = UNLOCKED(dir->overlay, add_watch(watcher, origin, &origin_id));
	/* inotify has one watch for each real directory, even if that shows at two paths. */
	struct node *other = g_hash_table_lookup(watcher->dirs, GINT_TO_POINTER(watch));
	bool is_outdated = dir->dir->watch != WATCH_UNTRIED || !dir->dir->origin;

	if (watch <= 0 || other || is_outdated)
		watch_quota_give_back();
	if (is_outdated)
		return true;
	if (!g_hash_table_contains(watcher->redirected, dir))
		dir->dir->origin_id = origin_id;
	watch_if_redirected(dir);

	dir->dir->watch = watch;
	if (watch > 0)
		g_hash_table_insert(watcher->dirs, GINT_TO_POINTER(watch), dir);
	if (other) {
		other->dir->watch = WATCH_IMPOSSIBLE;
		invalidate_all(other, false);
	}
	return watch > 0;
}

/* Relocks. For a tree whose real files may have changed after since, without an event for each. */
static void handle_tree(struct node *top, int64_t since)
{
	report_tree(top, since);
	invalidate_all(top, true);
}

/* Relocks. Invalidates what an event about one name in dir makes stale. */
static void handle_name(struct node *dir, const struct inotify_event *event)
{
	const struct dentry *dentry = dentry_find(dir, event->name);
	struct node *node = dentry ? dentry->node : NULL;
	bool renamed = event->mask & NAME_EVENTS;

	report_outside(dir, event->name, event->mask, dir->overlay->watcher->since);
	if (renamed) {
		invalidate_node(dir);
		pin_note_outside(dir);
	}
	if (dentry && dentry->is_entry && !(node && node_reads_lower(node)))
		return;
	/* The rules also look at a file's data, so a write may hide the name or reveal it. */
	if (!(event->mask & IN_ISDIR) || renamed)
		invalidate_name(dir, event->name);
	if (!node) {
		if (event->mask & IN_CLOSE_WRITE)
			invalidate_node(dir);
		return;
	}
	/* A program may still have it open or mapped. */
	if (event->mask & (IN_DELETE | IN_MOVE))
		file_keep_open(node);
	invalidate_node(node);
	if (node->dir && renamed)
		handle_tree(node, 0);
	else if (!node->dir && (event->mask & IN_MODIFY) && !is_object_dir(dir))
		file_replace(node, -1);
}

static void handle_event(struct overlay *overlay, const struct inotify_event *event)
{
	LOCKED(overlay);
	struct node *watched =
		g_hash_table_lookup(overlay->watcher->dirs, GINT_TO_POINTER(event->wd));
	scoped(node) dir = watched ? node_hold(watched) : NULL;

	assert(mutex_is_held(&overlay->watcher->lock));
	if (event->mask & IN_Q_OVERFLOW)
		handle_tree(overlay->root, overlay->watcher->since);
	else if (dir && event->len)
		handle_name(dir, event);
	else if (dir && (event->mask & (SELF_EVENTS | IN_IGNORED | IN_UNMOUNT)))
		invalidate_all(dir, true);
	else if (dir)
		invalidate_node(dir);
}

/* Takes the locks, and handles the events that are queued. */
static void handle_events(struct overlay *overlay)
{
	_Alignas(struct inotify_event) char buffer[65536];
	int queued = 0;
	HOLDING(&overlay->watcher->lock);
	/* Some file systems round their times down. */
	int64_t since = time_now() - 2 * NS_PER_SECOND;

	/* Later events are left, or a busy directory would keep a command waiting. */
	ioctl(overlay->watcher->fd, FIONREAD, &queued);
	for (ssize_t size; queued > 0; queued -= (int)size) {
		size = read(overlay->watcher->fd, buffer, sizeof(buffer));
		if (size <= 0)
			break;
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(buffer + at);

			handle_event(overlay, event);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
	overlay->watcher->since = since;
}

/* Relocks. Invalidates a redirected directory if its origin was removed or replaced. */
static void check_origin(struct node *dir)
{
	scoped_fd fd = dir_open_origin(dir);
	uint64_t origin_id = UNLOCKED(dir->overlay, identity_of(fd));

	if (origin_id == dir->dir->origin_id)
		return;
	dir->dir->origin_id = origin_id;
	handle_tree(dir, 0);
}

/* Takes the lock, and polls all redirected directories. Returns whether there are any. */
static bool check_redirected(struct overlay *overlay)
{
	LOCKED(overlay);
	g_autoptr(GList) dirs = g_hash_table_get_keys(overlay->watcher->redirected);

	for (const GList *dir = dirs; dir; dir = dir->next)
		node_hold(dir->data);
	for (const GList *dir = dirs; dir; dir = dir->next) {
		check_origin(dir->data);
		node_release(dir->data);
	}
	return g_hash_table_size(overlay->watcher->redirected) > 0;
}

static void *watcher_thread(void *context)
{
	struct overlay *overlay = context;
	struct watcher *watcher = overlay->watcher;
	struct pollfd waits[] = { { watcher->wake, POLLIN, 0 }, { watcher->fd, POLLIN, 0 } };
	bool has_redirects = false;

	for (int64_t due = 0;; poll(waits, 1, GATHER_MS)) {
		eventfd_t wakes;

		poll(waits, 2, has_redirects ? REDIRECT_POLL_MS : -1);
		if (eventfd_read(watcher->wake, &wakes) == 0)
			has_redirects = true;
		if (watcher->stopping)
			break;
		handle_events(overlay);
		if (has_redirects && g_get_monotonic_time() >= due) {
			due = g_get_monotonic_time() + REDIRECT_POLL_MS * G_TIME_SPAN_MILLISECOND;
			has_redirects = check_redirected(overlay);
		}
	}
	return NULL;
}

void overlay_catch_up(struct overlay *overlay)
{
	if (!overlay->watcher)
		return;
	handle_events(overlay);
	check_redirected(overlay);
}

static void watcher_free(struct watcher *watcher)
{
	for (guint i = g_hash_table_size(watcher->dirs); i > 0; i--)
		watch_quota_give_back();
	close_fd(&watcher->fd);
	close_fd(&watcher->wake);
	g_hash_table_unref(watcher->redirected);
	g_hash_table_unref(watcher->dirs);
	g_free(watcher);
}

/* If this fails, nothing real is cacheable, which is slower but still correct. */
void watcher_start(struct overlay *overlay)
{
	struct watcher *watcher = g_new0(struct watcher, 1);

	watcher->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watcher->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	watcher->redirected = g_hash_table_new(NULL, NULL);
	watcher->since = time_now();
	watcher->dirs = g_hash_table_new(NULL, NULL);
	pthread_mutex_init(&watcher->lock, NULL);
	overlay->watcher = watcher;
	if (watcher->fd < 0 || watcher->wake < 0 ||
	    pthread_create(&watcher->thread, NULL, watcher_thread, overlay) != 0)
		g_clear_pointer(&overlay->watcher, watcher_free);
}

void watcher_stop(struct overlay *overlay)
{
	if (!overlay->watcher)
		return;
	overlay->watcher->stopping = true;
	eventfd_write(overlay->watcher->wake, 1);
	pthread_join(overlay->watcher->thread, NULL);
	g_clear_pointer(&overlay->watcher, watcher_free);
}
