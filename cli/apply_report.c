/* Prints the progress and the result of an apply. */

#include "apply.h"

#include "base/path.h"

#define NAMED_MAX 20        /* paths in one list */
#define SHORTENED_WIDTH 100 /* of a path that may be too deep to read */
#define PROGRESS_DELAY (G_USEC_PER_SEC / 2)
#define PROGRESS_INTERVAL (G_USEC_PER_SEC / 10)

/* The progress line. due is the earliest time at which to draw it again. */
static struct {
	int64_t due;
	bool is_shown;
} line;

void progress_end(void)
{
	if (line.is_shown)
		fputs("\r\033[K", stderr);
	line.is_shown = false;
}

static void show_progress(const char *activity, size_t done, size_t total,
			  void *context G_GNUC_UNUSED)
{
	int64_t now = g_get_monotonic_time();

	line.due = line.due ?: now + PROGRESS_DELAY;
	/* The line goes when an activity ends: an editor or a hook may use the terminal next. */
	if (done == total) {
		progress_end();
	} else if (done == 0 || now >= line.due) {
		if (done == 0)
			fprintf(stderr, "\r%s...\033[K", activity);
		else
			fprintf(stderr, "\r%s: %zu%% (%zu/%zu)\033[K", activity, done * 100 / total,
				done, total);
		line.is_shown = true;
		line.due = now + PROGRESS_INTERVAL;
	}
}

struct progress progress_on_terminal(void)
{
	line.due = 0;
	if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
		return (struct progress){ 0 };
	return (struct progress){ .tell = show_progress };
}

void print_apply_report(const struct ws_workspace *ws, const struct apply_report *report)
{
	for (guint i = 0; i < report->summaries->len; i++)
		say("  %s", (char *)report->summaries->pdata[i]);
	if (report->history) {
		g_autofree char *place = style_path(ws, report->history);

		say("  Recorded what no repository of yours takes: git -C %s log -p", place);
	}
	for (guint i = 0; i < report->warnings->len; i++)
		tell("cowfs: %s", (char *)report->warnings->pdata[i]);
	if (report->marked->len)
		tell("cowfs: conflict markers to resolve, in files that stay uncommitted:");
	tell_paths(ws, report->marked, G_MAXUINT, "");
}

static void print_conflicts(const struct ws_workspace *ws, const GArray *conflicts,
			    bool only_in_use)
{
	g_autofree char *count = style_count(conflicts->len, "conflict");

	tell("cowfs: cannot apply: %s with the real files, so nothing is written", count);
	for (guint i = 0; i < MIN(conflicts->len, NAMED_MAX); i++) {
		const struct plan_conflict *conflict =
			&g_array_index(conflicts, struct plan_conflict, i);
		g_autofree char *path = style_path(ws, conflict->path);

		tell("  %s: %s", path, conflict->why);
	}
	if (conflicts->len > NAMED_MAX)
		tell("  and %u more, which 'cowfs status%s' lists", conflicts->len - NAMED_MAX,
		     workspace_option());
	tell("Ways out:");
	tell("  --conflict=mine      keep your side of each conflict");
	if (!only_in_use) {
		tell("  --conflict=agent     take the sandbox's side");
		tell("  --conflict=markers   write both sides of text, and resolve them yourself");
		tell("  cowfs sync%s           put the markers in the sandbox, for the agent to "
		     "resolve",
		     workspace_option());
	}
	tell("  cowfs apply%s PATH...  take other changes first", workspace_option());
}

/* How many consecutive losses, from first on, are directly in dir. */
static guint count_neighbours(const GArray *losses, guint first, const char *dir)
{
	guint end = first;

	for (; end < losses->len; end++) {
		const char *name =
			path_below(g_array_index(losses, struct plan_loss, end).path, dir);

		if (!name || strchr(name, '/'))
			break;
	}
	return end - first;
}

void print_losses(const struct ws_workspace *ws, const GArray *losses, bool is_complete)
{
	for (guint i = 0; i < losses->len;) {
		const struct plan_loss *loss = &g_array_index(losses, struct plan_loss, i);
		g_autofree char *dir = path_parent(loss->path);
		guint count = is_complete ? 1 : count_neighbours(losses, i, dir);
		bool is_folded = count > NAMED_MAX;
		g_autofree char *path = style_path(ws, is_folded ? dir : loss->path);

		if (is_folded)
			say("  destroys %u files in %s/ (git has no copy)", count, path);
		else
			say("  destroys %s (%s)", path,
			    loss->is_deleted ? "git has no copy" : "removes what git lacks");
		i += is_folded ? count : 1;
	}
	if (losses->len)
		say("  For %d days, 'cowfs undo%s' brings that back.", UNDO_DAYS,
		    workspace_option());
}

static const char *why_left(const struct change *change)
{
	if (change_why_inapplicable(change))
		return change_why_inapplicable(change);
	if (change->flags & FLAG_SECRET)
		return "would replace or join hidden files";
	return change->why_autorun ?: "belongs to git";
}

static void print_changes(const struct ws_workspace *ws, const GPtrArray *changes)
{
	for (guint i = 0; i < MIN(changes->len, NAMED_MAX); i++) {
		const struct change *change = changes->pdata[i];
		g_autofree char *whole = style_path(ws, change->path);
		g_autofree char *path = change_why_inapplicable(change)
						? style_shorten(whole, SHORTENED_WIDTH)
						: g_strdup(whole);

		say("  %s (%s)", path, why_left(change));
	}
	if (changes->len > NAMED_MAX)
		say("  and %u more", changes->len - NAMED_MAX);
}

/* Whether --flagged would apply any of these. It never applies files in a git directory. */
static bool flagged_takes_any(const GPtrArray *held)
{
	for (guint i = 0; i < held->len; i++)
		if (!change_is_in_git_dir(held->pdata[i]))
			return true;
	return false;
}

/* Lists each change that stays pending because a change that it needs does. */
static void print_partial(const struct ws_workspace *ws, const struct selection *selection)
{
	const GPtrArray *partial = selection->partial;

	for (guint i = 0; i < MIN(partial->len, NAMED_MAX); i++) {
		const struct change *change = partial->pdata[i];
		const struct change *lacked = g_hash_table_lookup(selection->lacks, change);
		g_autofree char *path = style_path(ws, change->path);
		g_autofree char *other = style_path(ws, lacked->path);

		if (change->moved_to == lacked)
			say("  %s (moved to %s)", path, other);
		else if (change->moved_from == lacked)
			say("  %s (moved from %s)", path, other);
		else
			say("  %s (goes with %s)", path, other);
	}
	if (partial->len > NAMED_MAX)
		say("  and %u more", partial->len - NAMED_MAX);
}

/* Names the roots of the ignored and scratch changes whose newly_ignored equals newly. */
static void print_ignored(const struct ws_workspace *ws, const GPtrArray *ignored, bool newly,
			  const char *command)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const char *root = NULL;
	guint files = 0, roots = 0;

	/* Directories come first, since loose files may be many. */
	for (int wants_dir = 1; wants_dir >= 0; wants_dir--) {
		for (guint i = 0; i < ignored->len; i++) {
			const struct change *change = ignored->pdata[i];
			const char *own = change->disposable_root ?: change->path;
			bool is_dir = strcmp(own, change->path) != 0 || change_is_dir(change);

			if (change->newly_ignored != newly || is_dir != wants_dir)
				continue;
			files++;
			if (g_strcmp0(root, own) == 0 || ++roots > NAMED_MAX) {
				root = own;
				continue;
			}
			g_autofree char *name = style_path(ws, root = own);
			g_string_append_printf(names, "%s%s%s", roots > 1 ? ", " : "", name,
					       is_dir ? "/" : "");
		}
	}
	if (!files)
		return;
	if (roots > NAMED_MAX)
		g_string_append_printf(names, " and %u more", roots - NAMED_MAX);

	g_autofree char *count = style_count(files, newly ? "file" : "ignored or scratch file");
	say("Left %s%s; '%s PATH' takes one of these:", count,
	    newly ? " that only the sandbox's edit to .gitignore ignores" : "", command);
	say("  %s", names->str);
}

/* Says what stays pending, and how to apply it. by_path says that the user named paths. */
static void print_left_over(const struct ws_workspace *ws, const struct selection *selection,
			    bool by_path)
{
	g_autofree char *command = g_strconcat("cowfs apply", workspace_option(), NULL);
	g_autofree char *elsewhere =
		style_count(selection->elsewhere, by_path ? "other change" : "change");

	if (selection->held->len) {
		say("Held back; take one with '%s FILE'%s:", command,
		    flagged_takes_any(selection->held) ? ", or add --flagged" : "");
		print_changes(ws, selection->held);
	}
	if (selection->partial->len) {
		say("Left whole; '%s PATH...' takes these if you also name what they go with:",
		    command);
		print_partial(ws, selection);
	}
	if (selection->special->len) {
		say("Never applied:");
		print_changes(ws, selection->special);
	}
	if (selection->system)
		say("Left the system changes, which stay in the workspace.");
	if (selection->is_uncounted)
		say("'cowfs status' lists what is still pending.");
	else if (selection->elsewhere && by_path)
		say("Left %s pending.", elsewhere);
	else if (selection->elsewhere)
		say("Left %s outside the project: '%s PATH' or --all takes more.", elsewhere,
		    command);
	print_ignored(ws, selection->ignored, true, command);
	print_ignored(ws, selection->ignored, false, command);
}

static void print_incomplete(const struct selection *left, void *context)
{
	const struct apply_output *output = context;

	say("Left whole, since only part of a move or a package was chosen:");
	print_partial(output->ws, left);
}

static void print_other_branch(const struct gitstate_work *work, void *context G_GNUC_UNUSED)
{
	tell("cowfs: The commits of branch '%s' in '%s' go on your current branch. "
	     "'cowfs apply --refs%s' brings that branch itself instead.",
	     work->branch, work->top, workspace_option());
}

static void print_applied(const struct apply_output *output, const struct ws_apply_result *result)
{
	const struct commit_options *commit = &output->options.commit;
	g_autofree char *count = style_count(result->report->changes, "change");

	if (!result->report->changes && !result->report->summaries->len)
		say("Nothing to apply.");
	else if (commit->branch)
		say("%s %s; the real files stay as they are.",
		    commit->dry_run ? "Would commit" : "Committed", count);
	else
		say(commit->dry_run ? "Would apply %s:" : "Applied %s.", count);
	for (guint i = 0; result->planned && !commit->branch && i < result->planned->len; i++) {
		const struct change *change = result->planned->pdata[i];
		g_autofree char *name = style_change(output->ws, change);

		say("  %c %s", change->kind, name);
	}
	if (!output->has_asked)
		print_losses(output->ws, result->losses, commit->dry_run);
}

static void print_result(const struct ws_apply_result *result, void *context)
{
	struct apply_output *output = context;
	const struct apply_report *report = result->report;

	if (result->conflicts) {
		print_conflicts(output->ws, result->conflicts, result->only_in_use);
		output->is_stopped = true;
		return;
	}
	if (output->options.commit.refs)
		say(report && report->summaries->len
			    ? "Your files, index and HEAD stay as they are."
			    : "No branch or tag to bring.");
	else if (report)
		print_applied(output, result);
	else if (result->selection)
		say("Nothing to apply.");
	if (report)
		print_apply_report(output->ws, report);
	if (result->selection)
		print_left_over(output->ws, result->selection, output->options.paths[0]);
	output->has_markers = report && report->marked->len;
}

void apply_output_init(struct apply_output *output, const struct ws_workspace *ws,
		       struct commit_options commit)
{
	const struct ws_apply_options options = {
		.commit = commit,
		.progress = commit.refs ? (struct progress){ 0 } : progress_on_terminal(),
		.incomplete = print_incomplete,
		.other_branch = print_other_branch,
		.finished = print_result,
		.context = output,
	};

	*output = (struct apply_output){ .ws = ws, .options = options };
}

int apply_exit_code(const struct apply_output *output, int rc, const struct ws_error *err)
{
	if (rc != 0 && !output->is_stopped)
		return fail(err);
	return rc != 0 || output->has_markers ? EXIT_FAILED : 0;
}
