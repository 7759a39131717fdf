#include "open.h"
#include "output.h"

#include "session/edit.h"
#include "session/mount.h"

static int unmount_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped_activity activity = { 0 };
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 || ws_unmount(ws, &err) < 0 ||
	    ws_activity(ws, &activity, &err) < 0)
		return fail(&err);
	if (ws->dir && (ws_freeze(ws, &err) < 0 || ws_sync(ws, NULL, &err) < 0))
		return fail(&err);
	if (activity.commands->len > 0)
		tell("cowfs: the view stays mounted until '%s' ends",
		     (char *)activity.commands->pdata[0]);
	return 0;
}

const struct verb unmount_verb = {
	.name = "unmount",
	.summary = "Stop serving the view; the changes stay",
	.examples = "cowfs unmount\n"
		    "cowfs unmount -w experiment",
	.run = unmount_view,
};
