#include "session/daemon.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/spawn.h"
#include "session/edit.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/repair.h"
#include "store/unsynced.h"
#include <assert.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/statfs.h>

#define RECORD_FILE "daemon"
#define RECORD_BYTES_MAX 16384

/* How long to wait for a daemon that accepts no connection: it may be saving before it exits. */
#define EXIT_WAIT_US ((int64_t)30 * G_USEC_PER_SEC)
#define RETRY_US 2000

struct daemon_record {
	bool is_alive;
	char *socket, *mountpoint; /* NULL if the record is empty or missing */
};

struct mount_options {
	const char *dir; /* NULL for the runtime directory */
	bool allow_other;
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

/* Returns a descriptor that holds the record's lock. */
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

static int fuse_unmount_at(const char *mountpoint, bool lazily, struct ws_error *err)
{
	const struct spawn spawn = {
		.argv = MESSAGE("fusermount3", lazily ? "-uz" : "-u", "--", mountpoint),
		.cwd = "/",
	};
	scoped_result result = { 0 };
	int status = spawn_run(&spawn, &result, err);

	if (status <= 0)
		return status;
	g_autofree char *reported = g_strchomp(g_strdup(g_bytes_get_data(result.errors, NULL)));
	const char *why = strrchr(reported, ':');

	return ws_refuse(err, EBUSY, "cannot unmount '%s'%s", mountpoint, why ?: "");
}

/* The mount point for /tmp: beside the socket, wherever the view is mounted. */
static char *tmp_mountpoint(const struct daemon_record *record)
{
	const char *ending = strrchr(record->socket, '.') ?: record->socket;

	return g_strdup_printf("%.*s.tmp", (int)(ending - record->socket), record->socket);
}

/* Unmounts only a dead FUSE mount: the user may have mounted something else there since. */
static void clear_mount(const char *mountpoint, const char *runtime)
{
	struct statfs fs;

	if (statfs(mountpoint, &fs) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
		fuse_unmount_at(mountpoint, true, NULL);
	if (path_within(mountpoint, runtime))
		rmdir(mountpoint);
}

/* Repairs the store, and then empties the record to show that this is done. */
static int repair_layer(struct ws_workspace *ws, struct ws_error *err)
{
	struct store *store = ws->store;
	int rc = store_begin(store);

	if (rc == 0)
		rc = unsynced_are_in_doubt(store) ? store_repair_contents(store)
						  : store_repair_sizes(store);
	if (rc == 0)
		rc = store_commit(store, true);
	if (rc != 0) {
		store_abort(store);
		return store_fail(store, err, rc, "cannot repair the layer after its daemon died");
	}
	close_fd(&(int){ open_record(ws, O_WRONLY | O_TRUNC) });
	return 0;
}

/* True after a crash, and after a clean exit if a power cut may have lost unsynced contents. */
static bool needs_clearing(const struct ws_workspace *ws, const struct daemon_record *record)
{
	return !record->is_alive &&
	       (record->socket || (ws->store && unsynced_are_in_doubt(ws->store)));
}

static int clear_if_dead(struct ws_workspace *ws, struct ws_error *err)
{
	assert(ws_holds_write_lock(ws));

	/* Read the record again: another process may have been faster. */
	scoped_record record = read_record(ws);
	if (!needs_clearing(ws, &record))
		return 0;
	if (record.socket) {
		g_autofree char *runtime = path_parent(record.socket);
		g_autofree char *tmp = tmp_mountpoint(&record);

		clear_mount(record.mountpoint, runtime);
		clear_mount(tmp, runtime);
		unlink(record.socket);
	}
	return ws->store ? repair_layer(ws, err) : 0;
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

int daemon_ask(struct ws_workspace *ws, const char *const *request, int *connection, char ***values,
	       struct ws_error *err)
{
	for (int64_t end = g_get_monotonic_time() + EXIT_WAIT_US;; g_usleep(RETRY_US)) {
		scoped_record record = read_record(ws);
		struct ws_error reported = { 0 };

		if (!record.is_alive)
			return daemon_clear_dead(ws, err) ?: -ESRCH;

		scoped_fd fd = record.socket ? control_open(record.socket, false) : -ENOENT;
		int rc = fd < 0 ? -ENOTCONN : control_ask(fd, request, values, &reported);

		if (rc == 0 && connection)
			*connection = take_fd(&fd);
		if (rc < 0 && rc != -ENOTCONN && err)
			*err = reported;
		if (rc != -ENOTCONN)
			return rc;
		if (g_get_monotonic_time() < end)
			continue;
		ws_refuse(err, ETIMEDOUT,
			  "cannot reach the workspace's daemon: nothing answers at '%s'",
			  record.socket ?: "its socket");
		ws_hint(err, "End that cowfsd with 'kill', which saves its work, and try again.");
		return -ETIMEDOUT;
	}
}

char *daemon_socket(const struct ws_workspace *ws)
{
	scoped_record record = read_record(ws);

	return record.is_alive ? g_steal_pointer(&record.socket) : NULL;
}

char *daemon_mountpoint(const struct ws_workspace *ws)
{
	scoped_record record = read_record(ws);

	return record.is_alive ? g_steal_pointer(&record.mountpoint) : NULL;
}

/* Returns the path of the workspace's /tmp in the second mount, or NULL if the record is empty. */
static char *daemon_tmp(const struct ws_workspace *ws)
{
	scoped_record record = read_record(ws);
	g_autofree char *mountpoint = record.socket ? tmp_mountpoint(&record) : NULL;
	g_autofree char *real = ws_tmp(ws);

	return mountpoint ? path_join(mountpoint, path_name(real)) : NULL;
}

static void write_back(const char *dir)
{
	scoped_fd root = dir ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct statfs fs;

	if (root < 0 || fstatfs(root, &fs) < 0 || fs.f_type != FUSE_SUPER_MAGIC)
		return;
	syncfs(root);
	/* syncfs() only queues the writes. The kernel sends this request after them. */
	fstatfs(root, &fs);
}

void daemon_write_back(const struct ws_workspace *ws)
{
	g_autofree char *view = daemon_mountpoint(ws);
	g_autofree char *tmp = view ? daemon_tmp(ws) : NULL;

	write_back(view);
	write_back(tmp);
}

/* In the child: forks again and execs argv, so that the daemon has no parent and no terminal. */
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

/* Creates the socket and the record, and hands both to a new daemon. Returns a connection. */
static int spawn_daemon(const struct ws_workspace *ws, const struct daemon_record *record,
			const char *const *argv, struct ws_error *err)
{
	/* Connecting before the record exists makes this the daemon's first connection. */
	scoped_fd listener = control_open(record->socket, true);
	scoped_fd connection = listener < 0 ? listener : control_open(record->socket, false);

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

/* Returns a connection to a new daemon, which mounts at the first join or hold. */
static int daemon_start(struct ws_workspace *ws, const struct mount_options *options,
			struct ws_error *err)
{
	assert(ws_holds_write_lock(ws));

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
	return spawn_daemon(ws, &record,
			    MESSAGE(program, ws->dir, content_home(ws->store), ws->places.state,
				    ws->project, record.socket, tmp, tmp_point, record.mountpoint,
				    options->allow_other ? "--allow-other" : NULL),
			    err);
}

/* Stores policy merged with the one that was in force, so that verbs see the rules of all runs. */
static int remember_rules(struct ws_workspace *ws, const struct policy *policy, const char *earlier,
			  struct ws_error *err)
{
	scoped(policy) merged = NULL;
	int rc = *earlier ? policy_unpack(&merged, earlier, err) : 0;

	if (merged)
		policy_merge(merged, policy);
	return rc < 0 ? rc : ws_remember_policy(ws, merged ?: policy, err);
}

/* Sends a join, or for a NULL command a hold. Starts the daemon if none is running. */
static int attach(struct ws_workspace *ws, const struct policy *policy, const char *command,
		  const struct mount_options *options, struct mount_ref *ref, struct ws_error *err)
{
	assert(ws_holds_write_lock(ws));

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
		rc = policy_unpack(&ref->joined, values[1], err);
	if (rc != 0)
		return rc;
	ref->mountpoint = g_strdup(values[0]);
	ref->socket = take_fd(&connection);
	return 0;
}

int ws_join(struct ws_workspace *ws, const struct policy *policy, const char *command,
	    struct mount_ref *ref, struct ws_error *err)
{
	g_autofree char *tmp = ws_tmp(ws);
	int rc = ws_lock_writing(ws, err);

	*ref = (struct mount_ref){ .socket = -1 };
	if (rc < 0)
		return rc;
	if (mkdir(tmp, 0700) < 0 && errno != EEXIST)
		rc = ws_fail(err, errno, "cannot create '%s'", tmp);
	if (rc == 0)
		rc = attach(ws, policy, command, &(struct mount_options){ 0 }, ref, err);
	if (rc == 0 && (ref->tmp = daemon_tmp(ws)))
		chmod(ref->tmp, S_ISVTX | ACCESSPERMS);
	else if (rc == 0)
		rc = ws_refuse(err, ENOTCONN, "cannot join the workspace: its daemon has ended");
	ws_unlock_writing(ws);
	return rc;
}

int ws_leave(struct ws_workspace *ws, struct mount_ref *ref, struct ws_error *err)
{
	daemon_write_back(ws);

	int rc = control_ask(ref->socket, MESSAGE(ASK_LEAVE), NULL, err);
	close_fd(&ref->socket);
	g_clear_pointer(&ref->mountpoint, g_free);
	g_clear_pointer(&ref->tmp, g_free);
	g_clear_pointer(&ref->joined, policy_free);
	/* daemon_ask() waits until the dying daemon is gone, and then removes its mounts. */
	if (rc == -ENOTCONN)
		daemon_ask(ws, MESSAGE(ASK_INFO), NULL, NULL, NULL);
	return rc;
}

/* Creates dir if need be. It must be empty, and not cover what the daemon has to read. */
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

/* Fails if the view cannot be mounted this way, or is mounted in another way already. */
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

int daemon_mount(struct ws_workspace *ws, const struct policy *policy, const char *dir,
		 bool allow_other, char **mountpoint, struct ws_error *err)
{
	g_autofree char *resolved = dir ? path_resolve(dir) : NULL;
	const struct mount_options options = { resolved, allow_other };
	struct mount_ref hold = { .socket = -1 };
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	rc = check_options(ws, &options, err) ?: attach(ws, policy, NULL, &options, &hold, err);
	ws_unlock_writing(ws);
	close_fd(&hold.socket);
	*mountpoint = hold.mountpoint;
	return rc;
}

/* Tries twice, since the daemon's own prefetching may keep the mount busy for a moment. */
static int unmount_unused(struct ws_workspace *ws, const char *mountpoint, struct ws_error *err)
{
	daemon_ask(ws, MESSAGE(ASK_IDLE), NULL, NULL, NULL);
	if (fuse_unmount_at(mountpoint, false, err) == 0)
		return 0;
	g_usleep(G_USEC_PER_SEC / 4);
	return fuse_unmount_at(mountpoint, false, err);
}

int daemon_unmount(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	rc = ws_flush(ws, err) ?: ws_activity(ws, &activity, err);

	/* Unmount here first: this fails if the mount is in use, where the daemon would not. */
	if (rc == 0 && activity.mountpoint && !activity.command &&
	    unmount_unused(ws, activity.mountpoint, err) < 0) {
		ws_hint(err, "Leave that directory and end the programs that use it.");
		rc = -EBUSY;
	}
	if (rc == 0 && activity.mountpoint)
		rc = daemon_ask(ws, MESSAGE(ASK_RELEASE), NULL, NULL, err);
	ws_unlock_writing(ws);
	return rc == -ESRCH ? 0 : rc;
}

int ws_activity(struct ws_workspace *ws, struct ws_activity *activity, struct ws_error *err)
{
	g_auto(GStrv) values = NULL;
	int rc = daemon_ask(ws, MESSAGE(ASK_INFO), NULL, &values, err);

	*activity = (struct ws_activity){ 0 };
	if (rc != 0)
		return rc == -ESRCH ? 0 : rc;
	activity->mountpoint = g_strdup(values[0]);
	activity->command = g_strdup(values[1]);
	return 0;
}

void ws_activity_clear(struct ws_activity *activity)
{
	g_clear_pointer(&activity->mountpoint, g_free);
	g_clear_pointer(&activity->command, g_free);
}
