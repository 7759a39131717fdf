/* The review verb: shows the screen, asks for confirmation, then applies and discards the marks. */

#include "../apply.h"
#include "../status.h"
#include "tui.h"

#define FOLD_MIN 4 /* files in a directory, for it to be confirmed as one line */
#define SPARED_SHOWN 20

static void add_file(struct popup *popup, const struct ws_workspace *ws, const struct entry *file,
		     enum mark mark)
{
	g_autofree char *name = style_change(ws, file->change);
	g_autofree char *warning = mark == MARK_APPLY ? change_warning(file->change) : g_strdup("");

	popup_add(popup, COLOUR_PLAIN, "  %c %s%s", file->change->kind, name,
		  file->mark == MARK_MIXED ? " (some hunks)" : "");
	if (*warning)
		popup_add(popup, COLOUR_YELLOW, "    ! %s", warning);
}

/* Whether a directory is listed as one line: all its files have the mark, and no warning. */
static bool folds(const struct entry *entry, enum mark mark)
{
	if (!entry->depth || entry->files < FOLD_MIN || entry_mark(entry) != mark)
		return false;
	for (const struct entry *file = entry; mark == MARK_APPLY && file < entry->end; file++)
		if (file->change && (file->change->flags & FLAGS_DANGEROUS))
			return false;
	return true;
}

static void add_directory(struct popup *popup, const struct entry *entry)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autofree char *files = style_count(entry->files, "file");

	for (const struct entry *part = entry; part->depth; part = part->parent)
		g_string_prepend(name, part->name);
	popup_add(popup, COLOUR_PLAIN, "    %s (%s)", name->str, files);
}

static void add_marked(struct popup *popup, const struct entries *entries, enum mark mark)
{
	guint total = entries_count(entries, mark);
	g_autofree char *count = style_count(total, "change");

	if (!total)
		return;
	popup_add(popup, mark == MARK_APPLY ? COLOUR_GREEN : COLOUR_RED,
		  "%s %s:", mark == MARK_APPLY ? "Apply" : "Discard", count);
	for (const struct entry *entry = entries->first; entry < entries->end;) {
		bool is_folded = folds(entry, mark);

		if (is_folded)
			add_directory(popup, entry);
		else if (entry_has_mark(entry, mark))
			add_file(popup, entries->listing->ws, entry, mark);
		entry = is_folded ? entry->end : entry + 1;
	}
	popup_add(popup, COLOUR_PLAIN, "%s", "");
}

/* Checks again, since the user may have edited the real files during the review. */
static bool has_conflicts(const struct entries *entries)
{
	g_autoptr(GArray) picks = entries_pick(entries, MARK_APPLY);

	return ws_review_has_conflicts(entries->listing, picks);
}

static bool ask_favor(struct background background, enum merge_favor *favor)
{
	int key = dialog_ask(
		background,
		"In conflicts: m keep mine, a take the agent's, b write both with markers", "mab");

	if (key == 'm')
		*favor = FAVOR_MINE;
	else if (key == 'a')
		*favor = FAVOR_AGENT;
	else
		*favor = FAVOR_MARKERS;
	return key;
}

/*
 * Shows what the marks will do, and asks how to resolve conflicts, for the message, and whether to
 * go ahead. Returns the last answer. options->message then points into message.
 */
static bool confirm(const struct entries *entries, GString *message, struct commit_options *options)
{
	bool commits = entries_count(entries, MARK_APPLY) && !options->no_commit;
	bool needs_favor = !options->favor && !options->branch && has_conflicts(entries);
	g_autofree char *pending = style_count(entries_count(entries, MARK_NONE), "change");
	g_autofree char *title = g_strdup_printf("Confirm: %u to apply, %u to discard",
						 entries_count(entries, MARK_APPLY),
						 entries_count(entries, MARK_DISCARD));
	scoped(popup) popup = popup_new(title);
	struct background background = popup_background(popup);

	add_marked(popup, entries, MARK_APPLY);
	add_marked(popup, entries, MARK_DISCARD);
	if (entries_count(entries, MARK_NONE))
		popup_add(popup, COLOUR_DIM, "Leave %s pending.", pending);
	if (needs_favor && !ask_favor(background, &options->favor))
		return false;
	if (commits && !dialog_edit(background, "Message (empty: composed): ", message))
		return false;

	int key = commits ? dialog_ask(background,
				       "Go ahead? (y/n, or e to finish the message in your editor)",
				       "ye")
			  : dialog_ask(background, "Go ahead? (y/n)", "y");
	options->edit = key == 'e';
	options->message = message->str[strspn(message->str, " ")] ? message->str : NULL;
	return key;
}

static void print_spared(const struct ws_workspace *ws, const GPtrArray *spared)
{
	if (spared->len)
		say("Not discarded, since newer work or other changes would go too:");
	for (guint i = 0; i < MIN(spared->len, SPARED_SHOWN); i++) {
		g_autofree char *name = style_change(ws, spared->pdata[i]);

		say("  %s", name);
	}
	if (spared->len > SPARED_SHOWN)
		say("  and %u more", spared->len - SPARED_SHOWN);
}

static void print_rest(struct ws_workspace *ws)
{
	scoped(ws_listing) rest = NULL;
	const struct ws_status_options options = { .quick = true };
	struct ws_error err;

	if (ws_status(&rest, ws, &options, &err) < 0 || !rest->shown->len)
		return;
	g_autofree char *totals = describe_totals(rest);
	say("Still pending: %s.", totals);
}

/* Applies and discards what is marked. Returns the exit code. */
static int carry_out(const struct entries *entries, struct commit_options commit, bool *can_retry)
{
	struct ws_workspace *ws = entries->listing->ws;
	g_autoptr(GArray) to_apply = entries_pick(entries, MARK_APPLY);
	g_autoptr(GArray) to_discard = entries_pick(entries, MARK_DISCARD);
	struct ws_review_result result;
	struct apply_output output;
	struct ws_error err = { 0 };

	apply_output_init(&output, ws, commit);
	int rc = ws_review_finish(entries->listing, to_apply, to_discard, &output.options, &result,
				  &err);
	int code = apply_exit_code(&output, rc, &err);
	g_autoptr(GPtrArray) spared = result.spared;
	g_autofree char *count = style_count(result.discarded, "change");

	if (result.discarded)
		say("Discarded %s. To take that back: 'cowfs undo%s'.", count, workspace_option());
	if (rc == 0)
		print_spared(ws, spared);
	if (spared)
		print_rest(ws);
	*can_retry = result.can_retry;
	return code;
}

static bool wants_to_return(void)
{
	g_autofree char *line = NULL;
	size_t size = 0;

	tell("Nothing was applied or discarded. Enter returns to your marks; Ctrl-C quits.");
	return getline(&line, &size, stdin) >= 0;
}

static void restore_marks(struct tui *tui)
{
	guint count = entries_load_marks(tui->entries);

	if (count)
		tui_notify(tui, "Your last review marked %u file%s. U unmarks all.", count,
			   plural(count));
}

/* Closes the screen once the marks are saved, since a hang-up is ignored only until then. */
static int close_screen(const struct entries *entries, bool is_past, bool quits)
{
	struct ws_error err = { 0 };
	int rc = entries_save_marks(entries, is_past, &err);

	terminal_close();
	if (!quits)
		return 0;
	if (rc < 0)
		return fail(&err);
	if (entries_count(entries, MARK_APPLY) || entries_count(entries, MARK_DISCARD))
		say("Nothing was applied or discarded. The next review starts with your marks.");
	return 0;
}

/* Marks that were carried out must not come back with an undo. */
static void forget_marks(const struct entries *entries, bool is_past)
{
	struct ws_error err = { 0 };

	for (struct entry *file = entries->first; file < entries->end; file++)
		entry_set_mark(file, MARK_NONE);
	if (entries_save_marks(entries, is_past, &err) < 0)
		notify(err.message);
}

/* Shows the screen until the user quits or the marks are carried out. Returns the exit code. */
static int review_listing(const struct ws_listing *listing, const struct commit_options *defaults,
			  bool is_past)
{
	scoped(entries) entries = entries_new(listing);
	scoped(tui) tui = tui_new(entries, defaults->flagged);
	g_autofree char *given = g_utf8_make_valid(defaults->message ?: "", -1);
	g_autoptr(GString) message = g_string_new(given);
	bool can_retry = false;
	int code = 0;

	restore_marks(tui);
	do {
		struct commit_options options;
		bool goes_on;

		if (terminal_open() != 0)
			return EXIT_FAILED;
		do {
			options = *defaults;
			goes_on = browse(tui);
		} while (goes_on && !confirm(entries, message, &options));
		int closed = close_screen(entries, is_past, !goes_on);
		if (!goes_on)
			return closed ?: code;
		code = carry_out(entries, options, &can_retry);
	} while (can_retry && wants_to_return());
	if (code == 0)
		forget_marks(entries, is_past);
	return code;
}

static int review(struct ws_workspace *ws, const struct args *args,
		  const struct commit_options *defaults)
{
	const struct ws_status_options options = status_options_from(args);
	scoped(ws_listing) listing = NULL;
	struct ws_error err = { 0 };

	if (ws_review_start(&listing, ws, &options, &err) < 0)
		return fail(&err);
	warn_of_index_changes(listing);
	if (listing->shown->len)
		return review_listing(listing, defaults, options.at != NULL);
	say(listing->ignored.files || listing->scratch.files
		    ? "Nothing to review but ignored files; --ignored shows those."
		    : "Nothing to review.");
	return 0;
}

static int run_review(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	struct commit_options defaults;
	struct ws_error err = { 0 };

	if (read_commit_options(&defaults, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		tell("cowfs: cannot review: input and output must be a terminal");
		tell("In a script, use 'cowfs diff' and 'cowfs apply'.");
		return EXIT_FAILED;
	}

	int code = review(ws, args, &defaults);
	ws_close_and_gc(g_steal_pointer(&ws));
	return code;
}

const struct verb review_verb = {
	.name = "review",
	.operands = "[PATH...]",
	.summary = "Pick files and hunks on a full screen, then apply or discard them",
	.examples = "cowfs review\n"
		    "cowfs review src '*.md'\n"
		    "cowfs review --at 'tests pass' --branch proposal\n",
	.options =
		(const struct verb_option[]){
			{ "ignored", 0, NULL, "also show ignored and scratch files" },
			{ "at", 0, "CHECKPOINT", "review the changes as they were then" },
			{ "flagged", 0, NULL, "let a directory's mark take flagged files too" },
			{ "message", 'm', "MSG", "the commit message to start from" },
			{ "conflict", 0, "agent|mine|markers",
			  "settle conflicts that way, unasked" },
			{ "no-commit", 0, NULL, "only write the files" },
			{ "branch", 0, "NAME", "commit to a branch, and leave the files alone" },
			{ "verify", 0, NULL, "run the repository's commit hooks" },
			{ 0 },
		},
	.run = run_review,
};
