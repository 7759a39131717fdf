#include "../apply.h"
#include "../open.h"
#include "../output.h"
#include "../status.h"
#include "entries.h"
#include "terminal.h"
#include "view.h"

#include "apply/apply.h"
#include "apply/lock.h"
#include "changes/patch.h"
#include "ops/checkpoint.h"
#include "ops/open.h"
#include "ops/seen.h"

/*
 * Shows what the marks will do, and asks for the message, a way to settle conflicts, and consent.
 * Returns whether to go ahead. options then points into message.
 */
bool confirm(const struct entries *entries, GString *message, struct commit_options *options);

#define FOLD_MIN 4

static void add_file(struct sheet *sheet, const struct ws_workspace *ws, const struct entry *file,
		     enum mark mark)
{
	g_autofree char *name = style_change(ws, file->change);
	g_autofree char *warning = mark == MARK_APPLY ? patch_warning(file->change) : g_strdup("");

	sheet_add(sheet, COLOUR_PLAIN, "  %c %s%s", file->change->kind, name,
		  file->mark == MARK_MIXED ? " (some hunks)" : "");
	if (*warning)
		sheet_add(sheet, COLOUR_YELLOW, "    ! %s", warning);
}

/* A directory is one line if all in it has the mark, and none of that calls for a warning. */
static bool folds(const struct entry *entry, enum mark mark)
{
	if (!entry->depth || entry->files < FOLD_MIN || entry_mark(entry) != mark)
		return false;
	for (const struct entry *file = entry; mark == MARK_APPLY && file < entry->end; file++)
		if (file->change && (file->change->flags & FLAGS_DANGEROUS))
			return false;
	return true;
}

static void add_directory(struct sheet *sheet, const struct entry *entry)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autofree char *files = style_count(entry->files, "file");

	for (const struct entry *part = entry; part->depth; part = part->parent)
		g_string_prepend(name, part->name);
	sheet_add(sheet, COLOUR_PLAIN, "    %s (%s)", name->str, files);
}

static void add_marked(struct sheet *sheet, const struct entries *entries, enum mark mark)
{
	guint total = entries_count(entries, mark);
	g_autofree char *count = style_count(total, "change");

	if (!total)
		return;
	sheet_add(sheet, mark == MARK_APPLY ? COLOUR_GREEN : COLOUR_RED,
		  "%s %s:", mark == MARK_APPLY ? "Apply" : "Discard", count);
	for (const struct entry *entry = entries->first; entry < entries->end;) {
		bool is_folded = folds(entry, mark);

		if (is_folded)
			add_directory(sheet, entry);
		else if (entry_has_mark(entry, mark))
			add_file(sheet, entries->listing->changes->ws, entry, mark);
		entry = is_folded ? entry->end : entry + 1;
	}
	sheet_add(sheet, COLOUR_PLAIN, "%s", "");
}

/* The user may have edited the real files since the review began. */
static bool has_conflicts(const struct entries *entries)
{
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	g_autoptr(GArray) picks = entries_pick(entries, MARK_APPLY);
	unsigned flags = 0;

	for (guint i = 0; i < picks->len; i++)
		g_ptr_array_add(taken, (void *)g_array_index(picks, struct pick, i).change);
	/* Whatever keeps it from judging also stops the apply, which then says so. */
	changes_judge(entries->listing->changes, taken, &(struct ws_error){ 0 });
	for (guint i = 0; i < taken->len; i++)
		flags |= ((const struct change *)taken->pdata[i])->flags;
	return flags & FLAG_CONFLICT;
}

static bool ask_favor(struct backdrop backdrop, enum merge_favor *favor)
{
	int key = dialog_ask(
		backdrop,
		"In conflicts: m keep mine, a take the agent's, b write both with markers", "mab");

	if (key == 'm')
		*favor = FAVOR_MINE;
	else if (key == 'a')
		*favor = FAVOR_AGENT;
	else
		*favor = FAVOR_MARKERS;
	return key;
}

bool confirm(const struct entries *entries, GString *message, struct commit_options *options)
{
	bool commits = entries_count(entries, MARK_APPLY) && !options->no_commit;
	bool needs_favor = !options->favor && !options->branch && has_conflicts(entries);
	g_autofree char *pending = style_count(entries_count(entries, MARK_NONE), "change");
	g_autofree char *title = g_strdup_printf("Confirm: %u to apply, %u to discard",
						 entries_count(entries, MARK_APPLY),
						 entries_count(entries, MARK_DISCARD));
	scoped(sheet) sheet = sheet_new(title);
	struct backdrop backdrop = sheet_backdrop(sheet);

	add_marked(sheet, entries, MARK_APPLY);
	add_marked(sheet, entries, MARK_DISCARD);
	if (entries_count(entries, MARK_NONE))
		sheet_add(sheet, COLOUR_DIM, "Leave %s pending.", pending);
	if (needs_favor && !ask_favor(backdrop, &options->favor))
		return false;
	if (commits && !dialog_edit(backdrop, "Message (empty: composed): ", message))
		return false;

	int key = commits ? dialog_ask(backdrop,
				       "Go ahead? (y/n, or e to finish the message in your editor)",
				       "ye")
			  : dialog_ask(backdrop, "Go ahead? (y/n)", "y");
	options->edit = key == 'e';
	options->message = message->str[strspn(message->str, " ")] ? message->str : NULL;
	return key;
}

#define SPARED_SHOWN 20

struct review {
	struct ws_workspace *ws;
	const struct args *args;
	struct commit_options options;
	int64_t checkpoint;
	struct entries *entries;
};

static int apply_marked(const struct review *review, struct commit_options commit, bool *is_done)
{
	const struct changes *changes = review->entries->listing->changes;
	g_autoptr(GArray) picks = entries_pick(review->entries, MARK_APPLY);

	leave_partial(changes, picks);
	g_autoptr(GPtrArray) scope = picks_find_scope(picks, changes->diff);
	const struct apply_options options = { commit, (const char *const *)scope->pdata,
					       progress_on_terminal() };

	*is_done = !picks->len;
	return *is_done ? 0 : apply_picks(changes, picks, &options, false, is_done);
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

static int discard_marked(const struct review *review)
{
	g_autoptr(GArray) picks = entries_pick(review->entries, MARK_DISCARD);
	g_autoptr(GPtrArray) spared = g_ptr_array_new();
	struct ws_discard_result report;
	struct ws_error err = { 0 };

	if (!picks->len)
		return 0;
	if (discard_seen(review->entries->listing->changes, picks, spared, &report, &err) < 0)
		return fail(&err);
	if (report.dropped) {
		g_autofree char *count = style_count(report.changes, "change");

		unpin_git(review->ws);
		say("Discarded %s. To take that back: 'cowfs undo%s'.", count, workspace_option());
	}
	print_spared(review->ws, spared);
	return 0;
}

static void print_rest(struct ws_workspace *ws)
{
	scoped(ws_listing) rest = NULL;
	const struct listing_query query = { .changes.quick = true };
	struct ws_error err;

	if (listing_load(&rest, ws, &query, &err) < 0 || !rest->shown->len)
		return;
	g_autofree char *totals = describe_totals(rest);
	say("Still pending: %s.", totals);
}

/* Nothing is discarded unless the apply went through. */
static int carry_out(const struct review *review, struct commit_options options, bool *is_done)
{
	scoped_checkpoint checkpoint = { 0 };
	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, review->checkpoint);
	struct ws_error err = { 0 };

	/* A purge may have freed what was shown. */
	if (apply_lock(review->ws, &err) < 0 ||
	    checkpoint_lookup(review->ws->store, number, &checkpoint, &err) < 0) {
		*is_done = true;
		return fail(&err);
	}

	int code = apply_marked(review, options, is_done);
	if (*is_done) {
		code = discard_marked(review) ?: code;
		print_rest(review->ws);
	}
	apply_unlock(review->ws);
	ws_unlock(review->ws);
	return code;
}

static bool wants_to_return(void)
{
	g_autofree char *line = NULL;
	size_t size = 0;

	tell("Nothing was applied or discarded. Enter returns to your marks; Ctrl-C quits.");
	return getline(&line, &size, stdin) >= 0;
}

static int hold_review(const struct review *review)
{
	scoped(view) view = view_new(review->entries, review->options.flagged);
	g_autofree char *given = g_utf8_make_valid(review->options.message ?: "", -1);
	g_autoptr(GString) message = g_string_new(given);
	bool is_done = false;
	int code = 0;

	do {
		struct commit_options options;
		bool goes_on;

		if (terminal_open() != 0)
			return EXIT_FAILED;
		do {
			options = review->options;
			goes_on = browse(view);
		} while (goes_on && !confirm(review->entries, message, &options));
		terminal_close();
		if (!goes_on)
			break;
		code = carry_out(review, options, &is_done);
	} while (!is_done && wants_to_return());
	return code;
}

static int review_checkpoint(struct review *review, const struct checkpoint *checkpoint)
{
	const struct listing_query query = {
		.changes.at = checkpoint->generation,
		.paths = review->args->operands,
		.with_quiet = args_has(review->args, "ignored"),
	};
	scoped(ws_listing) listing = NULL;
	struct ws_error err = { 0 };

	if (listing_load(&listing, review->ws, &query, &err) < 0)
		return fail(&err);
	warn_of_index_changes(listing);
	if (!listing->shown->len) {
		say(listing->ignored.files || listing->scratch.files
			    ? "Nothing to review but ignored files; --ignored shows those."
			    : "Nothing to review.");
		/* It would only clutter the log. */
		if (checkpoint->id && !args_has(review->args, "at"))
			checkpoint_remove(review->ws->store, checkpoint->id);
		return 0;
	}

	scoped(entries) entries = entries_new(listing);
	review->checkpoint = checkpoint->id;
	review->entries = entries;
	return hold_review(review);
}

static int run_review(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped_checkpoint checkpoint = { 0 };
	struct review review = { .args = args };
	const char *at = args_value(args, "at");
	struct ws_error err = { 0 };

	if (read_commit_options(&review.options, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		tell("cowfs: cannot review: input and output must be a terminal");
		tell("In a script, use 'cowfs diff' and 'cowfs apply'.");
		return EXIT_FAILED;
	}
	if (at ? checkpoint_lookup(ws->store, at, &checkpoint, &err) < 0
	       : ws->dir && checkpoint_make(ws, CHECKPOINT_REVIEW, "review", &checkpoint, &err) < 0)
		return fail(&err);
	review.ws = ws;

	int code = review_checkpoint(&review, &checkpoint);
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
