#include "open.h"
#include "output.h"

static int unmount_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 || ws_unmount(ws, &err) < 0)
		return fail(&err);
	return 0;
}

const struct verb unmount_verb = {
	.name = "unmount",
	.summary = "Stop serving the view; the changes stay",
	.examples = "cowfs unmount\n"
		    "cowfs unmount -w experiment",
	.run = unmount_view,
};
