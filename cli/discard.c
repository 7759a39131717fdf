#include "gc.h"
#include "open.h"
#include "ops/open.h"
#include "output.h"
#include "style.h"

#include "gitstate/held.h"
#include "keep/keep.h"
#include "ops/discard.h"
#include "session/names.h"

static void report_discard(const struct discard_request *request,
			   const struct discard_report *report)
{
	g_autofree char *count = style_count(report->changes, "change");
	g_autofree char *spared = style_count(report->spared, "ignored change");
	const char *what = report->changes < 0 ? "all changes" : count;

	if (!report->changes)
		what = "only what status does not list, such as git state";
	if (!report->dropped)
		say("Nothing to discard.");
	else if (request->purge)
		say("Discarded %s, for good.", what);
	else
		say("Discarded %s. To take that back: 'cowfs undo%s'.", what, workspace_option());
	if (report->spared)
		say("Kept %s.", spared);
	if (report->lingers)
		say("Some space stays in use while a run, a checkpoint of yours or an undo needs "
		    "it.");
}

static void report_git(struct ws_workspace *ws, GPtrArray *held, bool is_whole)
{
	g_autoptr(GPtrArray) gone =
		is_whole || !held->len ? g_ptr_array_ref(held) : held_gone(ws, held);
	g_autofree char *text = held_join(gone);

	if (gone->len)
		say("That includes the sandbox's git work: %s.", text);
}

/* A token that a killed run had no time to copy must not go with the rest. */
static void rescue_kept(struct ws_workspace *ws)
{
	struct ws_error err = { 0 };

	if (keep_catch_up(ws, &err) < 0)
		fail(&err);
	if (ws->store)
		report_cuts(ws, 0);
}

/* It must work on a workspace that no other verb can open. */
static int purge(struct ws_workspace *located, const struct args *args)
{
	scoped(ws_workspace) opened = NULL;
	struct ws_error err = { 0 };

	/* An apply that was interrupted is finished if it can be. */
	struct ws_workspace *ws =
		open_located(&opened, located, args, &err) == 0 ? opened : located;
	if (!ws->dir) {
		say("Nothing to discard.");
		return 0;
	}
	rescue_kept(ws);
	if (discard_for_good(ws, &err) < 0)
		return fail(&err);
	if (!ws->project || project_is_here(&ws->places, ws->project))
		say("Removed the workspace '%s' for good.", ws->name);
	else
		say("Removed the workspace '%s' of '%s' for good.", ws->name, ws->project);
	return 0;
}

static int discard_in(struct ws_workspace *located, const struct args *args)
{
	const struct discard_request request = {
		.paths = args->operands,
		.keep_ignored = args_has(args, "keep-ignored"),
		.purge = args_has(args, "purge"),
	};
	bool is_whole = !args->operand_count && !request.keep_ignored;
	scoped(ws_workspace) ws = NULL;
	struct discard_report report;
	struct ws_error err = { 0 };

	if (is_whole && request.purge)
		return purge(located, args);
	if (open_located(&ws, located, args, &err) < 0)
		return fail(&err);
	if (!args->operand_count)
		rescue_kept(ws);
	g_autoptr(GPtrArray) held = held_list_all(ws);

	if ((is_whole ? discard_all(ws, &report, &err)
		      : discard_some(ws, &request, &report, &err)) < 0)
		return fail(&err);
	report_discard(&request, &report);
	report_git(ws, held, is_whole);
	if (!is_whole)
		unpin_git(ws);
	close_and_gc(g_steal_pointer(&ws));
	return 0;
}

/* A script is not asked: it has named the workspace, and was told whose it is. */
static bool may_purge(const struct ws_workspace *ws)
{
	g_autofree char *answer = NULL;
	size_t size = 0;

	if (!project_is_foreign(&ws->places, ws->project) || !isatty(STDIN_FILENO) ||
	    !isatty(STDERR_FILENO))
		return true;
	tell("Discard the work in '%s' for good? [y/N]", ws->name);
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
			say("Workspace %s:", ws->address);
		fflush(stdout);
		code = discard_in(ws, args) ?: code;
	}
	return code;
}

static const struct verb_option options[] = {
	{ "keep-ignored", 0, NULL, "spare build output and caches" },
	{ "purge", 0, NULL, "free the space at once; this cannot be undone" },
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
