/* cowfs rollback: returns to a checkpoint, and lists what that changed. */

#include "output.h"

#define EFFECTS_SHOWN 20

void print_effects(const struct ws_workspace *ws, const struct ws_effects *effects)
{
	static const char *const words[] = {
		[EFFECT_REMOVED] = "removed",
		[EFFECT_RESTORED] = "restored",
		[EFFECT_REVERTED] = "reverted",
	};
	guint count = effects->list->len;

	for (guint i = 0; i < MIN(count, EFFECTS_SHOWN); i++) {
		const struct ws_effect *effect = &g_array_index(effects->list, struct ws_effect, i);
		g_autofree char *path = style_path(ws, effect->path);

		say("  %-9s %s%s", words[effect->kind], path, effect->is_dir ? "/" : "");
	}
	if (count > EFFECTS_SHOWN) {
		g_autofree char *more = style_count(count - EFFECTS_SHOWN, "more path");

		say("  and %s", more);
	}
	if (effects->git_moved)
		say("  %-9s the sandbox's branches and commits", words[EFFECT_REVERTED]);
	else if (!count)
		say("  No file in the view had to change.");
}

#define COMMAND_SHOWN 200

static void print_result(const struct ws_workspace *ws, const struct ws_rollback_result *result)
{
	g_autofree char *command =
		result->command ? style_shorten(result->command, COMMAND_SHOWN) : NULL;
	g_autofree char *prompt =
		result->prompt ? style_shorten(result->prompt, COMMAND_SHOWN) : NULL;
	g_autoptr(GString) place = g_string_new(NULL);

	g_string_printf(place, "checkpoint %" G_GINT64_FORMAT, result->target);
	if (command)
		g_string_append_printf(place, ", before the run of: %s", command);
	else if (prompt)
		g_string_append_printf(place, ", before the prompt: %s", prompt);
	else if (result->label)
		g_string_append_printf(place, " (%s)", result->label);

	if (result->saved) {
		say("Rolled back to %s", place->str);
		print_effects(ws, &result->effects);
		if (ws_is_confined(ws))
			say("To go forward again: 'cowfs rollback %" G_GINT64_FORMAT "'.",
			    result->saved);
		else
			say("To go forward again: 'cowfs undo%s', or roll back to checkpoint "
			    "%" G_GINT64_FORMAT ".",
			    workspace_option(), result->saved);
	} else {
		say("Nothing to roll back: the layer is as at %s", place->str);
	}
	if (!result->applies || ws_is_confined(ws))
		return;
	say("That is before an apply. The real files stay as they are, and still show in the "
	    "view.");
	say("To take the apply back: 'cowfs undo%s'%s.", workspace_option(),
	    result->saved ? " for this rollback, then again for the apply" : "");
}

static int rollback(const struct args *args)
{
	const char *name = args->operands[0];
	bool is_turn = args_has(args, "turn");
	scoped(ws_workspace) ws = NULL;
	__attribute__((cleanup(ws_rollback_result_clear))) struct ws_rollback_result result = { 0 };
	struct ws_error err = { 0 };

	if (is_turn && name)
		return args_misused(args, "--turn takes no checkpoint and no path");
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    (is_turn ? ws_rollback_turn(ws, &result, &err)
		     : ws_rollback(ws, name, args->operands + (name != NULL), &result, &err)) < 0)
		return fail(&err);
	if (result.found)
		print_result(ws, &result);
	else if (is_turn)
		say("Nothing to roll back: no prompt has made a listed change that is still "
		    "pending.");
	else
		say("Nothing to roll back: no run has made a listed change.");
	ws_close_and_gc(g_steal_pointer(&ws));
	return 0;
}

static const struct verb_option options[] = {
	{ "turn", 0, NULL, "return to before the latest prompt that made a listed change" },
	{ 0 },
};

const struct verb rollback_verb = {
	.name = "rollback",
	.operands = "[CHECKPOINT [PATH...]]",
	.summary = "Return to a checkpoint, or to before the latest run or prompt",
	.examples = "cowfs rollback\n"
		    "cowfs rollback --turn\n"
		    "cowfs rollback 'tests pass'\n"
		    "cowfs rollback 12 src/parser.c",
	.options = options,
	.run = rollback,
};
