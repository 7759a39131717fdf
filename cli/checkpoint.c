#include "open.h"
#include "output.h"

#include "base/io.h"
#include "ops/checkpoint.h"
#include "ops/inside.h"
#include "sandbox/hooks.h"
#include "sandbox/wire.h"
#include "session/edit.h"

#include <stdio.h>

#define EVENT_SIZE_MAX (64 * 1024 * 1024)

/* An event that cannot be read costs the label, not the checkpoint. */
static char *label_from_hook(void)
{
	g_autoptr(GBytes) event = NULL;

	read_to_end(STDIN_FILENO, EVENT_SIZE_MAX, &event);
	return hooks_label(event);
}

static int64_t mark_outside(const struct args *args, const char *label, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	scoped_checkpoint made = { 0 };
	int rc = open_workspace(&ws, args, WS_EXISTING, err);

	if (rc != 0)
		return rc;
	if (!ws->dir) {
		if (label)
			tell("cowfs: the label is not kept: this project has no workspace yet. "
			     "Checkpoint 0 always means the empty one.");
		return 0;
	}
	rc = checkpoint_make(ws, CHECKPOINT_USER, label, &made, err);
	if (rc == 0 && !args_has(args, "hook"))
		rc = ws_sync(ws, NULL, err);
	return rc < 0 ? rc : made.id;
}

static int checkpoint(const struct args *args)
{
	bool is_hook = args_has(args, "hook");
	struct ws_error err = { 0 };

	if (args->operand_count > 1)
		return args_misused(args, "a checkpoint has one label: put it in quotes");
	if (is_hook && args->operand_count)
		return args_misused(args, "--hook takes the label from standard input");

	g_autofree char *label = is_hook ? label_from_hook() : g_strdup(args->operands[0]);
	bool is_inside = getenv(SANDBOX_VARIABLE) || access(SANDBOX_SOCKET, F_OK) == 0;
	int64_t number = is_inside ? inside_ask(SANDBOX_SOCKET, label, is_hook, &err)
				   : mark_outside(args, label, &err);
	if (number < 0)
		return fail(&err);

	/* An agent shows its model whatever a hook prints. */
	if (!is_hook)
		say("%" G_GINT64_FORMAT, number);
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
