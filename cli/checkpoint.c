/* cowfs checkpoint: the only verb that also works inside the sandbox. */

#include "output.h"

#include <unistd.h>

static int checkpoint(const struct args *args)
{
	bool is_hook = args_has(args, "hook");
	struct ws_error err = { 0 };

	if (args->operand_count > 1)
		return args_misused(args, "a checkpoint has one label: put it in quotes");
	if (is_hook && args->operand_count)
		return args_misused(args, "--hook takes the label from standard input");

	g_autofree char *label =
		is_hook ? ws_hook_label(STDIN_FILENO) : g_strdup(args->operands[0]);
	scoped(ws_workspace) ws = NULL;

	if (!ws_is_in_sandbox() && open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);

	int64_t number = ws_checkpoint(ws, label, is_hook, &err);
	if (number < 0)
		return fail(&err);

	/* An agent would pass a hook's output on to its model. */
	if (!is_hook)
		say("%" G_GINT64_FORMAT, number);
	if (ws)
		ws_close_and_gc(g_steal_pointer(&ws));
	return 0;
}

static const struct verb_option options[] = {
	{ "hook", 0, NULL, "for an agent's hook: take the label from its JSON, and print nothing" },
	{ 0 },
};

const struct verb checkpoint_verb = {
	.name = "checkpoint",
	.operands = "[LABEL]",
	.summary = "Mark the present state, to compare with or roll back to",
	.examples = "cowfs checkpoint\n"
		    "cowfs checkpoint 'tests pass'",
	.options = options,
	.run = checkpoint,
};
