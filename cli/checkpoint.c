/* cowfs checkpoint: marks the present state, and inside the sandbox reports on what led to it. */

#include "output.h"

static int checkpoint(const struct args *args)
{
	const struct ws_checkpoint_options options = {
		.label = args->operands[0],
		.is_hook = args_has(args, "hook"),
		.report = args_has(args, "report"),
	};
	scoped(ws_workspace) ws = NULL;
	g_autofree char *report = NULL;
	struct ws_error err = { 0 };

	if (args->operand_count > 1)
		return args_misused(args, "a checkpoint has one label: put it in quotes");
	if (options.is_hook && args->operand_count)
		return args_misused(args, "--hook takes the label from standard input");
	if (!ws_is_in_sandbox() && open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);

	int64_t number = ws_checkpoint(ws, &options, &report, &err);
	if (number < 0)
		return fail(&err);

	/* An agent passes a hook's output on to its model, which has no use for the number. */
	if (report)
		fputs(report, stdout);
	else if (!options.is_hook && !options.report)
		say("%" G_GINT64_FORMAT, number);
	if (ws)
		ws_close_and_gc(g_steal_pointer(&ws));
	return 0;
}

static const struct verb_option options[] = {
	{ "report", 0, NULL, "inside: say what was surprising, and how to take it back" },
	{ "hook", 0, NULL,
	  "for an agent's hook: take the label from its JSON, and print no number" },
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
