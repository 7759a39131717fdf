#include "apply.h"
#include "open.h"
#include "output.h"
#include "style.h"

#include "base/path.h"
#include "changes/reconcile.h"

#define NAMED_MAX 20        /* paths in one list */
#define SHORTENED_WIDTH 100 /* of a path that may be too deep to read */
#define PROGRESS_DELAY (G_USEC_PER_SEC / 2)
#define PROGRESS_INTERVAL (G_USEC_PER_SEC / 10)

/* There is one terminal, so there is one line. */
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

	/* An editor or a hook may want the terminal between two activities. */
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
	line.due = g_get_monotonic_time() + PROGRESS_DELAY;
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
	for (guint i = 0; i < report->marked->len; i++) {
		g_autofree char *path = style_path(ws, report->marked->pdata[i]);

		tell("  %s", path);
	}
}

static bool are_all_in_use(const GArray *conflicts)
{
	for (guint i = 0; i < conflicts->len; i++)
		if (g_array_index(conflicts, struct plan_conflict, i).why !=
		    conflict_describe(CONFLICT_IN_USE))
			return false;
	return true;
}

void print_conflicts(const struct ws_workspace *ws, const struct plan *plan)
{
	const GArray *conflicts = plan_conflicts(plan);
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
	if (!are_all_in_use(conflicts)) {
		tell("  --conflict=agent     take the sandbox's side");
		tell("  --conflict=markers   write both sides of text, and resolve them yourself");
		tell("  cowfs sync%s           put the markers in the sandbox, for the agent to "
		     "resolve",
		     workspace_option());
	}
	tell("  cowfs apply%s PATH...  take other changes first", workspace_option());
}

/* How many losses from first on lie in its directory. */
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
	if (!change_is_applicable(change))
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
		g_autofree char *path = change_is_applicable(change)
						? g_strdup(whole)
						: style_shorten(whole, SHORTENED_WIDTH);

		say("  %s (%s)", path, why_left(change));
	}
	if (changes->len > NAMED_MAX)
		say("  and %u more", changes->len - NAMED_MAX);
}

static bool flagged_takes_any(const GPtrArray *held)
{
	for (guint i = 0; i < held->len; i++)
		if (!change_is_in_git_dir(held->pdata[i]))
			return true;
	return false;
}

void print_partial(const struct ws_workspace *ws, const struct selection *selection)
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

/* Names the directories of the ignored and scratch changes that are newly ignored, or the others.
 */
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
			const char *own = change->quiet_root ?: change->path;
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

void print_left_over(const struct ws_workspace *ws, const struct selection *selection,
		     const char *command, bool by_path)
{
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
	if (selection->elsewhere && by_path)
		say("Left %s pending.", elsewhere);
	else if (selection->elsewhere)
		say("Left %s outside the project: '%s PATH' or --all takes more.", elsewhere,
		    command);
	print_ignored(ws, selection->ignored, true, command);
	print_ignored(ws, selection->ignored, false, command);
}
