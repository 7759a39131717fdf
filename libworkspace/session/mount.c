#include "session/mount.h"

#include "base/path.h"
#include "session/daemon.h"
#include "session/edit.h"
#include "session/locks.h"
#include "session/registry.h"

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
