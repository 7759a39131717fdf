#include "base/remote.h"

#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/spawn.h"
#include "base/thread.h"

#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

#define MOUNT_TABLE "/proc/self/mountinfo"
#define PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define RECHECK_US (100 * G_TIME_SPAN_MILLISECOND)

/* Fewer than the daemon has workers, so that some are left for other programs. */
#define WAITING_MAX 24

#define LUSTRE_MAGIC 0x0BD00BD0

/* The network file systems, as the mount table and statfs() name them. */
static const struct {
	const char *name;
	uint32_t magic;
} types[] = {
	{ "nfs", NFS_SUPER_MAGIC },   { "nfs4", NFS_SUPER_MAGIC },  { "smbfs", SMB_SUPER_MAGIC },
	{ "cifs", CIFS_SUPER_MAGIC }, { "smb3", SMB2_SUPER_MAGIC }, { "9p", V9FS_MAGIC },
	{ "ceph", CEPH_SUPER_MAGIC }, { "afs", AFS_SUPER_MAGIC },   { "afs", AFS_FS_MAGIC },
	{ "lustre", LUSTRE_MAGIC },   { "fuse", FUSE_SUPER_MAGIC },
};

struct remote_mount {
	char *path;
	bool is_guarded, is_fuse;
	unsigned stuck; /* calls that were given up */
};

static struct {
	char **needed;
	atomic_bool has_mounts;
	atomic_uint stuck;

	pthread_mutex_t lock; /* guards the rest, and the mounts and jobs */
	GPtrArray *mounts;    /* in the order of mounting */
	GHashTable *known;    /* every mount so far, by its line in the table */
	unsigned waiting;     /* callers in remote_run() */
	unsigned hurries;
	int64_t hurried_since;
} remote = { .lock = PTHREAD_MUTEX_INITIALIZER };

static _Thread_local pid_t requester;

bool remote_is_magic(uint32_t magic)
{
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (types[i].magic == magic)
			return true;
	return false;
}

static bool needs_guard(const char *type, const char *path)
{
	/* An automounter may have to ask a server. */
	bool may_hang = strcmp(type, "autofs") == 0;

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		may_hang |= strcmp(types[i].name, type) == 0;
	if (!may_hang)
		return false;
	for (char **needed = remote.needed; *needed; needed++)
		if (path_within(*needed, path))
			return false;
	return true;
}

static struct remote_mount *find_guarded(const char *path)
{
	for (guint i = remote.mounts->len; i-- > 0;) {
		struct remote_mount *mount = remote.mounts->pdata[i];

		if (path_within(path, mount->path))
			return mount->is_guarded ? mount : NULL;
	}
	return NULL;
}

/* A line has the mount point as its fifth word, and TYPE[.SUBTYPE] after a lone dash. */
static void add_mount(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 6);
	const char *dash = strstr(line, " - ");

	if (!dash || g_strv_length(words) < 6)
		return;
	g_autofree char *type = g_strndup(dash + 3, strcspn(dash + 3, ". "));
	g_autofree char *path = g_strcompress(words[4]);
	bool is_guarded = needs_guard(type, path);

	/* Another mount matters only where it covers a guarded one, as an automounted disk does. */
	if (!is_guarded && !find_guarded(path))
		return;
	struct remote_mount *mount = g_hash_table_lookup(remote.known, line);

	if (!mount) {
		mount = g_new0(struct remote_mount, 1);
		mount->path = g_steal_pointer(&path);
		mount->is_guarded = is_guarded;
		mount->is_fuse = strcmp(type, "fuse") == 0;
		g_hash_table_insert(remote.known, g_strdup(line), mount);
	}
	g_ptr_array_add(remote.mounts, mount);
}

static void read_mounts(void)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(MOUNT_TABLE, &text, NULL, NULL))
		return;
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	HOLDING(&remote.lock);

	g_ptr_array_set_size(remote.mounts, 0);
	for (char **line = lines; *line; line++)
		add_mount(*line);
	remote.has_mounts = remote.mounts->len > 0;
}

static void *follow_mounts(void *table)
{
	struct pollfd changed = { GPOINTER_TO_INT(table), POLLPRI, 0 };

	while (TEMP_FAILURE_RETRY(poll(&changed, 1, -1)) > 0 && (changed.revents & POLLPRI))
		read_mounts();
	return NULL;
}

int remote_guard(const char *const *needed)
{
	int table = open(MOUNT_TABLE, O_RDONLY | O_CLOEXEC);

	if (table < 0)
		return -errno;
	remote.needed = g_strdupv((char **)needed);
	remote.mounts = g_ptr_array_new();
	remote.known = g_hash_table_new(g_str_hash, g_str_equal);
	read_mounts();
	return spawn_apart() ?: thread_start(NULL, follow_mounts, GINT_TO_POINTER(table));
}

struct remote_mount *remote_mount_of(const char *path)
{
	if (!remote.has_mounts)
		return NULL;
	HOLDING(&remote.lock);

	return find_guarded(path);
}

bool remote_close_may_hang(const struct remote_mount *mount)
{
	return mount->is_fuse;
}

bool remote_is_mount_point(const struct remote_mount *mount, const char *path)
{
	return strcmp(mount->path, path) == 0;
}

bool remote_is_stuck(void)
{
	return remote.stuck > 0;
}

void remote_set_requester(pid_t thread)
{
	requester = thread;
}

void remote_begin_hurry(void)
{
	HOLDING(&remote.lock);

	if (remote.hurries++ == 0)
		remote.hurried_since = g_get_monotonic_time();
}

void remote_end_hurry(void)
{
	HOLDING(&remote.lock);

	remote.hurries--;
}

/* Whether the calling thread serves another program, and that has not been told to end. */
static bool requester_waits(void)
{
	if (!requester || tgkill(getpid(), requester, 0) == 0)
		return false;
	return !process_is_ending(requester);
}

/* The caller frees a job that is done in time, and the job's thread any other. */
struct remote_job {
	struct remote_mount *mount;
	int (*work)(struct remote_call *call);
	struct remote_call call;
	char *path;
	int rc;
	bool is_done, is_given_up;
	pthread_cond_t done;
};

static void job_free(struct remote_job *job)
{
	pthread_cond_destroy(&job->done);
	g_free(job->path);
	g_free(job);
}

/* Returns whether the caller still waits. */
static bool job_finish(struct remote_job *job)
{
	HOLDING(&remote.lock);

	job->is_done = true;
	job->mount->stuck -= job->is_given_up;
	remote.stuck -= job->is_given_up;
	pthread_cond_signal(&job->done);
	return !job->is_given_up;
}

static void *job_thread(void *context)
{
	struct remote_job *job = context;

	job->rc = job->work(&job->call);
	if (job_finish(job))
		return NULL;
	if (job->call.returns_fd && job->rc >= 0)
		close(job->rc);
	g_clear_pointer(&job->call.names, g_ptr_array_unref);
	g_free(job->call.bytes);
	job_free(job);
	return NULL;
}

/* Returns false if the job is to be given up. */
static bool job_await(struct remote_job *job, bool may_block)
{
	int64_t due = g_get_monotonic_time() + PATIENCE_US;

	while (!job->is_done) {
		int64_t now = g_get_monotonic_time();
		bool is_hurried = remote.hurries && now - remote.hurried_since >= PATIENCE_US;

		if (now >= due && (!may_block || is_hurried || !requester_waits()))
			return false;
		struct timespec next = time_to_timespec(MAX(due, now + RECHECK_US) * 1000);

		pthread_cond_clockwait(&job->done, &remote.lock, CLOCK_MONOTONIC, &next);
	}
	return true;
}

int remote_run(struct remote_mount *mount, int (*work)(struct remote_call *call),
	       struct remote_call *call)
{
	const char *path = call->path;
	/* While the kernel looks up a mount point, it keeps the directory above that locked. */
	bool locks_parent = path && !call->is_listing && remote_is_mount_point(mount, path);
	bool may_block = !locks_parent && !mutex_any_is_held();
	HOLDING(&remote.lock);

	may_block &= remote.waiting < WAITING_MAX && mount->stuck < WAITING_MAX;
	if (mount->stuck && !(may_block && requester_waits()))
		return -EHOSTDOWN;
	struct remote_job *job = g_new(struct remote_job, 1);

	*job = (struct remote_job){ mount, work, *call, g_strdup(path),
				    .done = PTHREAD_COND_INITIALIZER };
	job->call.path = job->path;
	int rc = thread_start(NULL, job_thread, job);

	remote.waiting++;
	bool is_late = rc == 0 && !job_await(job, may_block);
	remote.waiting--;
	if (is_late) {
		job->is_given_up = true;
		mount->stuck++;
		remote.stuck++;
		return -EHOSTDOWN;
	}
	*call = job->call;
	call->path = path;
	rc = rc ?: job->rc;
	job_free(job);
	return rc;
}

static int read_work(struct remote_call *call)
{
	call->bytes = g_malloc(call->size);
	return (int)read_all_at(call->source, call->bytes, call->size, call->offset);
}

ssize_t remote_read(struct remote_mount *mount, int fd, char **bytes, size_t size, int64_t offset)
{
	struct remote_call call = { .source = fd, .size = size, .offset = offset };
	int count = mount ? remote_run(mount, read_work, &call) : read_work(&call);

	*bytes = call.bytes;
	return count;
}

static void *close_thread(void *fd)
{
	close(GPOINTER_TO_INT(fd));
	return NULL;
}

/* FUSE makes close() wait for the server. */
void remote_close(struct remote_mount *mount, int fd)
{
	if (!mount || thread_start(NULL, close_thread, GINT_TO_POINTER(fd)) < 0)
		close(fd);
}
