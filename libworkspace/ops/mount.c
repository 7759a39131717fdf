/* Mounts the view without a sandbox, and checks whether a workspace is in use. */

#include "session/daemon.h"

#include "ops/history.h"
#include "ops/run.h"
#include "session/edit.h"

int ws_mount(struct ws_workspace *ws, const char *dir, bool allow_other, char **mountpoint,
	     struct ws_error *err)
{
	scoped(policy) policy = NULL;
	int rc = load_policy(&policy, ws, NULL, NULL, err) ?: system_check_roots(ws, policy, err);

	if (rc < 0)
		return rc;
	unpin_git(ws);
	return daemon_mount(ws, policy, dir, allow_other, mountpoint, err);
}

int ws_unmount(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = daemon_unmount(ws, err);

	if (rc >= 0)
		rc = ws_activity(ws, &activity, err);
	if (rc >= 0 && ws->dir)
		rc = ws_freeze(ws, err);
	if (rc >= 0 && ws->dir)
		rc = ws_fsync(ws, NULL, err);
	if (rc < 0)
		return rc;
	if (activity.command)
		ws_warn(ws, NULL, "the view stays mounted until '%s' ends", activity.command);
	return 0;
}

int require_idle(struct ws_workspace *ws, const char *what, const char *hint, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_activity(ws, &activity, err);

	if (rc < 0 || !activity.command)
		return rc;
	ws_refuse(err, EBUSY, "cannot %s: '%s' is running in it", what, activity.command);
	ws_hint(err, "%s", hint);
	return -EBUSY;
}

bool is_mounted(struct ws_workspace *ws)
{
	scoped_activity activity = { 0 };

	return ws_activity(ws, &activity, NULL) < 0 || activity.mountpoint;
}

bool ws_is_running(struct ws_workspace *ws)
{
	scoped_activity activity = { 0 };

	return ws->dir && ws_activity(ws, &activity, NULL) == 0 && activity.command;
}
