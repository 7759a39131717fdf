/* cowfs fork: copies a workspace. */

#include "output.h"

static int fork_workspace(const struct args *args)
{
	const char *name = args->operands[0];
	scoped(ws_workspace) ws = NULL;
	g_autofree char *address = NULL;
	struct ws_error err = { 0 };

	if (args->operand_count != 1)
		return args_misused(args, "give the new workspace one name");
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    ws_fork(ws, name, &address, &err) < 0)
		return fail(&err);
	say("Made the workspace '%s' from '%s'. Use it with 'cowfs run -w %s'.", name,
	    ws_info(ws).name, address);
	return 0;
}

const struct verb fork_verb = {
	.name = "fork",
	.operands = "NAME",
	.summary = "Make an independent workspace from this one",
	.examples = "cowfs fork second && cowfs run -w second codex\n"
		    "cowfs fork -w second third",
	.run = fork_workspace,
};
