#include "session/daemon.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/spawn.h"
#include "session/edit.h"
#include "session/registry.h"
#include "session/workspace.h"
#include "store/content.h"
#include "store/repair.h"
#include "store/unsynced.h"
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>

#define RECORD_FILE "daemon"
#define RECORD_BYTES_MAX 16384

/* A daemon that takes no connections is saving its last changes. */
#define ENDING_US ((int64_t)30 * G_USEC_PER_SEC)
#define RETRY_US 2000

struct daemon_record {
	bool is_alive;
	char *socket, *mountpoint; /* NULL if it is empty */
};

static void record_clear(struct daemon_record *record)
{
	g_free(record->socket);
	g_free(record->mountpoint);
}
#define scoped_record __attribute__((cleanup(record_clear))) struct daemon_record

static int open_record(const struct ws_workspace *ws, int flags)
{
	g_autofree char *path = path_join(ws->dir, RECORD_FILE);
	int fd = open(path, flags | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

static struct daemon_record read_record(const struct ws_workspace *ws)
{
	scoped_fd fd = ws->dir ? open_record(ws, O_RDONLY) : -ENOENT;
	struct daemon_record record = { .is_alive = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 };
	g_autoptr(GBytes) bytes = NULL;
	size_t size = 0;

	if (fd < 0 || read_to_end(fd, RECORD_BYTES_MAX, &bytes) < 0)
		return record;
	const char *text = g_bytes_get_data(bytes, &size);
	if (size > 0 && strlen(text) < size) {
		record.socket = g_strdup(text);
		record.mountpoint = g_strdup(text + strlen(text) + 1);
	}
	return record;
}

static int write_record(const struct ws_workspace *ws, const struct daemon_record *record)
{
	g_autoptr(GString) text = g_string_new(record->socket);
	scoped_fd fd = open_record(ws, O_RDWR | O_CREAT | O_TRUNC);

	if (fd < 0)
		return fd;
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return -errno;
	g_string_append(g_string_append_c(text, '\0'), record->mountpoint);
	return write_all(fd, text->str, text->len) ?: take_fd(&fd);
}

/* Goes through a descriptor, since a socket's address is much shorter than a path may be. */
static int open_socket(const char *path, bool listening)
{
	const char *name;
	scoped_fd dir = real_open_parent(path, &name);
	scoped_fd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *place = (const void *)&address;

	if (dir < 0 || fd < 0)
		return dir < 0 ? dir : -errno;
	g_snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", fd_path(dir).text, name);
	if (!listening)
		return connect(fd, place, sizeof(address)) < 0 ? -errno : take_fd(&fd);
	unlinkat(dir, name, 0);
	if (bind(fd, place, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -errno;
	return take_fd(&fd);
}

int fuse_unmount_at(const char *mountpoint, bool lazily, struct ws_error *err)
{
	const struct spawn spawn = {
		.argv = MESSAGE("fusermount3", lazily ? "-uz" : "-u", "--", mountpoint),
		.cwd = "/",
	};
	scoped_result result = { 0 };
	int status = spawn_run(&spawn, &result, err);

	if (status <= 0)
		return status;
	g_autofree char *said = g_strchomp(g_strdup(g_bytes_get_data(result.errors, NULL)));
	const char *why = strrchr(said, ':');

	return ws_refuse(err, EBUSY, "cannot unmount '%s'%s", mountpoint, why ?: "");
}

/* It lies beside the socket, wherever the view is. */
static char *tmp_mountpoint(const struct daemon_record *record)
{
	const char *ending = strrchr(record->socket, '.') ?: record->socket;

	return g_strdup_printf("%.*s.tmp", (int)(ending - record->socket), record->socket);
}

/* The mount point may be the user's, and have something else on it by now. */
static void clear_mount(const char *mountpoint, const char *runtime)
{
	struct statfs fs;

	if (statfs(mountpoint, &fs) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
		fuse_unmount_at(mountpoint, true, NULL);
	if (path_within(mountpoint, runtime))
		rmdir(mountpoint);
}

static void clear_mounts(const struct daemon_record *record)
{
	g_autofree char *runtime = path_parent(record->socket);
	g_autofree char *tmp = tmp_mountpoint(record);

	clear_mount(record->mountpoint, runtime);
	clear_mount(tmp, runtime);
	unlink(record->socket);
}

static int repair_layer(struct store *store, struct ws_error *err)
{
	int rc = store_begin(store);

	if (rc == 0)
		rc = unsynced_are_in_doubt(store) ? store_repair_contents(store)
						  : store_repair_sizes(store);
	if (rc == 0)
		rc = store_commit(store, true);
	if (rc == 0)
		return 0;
	store_abort(store);
	return store_fail(store, err, rc, "cannot repair the layer after its daemon died");
}

/* A daemon that ended in good order may still have left contents that missed the disk. */
static bool needs_clearing(const struct ws_workspace *ws, const struct daemon_record *record)
{
	return !record->is_alive &&
	       (record->socket || (ws->store && unsynced_are_in_doubt(ws->store)));
}

static int clear_if_dead(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_record record = read_record(ws);

	if (!needs_clearing(ws, &record))
		return 0;
	if (record.socket)
		clear_mounts(&record);
	if (!ws->store)
		return 0;

	int rc = repair_layer(ws->store, err);
	if (rc == 0)
		close_fd(&(int){ open_record(ws, O_WRONLY | O_TRUNC) });
	return rc;
}

int daemon_clear_dead(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_record record = read_record(ws);

	if (!needs_clearing(ws, &record))
		return 0;
	int rc = ws_lock_writing(ws, err);
	if (rc < 0)
		return rc;
	rc = clear_if_dead(ws, err);
	ws_unlock_writing(ws);
	return rc;
}

static int refuse_unreachable(const struct daemon_record *record, struct ws_error *err)
{
	ws_refuse(err, ETIMEDOUT, "cannot reach the workspace's daemon: nothing answers at '%s'",
		  record->socket ?: "its socket");
	ws_hint(err, "End that cowfsd with 'kill', which saves its work, and try again.");
	return -ETIMEDOUT;
}

int daemon_ask(struct ws_workspace *ws, const char *const *request, int *connection, char ***values,
	       struct ws_error *err)
{
	for (int64_t end = g_get_monotonic_time() + ENDING_US;; g_usleep(RETRY_US)) {
		scoped_record record = read_record(ws);
		struct ws_error said = { 0 };

		if (!record.is_alive)
			return daemon_clear_dead(ws, err) ?: -ESRCH;

		scoped_fd fd = record.socket ? open_socket(record.socket, false) : -ENOENT;
		int rc = fd < 0 ? -ENOTCONN : control_ask(fd, request, values, &said);

		if (rc == 0 && connection)
			*connection = take_fd(&fd);
		if (rc < 0 && rc != -ENOTCONN && err)
			*err = said;
		if (rc != -ENOTCONN)
			return rc;
		if (g_get_monotonic_time() > end)
			return refuse_unreachable(&record, err);
	}
}

char *daemon_mountpoint(const struct ws_workspace *ws)
{
	scoped_record record = read_record(ws);

	return record.is_alive ? g_steal_pointer(&record.mountpoint) : NULL;
}

char *daemon_tmp(const struct ws_workspace *ws)
{
	scoped_record record = read_record(ws);
	g_autofree char *mountpoint = record.socket ? tmp_mountpoint(&record) : NULL;
	g_autofree char *real = ws_tmp(ws);

	return mountpoint ? path_join(mountpoint, path_name(real)) : NULL;
}

static void collect_pages(const char *dir)
{
	scoped_fd root = dir ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct statfs fs;

	if (root < 0 || fstatfs(root, &fs) < 0 || fs.f_type != FUSE_SUPER_MAGIC)
		return;
	syncfs(root);
	/* That only queues the pages. This request is answered after they have been taken. */
	fstatfs(root, &fs);
}

void daemon_collect_pages(const struct ws_workspace *ws)
{
	g_autofree char *view = daemon_mountpoint(ws);
	g_autofree char *tmp = view ? daemon_tmp(ws) : NULL;

	collect_pages(view);
	collect_pages(tmp);
}

/* Runs between fork and exec. The daemon is nobody's child, and has no terminal. */
static _Noreturn void become_daemon(const char *const *argv, int listener, int record)
{
	int nowhere = open("/dev/null", O_RDWR);

	listener = fcntl(listener, F_DUPFD, DAEMON_RECORD_FD + 1);
	record = fcntl(record, F_DUPFD, DAEMON_RECORD_FD + 1);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	dup2(listener, DAEMON_LISTENER_FD);
	dup2(record, DAEMON_RECORD_FD);
	closefrom(DAEMON_RECORD_FD + 1);
	if (setsid() >= 0 && chdir("/") == 0 && fork() == 0)
		execv(argv[0], (char *const *)argv);
	_exit(0);
}

static int launch(const struct ws_workspace *ws, const struct daemon_record *record,
		  const char *const *argv, struct ws_error *err)
{
	/* Connecting before the record exists makes this the daemon's first connection. */
	scoped_fd listener = open_socket(record->socket, true);
	scoped_fd connection = listener < 0 ? listener : open_socket(record->socket, false);

	if (connection < 0)
		return ws_fail(err, connection, "cannot create '%s'", record->socket);
	scoped_fd lock = write_record(ws, record);
	if (lock < 0)
		return ws_fail(err, lock, "cannot write to the workspace in '%s'", ws->dir);

	pid_t child = fork();
	if (child < 0)
		return ws_fail(err, errno, "cannot start cowfsd");
	if (child == 0)
		become_daemon(argv, listener, lock);
	spawn_wait(child);
	return take_fd(&connection);
}

int daemon_start(struct ws_workspace *ws, const struct mount_options *options, struct ws_error *err)
{
	g_autofree char *program = NULL;
	int rc = places_find_program("cowfsd", &program, err)
			 ?: places_make_runtime(&ws->places, err);

	if (rc != 0)
		return rc;

	/* Two state directories may each have a workspace of this name. */
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, ws->dir, -1);
	const char *runtime = ws->places.runtime;
	scoped_record record = {
		.socket = g_strdup_printf("%s/%.12s.socket", runtime, digest),
		.mountpoint = options->dir ? g_strdup(options->dir)
					   : g_strdup_printf("%s/%.12s", runtime, digest),
	};

	g_autofree char *tmp = ws_tmp(ws);
	g_autofree char *tmp_point = tmp_mountpoint(&record);

	clear_mount(tmp_point, runtime);
	if (!options->dir) {
		clear_mount(record.mountpoint, runtime);
		mkdir(record.mountpoint, 0700);
	}
	return launch(ws, &record,
		      MESSAGE(program, ws->dir, content_home(ws->store), ws->places.state,
			      ws->project, record.socket, tmp, tmp_point, record.mountpoint,
			      options->allow_other ? "--allow-other" : NULL),
		      err);
}

/* Verbs judge the layer by the rules of all who are in it. */
static int remember_rules(struct ws_workspace *ws, const struct policy *policy, const char *earlier,
			  struct ws_error *err)
{
	scoped(policy) merged = NULL;
	int rc = *earlier ? policy_unpack(&merged, earlier, err) : 0;

	if (merged)
		policy_merge(merged, policy);
	return rc < 0 ? rc : ws_remember_policy(ws, merged ?: policy, err);
}

/* Asks for a join, or without a command for a hold. Hold the write lock. */
static int enter(struct ws_workspace *ws, const struct policy *policy, const char *command,
		 const struct mount_options *options, struct mount_hold *run, struct ws_error *err)
{
	g_autofree char *packed = policy_pack(policy);
	const char *const *request = MESSAGE(command ? ASK_JOIN : ASK_HOLD, packed, command);
	g_auto(GStrv) values = NULL;
	scoped_fd connection = -1;
	int rc = ws_check_project(ws, err) ?: daemon_ask(ws, request, &connection, &values, err);

	if (rc == -ESRCH) {
		connection = daemon_start(ws, options, err);
		rc = connection < 0 ? connection : control_ask(connection, request, &values, err);
	}
	if (rc == 0)
		rc = remember_rules(ws, policy, values[1], err);
	if (rc == 0 && command && *values[1])
		rc = policy_unpack(&run->joined, values[1], err);
	if (rc != 0)
		return rc;
	run->mountpoint = g_strdup(values[0]);
	run->socket = take_fd(&connection);
	return 0;
}

static int make_tmp(const struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *tmp = ws_tmp(ws);

	if (mkdir(tmp, 0700) < 0 && errno != EEXIST)
		return ws_fail(err, errno, "cannot create '%s'", tmp);
	return 0;
}

static int find_tmp(const struct ws_workspace *ws, struct mount_hold *run, struct ws_error *err)
{
	run->tmp = daemon_tmp(ws);
	if (!run->tmp)
		return ws_refuse(err, ENOTCONN, "cannot join the workspace: its daemon has ended");
	chmod(run->tmp, S_ISVTX | ACCESSPERMS);
	return 0;
}

int ws_join(struct ws_workspace *ws, const struct policy *policy, const char *command,
	    struct mount_hold *run, struct ws_error *err)
{
	int rc = ws_lock_writing(ws, err);

	*run = (struct mount_hold){ .socket = -1 };
	if (rc < 0)
		return rc;
	rc = make_tmp(ws, err);
	if (rc == 0)
		rc = enter(ws, policy, command, &(struct mount_options){ 0 }, run, err);
	if (rc == 0)
		rc = find_tmp(ws, run, err);
	ws_unlock_writing(ws);
	return rc;
}

int ws_leave(struct ws_workspace *ws, struct mount_hold *run, struct ws_error *err)
{
	daemon_collect_pages(ws);

	int rc = control_ask(run->socket, MESSAGE(ASK_LEAVE), NULL, err);
	close_fd(&run->socket);
	g_clear_pointer(&run->mountpoint, g_free);
	g_clear_pointer(&run->tmp, g_free);
	g_clear_pointer(&run->joined, policy_free);
	/* Asking waits until a dying daemon is gone, and then clears its mount. */
	if (rc == -ENOTCONN)
		daemon_ask(ws, MESSAGE(ASK_INFO), NULL, NULL, NULL);
	return rc;
}

static int check_mountpoint(const struct ws_workspace *ws, const char *dir, struct ws_error *err)
{
	g_autoptr(GPtrArray) names = NULL;

	if (path_within(ws->project, dir) || path_within(ws->places.home, dir) ||
	    path_within(ws->places.state, dir) || path_within(dir, ws->places.state))
		return ws_refuse(err, EINVAL, "cannot mount on '%s': the view is made from it",
				 dir);
	mkdir(dir, ACCESSPERMS);

	int rc = real_list(dir, &names);
	if (rc == 0 && names->len > 0)
		rc = -ENOTEMPTY;
	return rc < 0 ? ws_fail(err, rc, "cannot mount on '%s'", dir) : 0;
}

static int check_options(struct ws_workspace *ws, const struct mount_options *options,
			 struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_activity(ws, &activity, err);

	if (rc < 0 || !activity.mountpoint)
		return rc == 0 && options->dir ? check_mountpoint(ws, options->dir, err) : rc;
	if (options->dir ? strcmp(options->dir, activity.mountpoint) == 0 : !options->allow_other)
		return 0;
	ws_refuse(err, EBUSY, "cannot mount '%s' that way: it is mounted on '%s' already", ws->name,
		  activity.mountpoint);
	ws_hint(err, "End its runs and 'cowfs unmount' it first, or use a plain 'cowfs mount'.");
	return -EBUSY;
}

int daemon_mount(struct ws_workspace *ws, const struct policy *policy,
		 const struct mount_options *options, char **mountpoint, struct ws_error *err)
{
	g_autofree char *dir = options->dir ? path_resolve(options->dir) : NULL;
	const struct mount_options resolved = { dir, options->allow_other };
	struct mount_hold hold = { .socket = -1 };
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	rc = check_options(ws, &resolved, err) ?: enter(ws, policy, NULL, &resolved, &hold, err);
	ws_unlock_writing(ws);
	close_fd(&hold.socket);
	*mountpoint = hold.mountpoint;
	return rc;
}

/* The daemon itself may be listing a directory for a moment. */
static int unmount_unused(const char *mountpoint, struct ws_error *err)
{
	if (fuse_unmount_at(mountpoint, false, err) == 0)
		return 0;
	g_usleep(G_USEC_PER_SEC / 4);
	return fuse_unmount_at(mountpoint, false, err);
}

static int release(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_flush(ws, err) ?: ws_activity(ws, &activity, err);

	if (rc < 0 || !activity.mountpoint)
		return rc;
	/* The daemon would take the mount from under the programs that use it. */
	if (activity.commands->len == 0 && unmount_unused(activity.mountpoint, err) < 0) {
		ws_hint(err, "Leave that directory and end the programs that use it.");
		return -EBUSY;
	}
	rc = daemon_ask(ws, MESSAGE(ASK_RELEASE), NULL, NULL, err);
	return rc == -ESRCH ? 0 : rc;
}

int daemon_unmount(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	rc = release(ws, err);
	ws_unlock_writing(ws);
	return rc;
}

int ws_activity(struct ws_workspace *ws, struct ws_activity *activity, struct ws_error *err)
{
	g_auto(GStrv) values = NULL;
	int rc = daemon_ask(ws, MESSAGE(ASK_INFO), NULL, &values, err);

	*activity = (struct ws_activity){ .commands = g_ptr_array_new_with_free_func(g_free) };
	if (rc != 0)
		return rc == -ESRCH ? 0 : rc;
	activity->mountpoint = g_strdup(values[0]);
	for (char **command = values + 1; *command; command++)
		g_ptr_array_add(activity->commands, g_strdup(*command));
	return 0;
}

void ws_activity_clear(struct ws_activity *activity)
{
	g_clear_pointer(&activity->mountpoint, g_free);
	g_clear_pointer(&activity->commands, g_ptr_array_unref);
}
