#include "open.h"
#include "output.h"
#include "run_options.h"
#include "unpin.h"

#include "session/mount.h"

static int mount_view(const struct args *args)
{
	const struct mount_options options = { args->operands[0], args_has(args, "allow-other") };
	scoped(ws_workspace) ws = NULL;
	scoped(policy) policy = NULL;
	g_autofree char *mountpoint = NULL;
	struct ws_error err = { 0 };

	if (args->operand_count > 1)
		return args_misused(args, "give at most one directory");
	if (open_workspace(&ws, args, WS_CREATE, &err) < 0 ||
	    load_policy(&policy, ws, args, NULL, &err) < 0)
		return fail(&err);
	unpin_git(ws);
	if (ws_mount(ws, policy, &options, &mountpoint, &err) < 0)
		return fail(&err);
	say("%s", mountpoint);
	tell("cowfs: the project is at '%s%s' until 'cowfs unmount%s'.", mountpoint, ws->project,
	     workspace_option());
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
