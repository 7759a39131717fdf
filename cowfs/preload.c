/*
 * Fills the kernel's caches with the project's tracked files before a program asks for them. One
 * thread reads through the daemon's own mount: first the directories, then the files' data.
 *
 * The thread runs only on an idle core, but not under SCHED_IDLE. It holds the kernel's locks on
 * directories and pages, and a program must not wait for those while the scheduler starves it.
 */

#include "daemon.h"

#include "base/path.h"
#include "git/git.h"

#include <dirent.h>

/* A run that is shorter than this does not even start git. */
#define DELAY_US (150 * G_TIME_SPAN_MILLISECOND)

/* A smaller project is read within milliseconds anyway. */
#define TRACKED_MIN 100

#define DURATION_US_MAX G_TIME_SPAN_MINUTE
#define NAMES_MAX 200000
#define BYTES_MAX ((int64_t)512 << 20)
#define MEMORY_SHARE 16 /* the machine's memory, divided by this, also bounds the data */
#define FILE_BYTES_MAX ((int64_t)16 << 20)
#define INDEX_BYTES_MAX ((int64_t)64 << 20)
#define DIRECTORY_BYTES_MAX ((int64_t)1 << 20)

/* One read, and so the longest that a program's request queues behind this thread. */
#define STEP_BYTES (128 * 1024)

/* The thread goes on only after this long without a request from anyone else. */
#define LULL_US 5000

/* It looks at the load about every millisecond. While the cores stay busy, its rests double. */
#define STEPS_PER_LOOK 32
#define REST_US_MIN 1000
#define REST_US_MAX 8000

static struct {
	const struct view_setup *setup;
	atomic_uint thread_id;
	_Atomic int64_t request_at; /* of the latest request from anyone else */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	atomic_uint serial; /* counts starts and stops, each of which ends the pass in progress */
	bool has_thread, is_due, is_in_pass;
	bool uses_mount; /* the thread may have a request in progress, or a file open */
} preloader = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* Whether the request that this worker serves is the preloader's. */
static _Thread_local bool is_caller;

/* One pass over the project. */
struct pass {
	unsigned serial, steps;
	int64_t deadline, rest;
	int64_t names_left, bytes_left;
	int loadavg;
	_Alignas(struct dirent64) char buffer[STEP_BYTES];
};

void preload_prepare(const struct view_setup *setup)
{
	preloader.setup = setup;
}

void preload_note_request(uint32_t thread_id)
{
	is_caller = thread_id && thread_id == preloader.thread_id;
	if (!is_caller)
		preloader.request_at = g_get_monotonic_time();
}

bool preload_is_caller(void)
{
	return is_caller;
}

static bool is_over(const struct pass *pass)
{
	return pass->serial != preloader.serial || g_get_monotonic_time() > pass->deadline;
}

/* Returns early if the pass is stopped. */
static void sleep_until(const struct pass *pass, int64_t time)
{
	const struct timespec due = time_to_timespec(time * 1000);
	HOLDING(&preloader.lock);

	while (pass->serial == preloader.serial &&
	       !pthread_cond_clockwait(&preloader.changed, &preloader.lock, CLOCK_MONOTONIC, &due))
		continue;
}

/* Whether a thread is waiting for a core. This thread and the worker that serves it count too. */
static bool cores_are_busy(const struct pass *pass)
{
	char text[128] = "";

	read_all_at(pass->loadavg, text, sizeof(text) - 1, 0);
	/* "0.10 0.20 0.30 RUNNABLE/THREADS PID" */
	text[strcspn(text, "/")] = '\0';
	const char *runnable = strrchr(text, ' ');

	return runnable && g_ascii_strtoll(runnable, NULL, 10) > MAX(g_get_num_processors(), 2);
}

/* Call before each step. Waits while others need the cores or the daemon. False ends the pass. */
static bool give_way(struct pass *pass)
{
	if (++pass->steps % STEPS_PER_LOOK == 0) {
		pass->rest =
			cores_are_busy(pass) ? CLAMP(2 * pass->rest, REST_US_MIN, REST_US_MAX) : 0;
		if (pass->rest)
			sleep_until(pass, g_get_monotonic_time() + pass->rest);
	}
	while (!is_over(pass) && g_get_monotonic_time() < preloader.request_at + LULL_US)
		sleep_until(pass, preloader.request_at + LULL_US);
	return !is_over(pass);
}

/* Opens a real path in the view, if it has that type and at most that size. */
static int open_in_view(const char *path, uint32_t type, int64_t size_max, struct file_info *info)
{
	g_autofree char *in_view = g_strconcat(preloader.setup->mountpoint, path, NULL);
	/* The sandbox may have put a FIFO there, whose other end would notice an open. */
	scoped_fd place = real_open(in_view, O_PATH);

	if (place < 0 || real_stat_at(place, "", info) < 0 || (info->mode & S_IFMT) != type ||
	    info->size > size_max)
		return -1;
	/* Not fd_path(): this thread has a descriptor table of its own. */
	g_autofree char *link = g_strdup_printf("/proc/thread-self/fd/%d", place);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* git and ripgrep look these up in each directory, and a listing creates no negative dentries. */
static const char *const probed_names[] = {
	".git", ".gitattributes", ".gitignore", ".ignore", ".rgignore", NULL,
};

/* Caches a directory's listing, the attributes of its entries, and lookups of probed_names. */
static void list_directory(struct pass *pass, const char *path)
{
	struct file_info info;
	scoped_fd dir = open_in_view(path, S_IFDIR, DIRECTORY_BYTES_MAX, &info);
	ssize_t size;

	if (dir < 0)
		return;
	while (pass->names_left > 0 && give_way(pass) &&
	       (size = getdents64(dir, pass->buffer, sizeof(pass->buffer))) > 0)
		for (ssize_t at = 0; at < size; pass->names_left--)
			at += ((const struct dirent64 *)(pass->buffer + at))->d_reclen;
	/* The listing has made the kernel drop the directory's own attributes. */
	real_stat_at(dir, "", &info);
	for (const char *const *name = probed_names; *name; name++, pass->names_left--)
		real_stat_at(dir, *name, &info);
}

/*
 * A program's own read makes the daemon keep the file open, so that the program can go on after the
 * user has replaced the file. Scripts and libraries need that, so they are not preloaded.
 */
static bool is_program(const char *path, const struct file_info *info)
{
	return (info->mode & 0111) || g_str_has_suffix(path, ".sh") ||
	       g_str_has_suffix(path, ".so");
}

static void read_file(struct pass *pass, const char *path)
{
	struct file_info info;
	scoped_fd fd = open_in_view(path, S_IFREG, MIN(FILE_BYTES_MAX, pass->bytes_left), &info);

	/* Without readahead, no request outlasts the read that made it. */
	if (fd < 0 || is_program(path, &info) || posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM) != 0)
		return;
	pass->bytes_left -= (info.size + getpagesize() - 1) / getpagesize() * getpagesize();
	for (int64_t at = 0; at < info.size && give_way(pass); at += STEP_BYTES)
		if (pread(fd, pass->buffer, MIN(STEP_BYTES, info.size - at), at) <= 0)
			break;
	/* The reads have made the kernel drop the file's attributes. */
	real_stat_at(fd, "", &info);
}

/* The real paths to load, in this order. */
struct paths {
	GPtrArray *dirs;      /* each after its parent */
	GPtrArray *git_files; /* what "git status" reads */
	GPtrArray *files;
};

/* Adds the directories between top and path that are not in seen, outermost first. */
static void add_parents(GPtrArray *dirs, GHashTable *seen, const char *top, const char *path)
{
	guint place = dirs->len;
	char *dir = path_parent(path);

	for (; path_within(dir, top) && !g_hash_table_contains(seen, dir); dir = path_parent(dir)) {
		g_hash_table_add(seen, dir);
		g_ptr_array_insert(dirs, (int)place, dir);
	}
	g_free(dir);
}

static void add_git_files(GPtrArray *files, const struct git_repo *repo)
{
	g_autofree char *packs = path_join(repo->common_dir, "objects/pack");
	g_autoptr(GPtrArray) names = NULL;

	g_ptr_array_add(files, path_join(repo->dir, "index"));
	g_ptr_array_add(files, path_join(repo->common_dir, "packed-refs"));
	real_list(packs, &names);
	for (guint i = 0; names && i < MIN(names->len, NAMES_MAX); i++)
		g_ptr_array_add(files, path_join(packs, names->pdata[i]));
}

/* Asks the user's git about the real repository. Returns false if there is nothing to load. */
static bool find_paths(const struct paths *paths)
{
	const char *project = preloader.setup->project;
	scoped(git_repo) repo = git_repo_find(project);
	scoped_fd top = real_open(project, O_PATH);
	g_autofree char *index = repo ? path_join(repo->dir, "index") : NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GBytes) output = NULL;
	struct file_info info;
	size_t size;

	/* The kernel may not keep the attributes of files on a network file system. */
	if (!repo || top < 0 || real_is_remote(top) || real_stat(index, &info) < 0 ||
	    info.size > INDEX_BYTES_MAX ||
	    git_run(repo, &(struct git_call){ .args = GIT_ARGS("ls-files", "-z") }, &output, NULL) <
		    0)
		return false;

	const char *names = g_bytes_get_data(output, &size);

	add_git_files(paths->git_files, repo);
	for (size_t at = 0; at < size && paths->files->len < NAMES_MAX;
	     at += strlen(names + at) + 1) {
		g_autofree char *path = path_join(repo->top, names + at);
		bool is_for_git = g_str_has_prefix(path_name(path), ".git");

		if (!path_within(path, project))
			continue;
		add_parents(paths->dirs, seen, project, path);
		g_ptr_array_add(is_for_git ? paths->git_files : paths->files,
				g_steal_pointer(&path));
	}
	return paths->files->len >= TRACKED_MIN;
}

static void set_uses_mount(bool uses_mount)
{
	HOLDING(&preloader.lock);

	preloader.uses_mount = uses_mount;
	pthread_cond_broadcast(&preloader.changed);
}

static void load_each(struct pass *pass, const GPtrArray *paths, const int64_t *left,
		      void (*load)(struct pass *pass, const char *path))
{
	for (guint i = 0; *left > 0 && i < paths->len && give_way(pass); i++)
		load(pass, paths->pdata[i]);
}

static void run_pass(unsigned serial)
{
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) git_files = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	scoped_fd loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct pass pass = {
		.serial = serial,
		.deadline = g_get_monotonic_time() + DURATION_US_MAX,
		.names_left = NAMES_MAX,
		.bytes_left = MIN(BYTES_MAX, memory / MEMORY_SHARE),
		.loadavg = loadavg,
	};

	sleep_until(&pass, g_get_monotonic_time() + DELAY_US);
	if (!give_way(&pass) || !find_paths(&(struct paths){ dirs, git_files, files }))
		return;
	set_uses_mount(true);
	load_each(&pass, dirs, &pass.names_left, list_directory);
	load_each(&pass, git_files, &pass.bytes_left, read_file);
	load_each(&pass, files, &pass.bytes_left, read_file);
	set_uses_mount(false);
}

static unsigned await_start(void)
{
	HOLDING(&preloader.lock);

	preloader.is_in_pass = false;
	while (!preloader.is_due)
		pthread_cond_wait(&preloader.changed, &preloader.lock);
	preloader.is_due = false;
	preloader.is_in_pass = true;
	return preloader.serial;
}

static void *preload_thread(G_GNUC_UNUSED void *context)
{
	if (!prefetch_drop_descriptors())
		return NULL;
	preloader.thread_id = gettid();
	for (;;)
		run_pass(await_start());
}

static void end_pass(bool start_another)
{
	assert(mutex_is_held(&preloader.lock));
	preloader.serial++;
	preloader.is_due = start_another;
	pthread_cond_broadcast(&preloader.changed);
}

void preload_start(void)
{
	HOLDING(&preloader.lock);

	end_pass(true);
	preloader.has_thread =
		preloader.has_thread || thread_start(NULL, preload_thread, NULL) == 0;
}

bool preload_stop(void)
{
	HOLDING(&preloader.lock);
	bool was_unfinished = preloader.is_due || preloader.is_in_pass;

	end_pass(false);
	while (preloader.uses_mount)
		pthread_cond_wait(&preloader.changed, &preloader.lock);
	return was_unfinished;
}
