/* cowfs mount and cowfs unmount: serve the view outside a sandbox, and stop. */

#include "output.h"

static int mount_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	g_autofree char *mountpoint = NULL;
	struct ws_error err = { 0 };

	if (args->operand_count > 1)
		return args_misused(args, "give at most one directory");
	if (open_workspace(&ws, args, WS_CREATE, &err) < 0 ||
	    ws_mount(ws, args->operands[0], args_has(args, "allow-other"), &mountpoint, &err) < 0)
		return fail(&err);
	say("%s", mountpoint);
	tell("cowfs: the project is at '%s%s' until 'cowfs unmount%s'.", mountpoint,
	     ws_info(ws).project, workspace_option());
	tell("Git or an editor started there obeys what the sandbox wrote. "
	     "The safe way is 'cowfs run $EDITOR'.");
	return 0;
}

static const struct verb_option options[] = {
	{ "allow-other", 0, NULL, "let other users in, such as a container's" },
	{ 0 },
};

const struct verb mount_verb = {
	.name = "mount",
	.operands = "[DIR]",
	.summary = "Serve the view outside any sandbox, for a container or a VM",
	.examples = "podman run -v \"$(cowfs mount)$PWD:/src\" IMAGE\n"
		    "cowfs mount --allow-other /mnt/view",
	.options = options,
	.run = mount_view,
};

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
