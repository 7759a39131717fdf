/* cowfs discard: drops changes, or with --purge alone removes whole workspaces. */

#include "output.h"

static void report_discard(const struct ws_discard_options *options,
			   const struct ws_discard_result *result)
{
	g_autofree char *count = style_count(result->changes, "change");
	g_autofree char *spared = style_count(result->spared, "ignored change");
	const char *what = result->changes < 0 ? "all changes" : count;

	if (!result->changes)
		what = "only what status does not list, such as git state";
	if (!result->dropped)
		say("Nothing to discard.");
	else if (options->purge)
		say("Discarded %s, for good.", what);
	else
		say("Discarded %s. To take that back: 'cowfs undo%s'.", what, workspace_option());
	if (result->spared)
		say("Kept %s.", spared);
	if (result->lingers)
		say("Some space stays in use while a run, a checkpoint of yours or an undo needs "
		    "it.");
	if (result->git_work)
		say("That includes the sandbox's git work: %s.", result->git_work);
}

static int discard_history(struct ws_workspace *located, const struct args *args)
{
	struct ws_discard_result result = { 0 };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (open_located(&ws, located, args, &err) < 0 || ws_discard_history(ws, &result, &err) < 0)
		return fail(&err);
	if (result.dropped)
		say("Discarded the checkpoints and what undo could reverse. The changes stay.");
	else
		say("Nothing to discard.");
	if (result.lingers)
		say("Another cowfs command is reading the workspace, so the space is freed later.");
	return 0;
}

/* --purge without paths or --keep-ignored: removes the workspace itself. */
static int destroy(struct ws_workspace *located, const struct ws_discard_options *options,
		   const struct args *args)
{
	scoped(ws_workspace) opened = NULL;
	struct ws_error err = { 0 };

	/* Opening recovers an interrupted apply, but a damaged workspace must be removable too. */
	struct ws_workspace *ws =
		open_located(&opened, located, args, &err) == 0 ? opened : located;
	if (!ws_info(ws).exists) {
		say("Nothing to discard.");
		return 0;
	}
	if (ws_destroy(ws, options, &err) < 0)
		return fail(&err);

	const struct ws_info info = ws_info(ws);
	if (!info.project || ws_is_here(ws))
		say("Removed the workspace '%s' for good.", info.name);
	else
		say("Removed the workspace '%s' of '%s' for good.", info.name, info.project);
	return 0;
}

static int discard_in(struct ws_workspace *located, const struct args *args)
{
	const struct ws_discard_options options = {
		.paths = args->operands,
		.keep_ignored = args_has(args, "keep-ignored"),
		.system = args_has(args, "system"),
		.purge = args_has(args, "purge"),
		.truncated = report_truncations,
	};
	struct ws_discard_result result = { 0 };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (args_has(args, "history"))
		return discard_history(located, args);
	if (options.purge && !args->operand_count && !options.keep_ignored && !options.system)
		return destroy(located, &options, args);
	if (open_located(&ws, located, args, &err) < 0 ||
	    ws_discard(ws, &options, &result, &err) < 0)
		return fail(&err);
	report_discard(&options, &result);
	g_free(result.git_work);
	ws_close_and_gc(g_steal_pointer(&ws));
	return 0;
}

/* On a terminal, asks before purging another project's workspace. A script is not asked. */
static bool may_purge(const struct ws_workspace *ws)
{
	g_autofree char *answer = NULL;
	size_t size = 0;

	if (!ws_is_foreign(ws) || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return true;
	tell("Discard the work in '%s' for good? [y/N]", ws_info(ws).name);
	if (getline(&answer, &size, stdin) < 0)
		return false;
	g_strstrip(answer);
	return !g_ascii_strcasecmp(answer, "y") || !g_ascii_strcasecmp(answer, "yes");
}

static int discard(const struct args *args)
{
	g_autoptr(GPtrArray) all = NULL;
	struct ws_error err = { 0 };
	int code = 0;

	if (args_has(args, "history") &&
	    (args->operand_count || args_has(args, "purge") || args_has(args, "keep-ignored")))
		return args_misused(args, "--history keeps the changes, so it goes alone");
	if (args_has(args, "system") &&
	    (args->operand_count || args_has(args, "history") || args_has(args, "keep-ignored")))
		return args_misused(args, "--system goes alone, or with --purge");
	if (locate_workspaces(&all, args, &err) < 0)
		return fail(&err);
	for (guint i = 0; i < all->len && args_has(args, "purge"); i++) {
		if (!may_purge(all->pdata[i])) {
			tell("cowfs: nothing was discarded");
			return EXIT_FAILED;
		}
	}
	for (guint i = 0; i < all->len; i++) {
		struct ws_workspace *ws = all->pdata[i];

		if (all->len > 1)
			say("Workspace %s:", ws_info(ws).address);
		fflush(stdout);
		code = discard_in(ws, args) ?: code;
	}
	return code;
}

static const struct verb_option options[] = {
	{ "history", 0, NULL, "keep the changes; drop checkpoints and undo, for good" },
	{ "keep-ignored", 0, NULL, "spare build output and caches" },
	{ "purge", 0, NULL, "free the space at once; this cannot be undone" },
	{ "system", 0, NULL, "drop only the changes to system directories" },
	{ 0 },
};

const struct verb discard_verb = {
	.name = "discard",
	.operands = "[PATH...]",
	.summary = "Drop some changes, or the whole workspace",
	.examples = "cowfs discard\n"
		    "cowfs discard ~/.bashrc docs\n"
		    "cowfs discard --purge -w experiment",
	.options = options,
	.many_workspaces = true,
	.run = discard,
};
