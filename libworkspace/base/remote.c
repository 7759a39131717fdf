#include "base/remote.h"

#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/thread.h"

#include <poll.h>
#include <stdatomic.h>

#define MOUNT_TABLE "/proc/self/mountinfo"
#define PATIENCE_US (3 * G_TIME_SPAN_SECOND)

struct remote_mount {
	char *path;
	unsigned stuck; /* calls that were given up */
};

static struct {
	char **needed;
	atomic_bool has_mounts;
	atomic_uint stuck;

	pthread_mutex_t lock; /* guards the rest, and the mounts and jobs */
	GPtrArray *mounts;    /* in the order of mounting */
	GHashTable *known;    /* every mount so far, by its line in the table */
} remote = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool needs_guard(const char *type, const char *path)
{
	static const char *const types[] = { "nfs", "nfs4",   "cifs",   "smb3", "9p", "ceph",
					     "afs", "lustre", "autofs", "fuse", NULL };

	if (!g_strv_contains(types, type) && !g_str_has_prefix(type, "fuse."))
		return false;
	for (char **needed = remote.needed; *needed; needed++)
		if (path_within(*needed, path))
			return false;
	return true;
}

/* A line has the mount point as its fifth word, and the type after a lone dash. */
static void add_mount(const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 6);
	const char *dash = strstr(line, " - ");

	if (!dash || g_strv_length(words) < 6)
		return;
	g_autofree char *type = g_strndup(dash + 3, strcspn(dash + 3, " "));
	g_autofree char *path = g_strcompress(words[4]);

	if (!needs_guard(type, path))
		return;
	struct remote_mount *mount = g_hash_table_lookup(remote.known, line);

	if (!mount) {
		mount = g_new0(struct remote_mount, 1);
		mount->path = g_steal_pointer(&path);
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
	return thread_start(NULL, follow_mounts, GINT_TO_POINTER(table));
}

struct remote_mount *remote_mount_of(const char *path)
{
	if (!remote.has_mounts)
		return NULL;
	HOLDING(&remote.lock);

	for (guint i = remote.mounts->len; i-- > 0;) {
		struct remote_mount *mount = remote.mounts->pdata[i];

		if (path_within(path, mount->path))
			return mount;
	}
	return NULL;
}

bool remote_is_mount_point(const struct remote_mount *mount, const char *path)
{
	return strcmp(mount->path, path) == 0;
}

bool remote_is_stuck(void)
{
	return remote.stuck > 0;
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

int remote_run(struct remote_mount *mount, int (*work)(struct remote_call *call),
	       struct remote_call *call)
{
	struct timespec due = time_to_timespec((g_get_monotonic_time() + PATIENCE_US) * 1000);
	const char *path = call->path;
	HOLDING(&remote.lock);

	if (mount->stuck)
		return -EHOSTDOWN;
	struct remote_job *job = g_new(struct remote_job, 1);

	*job = (struct remote_job){ mount, work, *call, g_strdup(path),
				    .done = PTHREAD_COND_INITIALIZER };
	job->call.path = job->path;
	int rc = thread_start(NULL, job_thread, job);

	while (rc == 0 && !job->is_done) {
		if (pthread_cond_clockwait(&job->done, &remote.lock, CLOCK_MONOTONIC, &due) == 0 ||
		    job->is_done)
			continue;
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
