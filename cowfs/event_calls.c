/*
 * A FUSE daemon cannot raise inotify events, but a call through its mount does. So one thread makes
 * such calls, and its requests are answered here without changing anything.
 *
 * The kernel removes only a name that it finds, and creates only one that it does not find. So this
 * thread's lookups may get an answer that is false. The kernel caches it for no time, and thus asks
 * again for any other program. A false answer unhashes the name's dentry, which would break
 * getcwd() and /proc/self/fd, so none is given for a node that a program may be using.
 */

#include "events.h"

#include "base/path.h"

#include <stdio.h>
#include <sys/sysmacros.h>

/* A stand-in directory in the mount's root, and a name in that. No watcher hears of either. */
#define SPARE ".cowfs-event"

/* The false answers for the call in progress. */
struct answers {
	const char *absent;  /* this name is missing, unless the kernel knows its node */
	const char *present; /* if this name is missing, it gets a stand-in */
	struct node_ref old; /* the node to use for that, or none */
	bool reuses_gone;    /* rather use the directory that had the name */
	bool is_unlinked;    /* it has no links, so its watches end with its dentry */
	uint32_t type;
};

static struct {
	const char *mountpoint;
	struct overlay *overlay;
	dev_t device;
	atomic_uint thread_id;
	atomic_uint present_hash; /* of answers.present, or 0 */

	pthread_mutex_t lock; /* guards the rest */
	struct answers answers;
	bool was_false; /* the latest answer, so the change that follows concerns no node of the
			   view */
} calls = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* What the thread is to raise. */
static struct {
	pthread_mutex_t lock; /* guards the rest; taken before calls.lock */
	pthread_cond_t changed;
	const struct view_change *change; /* NULL when it is done */
	uint32_t mask;
} job = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* Makes no request. */
static dev_t device_of(int dir, const char *path)
{
	struct statx st;

	return statx(dir, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st) < 0
		       ? 0
		       : makedev(st.stx_dev_major, st.stx_dev_minor);
}

/* The workers' side */

bool event_calls_is_caller(fuse_req_t req)
{
	unsigned thread_id = fuse_req_ctx(req)->pid;

	return thread_id && thread_id == calls.thread_id;
}

bool event_calls_forbid_negative(const char *name)
{
	unsigned hash = calls.present_hash;

	return hash && hash == (g_str_hash(name) | 1);
}

int event_calls_lookup(struct node *dir, const char *name, struct found *found)
{
	HOLDING(&calls.lock);
	const struct answers *answers = &calls.answers;
	struct peek peek;
	int rc = overlay_peek(calls.overlay, dir, name, &peek);

	*found = rc == 0 ? peek.found : (struct found){ .name_is_volatile = true };
	calls.was_false = false;
	if (rc == 0 && !peek.is_known && g_strcmp0(name, answers->absent) == 0) {
		overlay_forget(calls.overlay, found->node, 1);
		*found = (struct found){ .name_is_volatile = true };
		calls.was_false = true;
		return -ENOENT;
	}
	if (rc != -ENOENT || peek.found.hidden)
		return rc;
	if (peek.is_fixed) {
		overlay_stand_in(calls.overlay, dir, name, peek.gone, S_IFDIR, found);
		return 0;
	}
	if (g_strcmp0(name, answers->present) != 0)
		return rc;
	overlay_stand_in(calls.overlay, dir, name,
			 answers->reuses_gone && peek.gone.node ? peek.gone : answers->old,
			 answers->type, found);
	found->info.nlink = !answers->is_unlinked;
	calls.was_false = true;
	return 0;
}

int event_calls_getattr(struct node *node, struct found *found)
{
	int rc = overlay_getattr(calls.overlay, node, found);

	return rc == -ESTALE ? overlay_stand_in_attrs(calls.overlay, node, found) : rc;
}

int event_calls_remove_or_rename(void)
{
	HOLDING(&calls.lock);

	return calls.was_false ? 0 : -EPERM;
}

int event_calls_create(struct node *dir, const char *name, uint32_t mode, struct found *found)
{
	HOLDING(&calls.lock);

	if (!calls.was_false || !calls.answers.absent)
		return -EPERM;
	overlay_stand_in(calls.overlay, dir, name, (struct node_ref){ 0 }, mode & S_IFMT, found);
	return 0;
}

/* The calling side */

static void set_answers(struct answers answers)
{
	HOLDING(&calls.lock);

	calls.answers = answers;
	calls.was_false = false;
	calls.present_hash = answers.present ? g_str_hash(answers.present) | 1 : 0;
}

static void clear_answers(void)
{
	set_answers((struct answers){ 0 });
}

/* Takes fd over, and passes it on only if it is in the view. Elsewhere a call would be for real. */
static int if_in_view(int fd)
{
	if (fd < 0 || device_of(fd, "") == calls.device)
		return fd;
	close(fd);
	return -EXDEV;
}

static int open_path(const char *path)
{
	g_autofree char *in_view = g_strconcat(calls.mountpoint, path, NULL);

	return if_in_view(real_open(in_view, O_PATH | O_DIRECTORY));
}

/* Makes the kernel look up a name whatever it has cached. The call itself always fails. */
static void look_up_anew(int dir, const char *name)
{
	mknodat(dir, name, S_IFREG, 0);
}

static int open_stand_in(int dir, const char *name, struct node_ref old)
{
	set_answers((struct answers){
		.present = name, .old = old, .reuses_gone = true, .type = S_IFDIR });
	look_up_anew(dir, name);
	int fd = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	clear_answers();
	return if_in_view(fd);
}

/* Opens the directory that the name is in, even if that is gone: it may still be watched. */
static int open_parent(const struct view_change *change, bool may_be_gone)
{
	g_autofree char *parent = path_parent(change->path);
	int fd = open_path(parent);

	if (fd != -ENOENT || !may_be_gone)
		return fd;
	g_auto(GStrv) names = g_strsplit(parent + 1, "/", 0);

	fd = open_path("/");
	for (char **name = names; fd >= 0 && *name; name++) {
		scoped_fd above = fd;

		fd = open_stand_in(above, *name, name[1] ? (struct node_ref){ 0 } : change->dir);
	}
	return fd;
}

static int open_spare_dir(void)
{
	scoped_fd root = open_path("/");

	return root < 0 ? root : open_stand_in(root, SPARE, (struct node_ref){ 0 });
}

/* Setting both times raises IN_ATTRIB, and setting only mtime raises IN_MODIFY. */
static void touch(int dir, const char *name, bool with_atime)
{
	const struct timespec times[] = { { .tv_nsec = with_atime ? UTIME_NOW : UTIME_OMIT },
					  { .tv_nsec = UTIME_NOW } };

	utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW);
}

static void touch_dir(const char *path)
{
	scoped_fd dir = open_path(path);

	if (dir >= 0)
		touch(dir, ".", true);
}

static int raise_delete(int dir, const char *name, uint32_t type)
{
	int flags = S_ISDIR(type) ? AT_REMOVEDIR : 0;

	set_answers((struct answers){ .present = name, .type = type });
	int rc = unlinkat(dir, name, flags) < 0 ? -errno : 0;

	/* A program has looked for the name, so the kernel has cached that it is missing. */
	if (rc == -ENOENT) {
		look_up_anew(dir, name);
		rc = unlinkat(dir, name, flags) < 0 ? -errno : 0;
	}
	clear_answers();
	return rc;
}

static int raise_create(int dir, const char *name, uint32_t type)
{
	set_answers((struct answers){ .absent = name });
	int rc = (S_ISDIR(type) ? mkdirat(dir, name, 0) : mknodat(dir, name, type, 0)) < 0 ? -errno
											   : 0;

	clear_answers();
	return rc;
}

static int raise_moved_to(int dir, const char *name, uint32_t type)
{
	scoped_fd spare = open_spare_dir();

	if (spare < 0)
		return spare;
	set_answers((struct answers){ .absent = name, .present = SPARE, .type = type });
	int rc = renameat2(spare, SPARE, dir, name, RENAME_NOREPLACE) < 0 ? -errno : 0;

	clear_answers();
	return rc;
}

static void raise_on_file(int dir, const char *name, uint32_t mask)
{
	scoped_fd place = if_in_view(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	struct file_info info;

	if (place < 0)
		return;
	/* Not fd_path(): this thread has a descriptor table of its own. */
	g_autofree char *link = g_strdup_printf("/proc/thread-self/fd/%d", place);

	if (mask & IN_ATTRIB)
		touch(dir, name, true);
	if (mask & IN_MODIFY)
		touch(dir, name, false);
	/* The sandbox may have put a FIFO there, whose other end would notice an open. And a
	 * linker may have made the file executable since the events were chosen. */
	if ((mask & IN_CLOSE_WRITE) && real_stat_at(place, "", &info) == 0 && S_ISREG(info.mode) &&
	    !(info.mode & 0111)) {
		scoped_fd written = open(link, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

		(void)written;
	}
}

static void raise_on_name(const struct view_change *change, uint32_t mask)
{
	scoped_fd dir = open_parent(change, mask & IN_DELETE);
	const char *name = path_name(change->path);
	uint32_t type = mask & IN_ISDIR ? S_IFDIR : S_IFREG;
	int rc = 0;

	if (dir < 0)
		return;
	if (mask & IN_DELETE)
		rc = raise_delete(dir, name, type);
	else if (mask & IN_CREATE)
		rc = raise_create(dir, name, type);
	else if (mask & IN_MOVED_TO)
		rc = raise_moved_to(dir, name, type);

	/* A name that is in use, or in a read-only directory, gets the events that are possible. */
	if (rc == -EACCES && (mask & IN_DELETE))
		touch(dir, ".", true);
	else if (rc < 0 && !(mask & IN_DELETE))
		mask |= S_ISDIR(type) ? IN_ATTRIB : IN_MODIFY;
	if (mask & (IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE))
		raise_on_file(dir, name, mask);
}

/* A file may have a second name, so it is unlinked where that disturbs no other file. */
static void remove_old_file(const struct view_change *change)
{
	scoped_fd spare = open_spare_dir();

	set_answers((struct answers){ .present = SPARE, .old = change->old, .type = S_IFREG });
	if (spare >= 0)
		unlinkat(spare, SPARE, 0);
	clear_answers();
}

/* No rmdir: that would end the directory for good, also for a program in it if it comes back. */
static void remove_old_dir(const struct view_change *change)
{
	scoped_fd dir = open_parent(change, true);
	const char *name = path_name(change->path);

	if (dir < 0)
		return;
	set_answers((struct answers){
		.present = name, .old = change->old, .is_unlinked = true, .type = S_IFDIR });
	look_up_anew(dir, name);
	clear_answers();
	/* The true answer drops the dentry. */
	look_up_anew(dir, name);
}

static void make_calls(const struct view_change *change, uint32_t mask)
{
	if (change->is_rescan)
		touch_dir(change->path);
	else if (mask & ~IN_DELETE_SELF)
		raise_on_name(change, mask);
	if ((mask & IN_DELETE_SELF) && S_ISDIR(change->before.mode))
		remove_old_dir(change);
	else if (mask & IN_DELETE_SELF)
		remove_old_file(change);
}

/* It has none of the daemon's descriptors, so it must not call the overlay. */
static void *calls_thread(G_GNUC_UNUSED void *context)
{
	bool may_call = prefetch_drop_descriptors();

	calls.thread_id = gettid();
	mutex_lock(&job.lock);
	for (;;) {
		while (!job.change)
			pthread_cond_wait(&job.changed, &job.lock);
		if (may_call)
			make_calls(job.change, job.mask);
		job.change = NULL;
		pthread_cond_signal(&job.changed);
	}
	return NULL;
}

int event_calls_start(const char *mountpoint, struct overlay *overlay)
{
	calls.mountpoint = mountpoint;
	calls.overlay = overlay;
	calls.device = device_of(AT_FDCWD, mountpoint);
	return thread_start(NULL, calls_thread, NULL);
}

void event_calls_raise(const struct view_change *change, uint32_t mask)
{
	HOLDING(&job.lock);

	job.change = change;
	job.mask = mask;
	pthread_cond_signal(&job.changed);
	while (job.change)
		pthread_cond_wait(&job.changed, &job.lock);
}
