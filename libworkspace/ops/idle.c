/* Checks whether a workspace is in use. */

#include "ops/history.h"
#include "session/daemon.h"

int require_idle(struct ws_workspace *ws, const char *what, const char *hint, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_activity(ws, &activity, err);

	if (rc < 0 || !activity.commands || !activity.commands->len)
		return rc;
	ws_refuse(err, EBUSY, "cannot %s: '%s' is running in it", what,
		  (char *)activity.commands->pdata[0]);
	ws_hint(err, "%s", hint);
	return -EBUSY;
}

bool is_mounted(struct ws_workspace *ws)
{
	scoped_activity activity = { 0 };

	return ws_activity(ws, &activity, NULL) < 0 || activity.mountpoint;
}
