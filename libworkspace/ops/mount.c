/* ws_mount() and ws_unmount(): the view as a plain mount, without a sandbox. */

#include "session/daemon.h"

#include "ops/run.h"
#include "session/edit.h"

int ws_mount(struct ws_workspace *ws, const char *dir, bool allow_other, char **mountpoint,
	     struct ws_error *err)
{
	scoped(policy) policy = NULL;
	int rc = load_policy(&policy, ws, NULL, NULL, err);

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
	if (activity.commands->len > 0)
		ws_warn(ws, NULL, "the view stays mounted until '%s' ends",
			(char *)activity.commands->pdata[0]);
	return 0;
}
