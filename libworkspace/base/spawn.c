#include "base/spawn.h"

#include "base/io.h"
#include "base/scoped.h"
#include "base/thread.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Streams are files in memory: unlike pipes, they cannot fill up and deadlock. */
static int memory_file(GBytes *content)
{
	scoped_fd fd = memfd_create("cowfs", MFD_CLOEXEC);
	size_t size = 0;
	const void *data = content ? g_bytes_get_data(content, &size) : NULL;

	if (fd < 0)
		return -errno;
	int rc = write_all_at(fd, data, size, 0);
	return rc < 0 ? rc : take_fd(&fd);
}

static int collect(int fd, GBytes **out)
{
	return lseek(fd, 0, SEEK_SET) < 0 ? -errno : read_to_end(fd, SIZE_MAX, out);
}

static _Noreturn void exec_child(const struct spawn *spawn, const int streams[3], int report)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (int i = 0; i < 3 && !spawn->interactive; i++)
		dup2(streams[i], i);
	if (!spawn->cwd || chdir(spawn->cwd) == 0)
		execvpe(spawn->argv[0], (char **)spawn->argv,
			spawn->env ? (char **)spawn->env : environ);

	int code = errno;
	write_all(report, &code, sizeof(code));
	_exit(127);
}

static int run_on(const struct spawn *spawn, const int streams[3])
{
	int report[2], code = 0;

	if (pipe2(report, O_CLOEXEC) < 0)
		return -errno;
	scoped_fd reader = report[0];
	scoped_fd writer = report[1];
	pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (pid == 0)
		exec_child(spawn, streams, writer);
	close_fd(&writer);
	read_all(reader, &code, sizeof(code));
	int status = spawn_wait(pid);
	return code ? -code : status;
}

int spawn_wait(int pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -errno;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run_here(const struct spawn *spawn, struct spawn_result *result, struct ws_error *err)
{
	scoped_fd input = memory_file(spawn->input);
	scoped_fd output = memory_file(NULL);
	scoped_fd errors = memory_file(NULL);
	const int streams[] = { spawn->input_fd > 0 ? spawn->input_fd : input,
				spawn->output_fd > 0 ? spawn->output_fd : output, errors };
	int status = MIN(input, MIN(output, errors));

	if (status >= 0)
		status = run_on(spawn, streams);
	int rc = status;
	if (rc >= 0 && result)
		rc = collect(output, &result->output);
	if (rc >= 0 && result)
		rc = collect(errors, &result->errors);
	return rc < 0 ? ws_fail(err, rc, "cannot run %s", spawn->argv[0]) : status;
}

/* A spawn_run() that another thread carries out. */
struct spawn_job {
	const struct spawn *spawn;
	struct spawn_result *result;
	struct ws_error *err;
	int status;
	sem_t done;
};

static struct {
	bool is_started;
	sem_t is_free, is_posted; /* of next */
	struct spawn_job *next;
} apart;

static void *spawn_job_thread(void *context)
{
	struct spawn_job *job = context;

	job->status = run_here(job->spawn, job->result, job->err);
	sem_post(&job->done);
	return NULL;
}

/* The threads that this one starts share its own table of descriptors. */
static void *apart_thread(G_GNUC_UNUSED void *context)
{
	if (unshare(CLONE_FILES) == 0) {
		thread_close_from(0);
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			open("/dev/null", O_RDWR);
	}
	for (;;) {
		sem_post(&apart.is_free);
		TEMP_FAILURE_RETRY(sem_wait(&apart.is_posted));
		if (thread_start(NULL, spawn_job_thread, apart.next) < 0)
			spawn_job_thread(apart.next);
	}
	return NULL;
}

int spawn_apart(void)
{
	sem_init(&apart.is_free, 0, 0);
	sem_init(&apart.is_posted, 0, 0);
	int rc = thread_start(NULL, apart_thread, NULL);

	apart.is_started = rc == 0;
	return rc;
}

int spawn_run(const struct spawn *spawn, struct spawn_result *result, struct ws_error *err)
{
	struct spawn_job job = { .spawn = spawn, .result = result, .err = err };

	if (!apart.is_started || spawn->interactive || spawn->input_fd > 0 || spawn->output_fd > 0)
		return run_here(spawn, result, err);
	sem_init(&job.done, 0, 0);
	TEMP_FAILURE_RETRY(sem_wait(&apart.is_free));
	apart.next = &job;
	sem_post(&apart.is_posted);
	TEMP_FAILURE_RETRY(sem_wait(&job.done));
	sem_destroy(&job.done);
	return job.status; /* NOLINT(clang-analyzer-core.StackAddressEscape): next is not read again
			    */
}

void spawn_result_clear(struct spawn_result *result)
{
	g_clear_pointer(&result->output, g_bytes_unref);
	g_clear_pointer(&result->errors, g_bytes_unref);
}

/* NULL if the process is gone. */
static char *read_status(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *text = NULL;

	/* A copy, since GCC 12 takes the text itself for a pointer into this frame. */
	g_file_get_contents(path, &text, NULL, NULL);
	return g_strdup(text);
}

bool process_is_suspended(int pid)
{
	g_autofree char *text = read_status(pid);

	return text && strstr(text, "\nState:\tT");
}

static uint64_t signal_set(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? g_ascii_strtoull(line + strlen(key), NULL, 16) : 0;
}

bool process_is_ending(int pid)
{
	const uint64_t ending = (1 << SIGHUP | 1 << SIGINT | 1 << SIGKILL | 1 << SIGTERM) >> 1;
	g_autofree char *text = read_status(pid);

	return !text || ((signal_set(text, "\nSigPnd:") | signal_set(text, "\nShdPnd:")) & ending);
}
