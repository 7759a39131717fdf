#include "apply.h"
#include "open.h"
#include "output.h"
#include "status.h"
#include "style.h"

#include "apply/lock.h"
#include "apply/select.h"
#include "changes/patch.h"
#include "changes/units.h"
#include "policy/options.h"
#include "session/edit.h"

/* Asks about each of picks on standard input, hunk by hunk. Returns new picks: the chosen ones. */
GArray *ask_about_picks(const struct changes *changes, const GArray *picks);

struct interview {
	const struct changes *changes;
	struct stream stream;
	struct line_sink sink;
	bool has_quit;
};

static void print_help(void)
{
	say("y - apply this");
	say("n - leave this pending");
	say("a - apply this and the rest of the file");
	say("d - leave this and the rest of the file");
	say("s - split this hunk into smaller ones");
	say("q - leave all that follows, and apply what is chosen");
}

/* Returns one of keys. The end of the input quits. */
static int ask(struct interview *interview, const char *question, const char *keys)
{
	g_autofree char *line = NULL;
	size_t size = 0;

	for (;;) {
		stream_printf(&interview->stream, COLOUR_BOLD, "%s [%s,?]? ", question, keys);
		fflush(stdout);

		bool is_answered = getline(&line, &size, stdin) >= 0;
		int key = is_answered ? g_ascii_tolower(*g_strstrip(line)) : 'q';

		if (!is_answered || !isatty(STDIN_FILENO))
			stream_end(&interview->stream);
		interview->has_quit = key == 'q';
		if (g_ascii_isalpha(key) && strchr(keys, key))
			return key;
		print_help();
	}
}

static void print_heading(const struct interview *interview, const struct change *change)
{
	const struct ws_workspace *ws = interview->changes->ws;
	g_autofree char *name = style_change(ws, change);
	g_autofree char *warning = patch_warning(change);

	stream_printf(&interview->stream, COLOUR_BOLD, "%s", name);
	if (change->old->mode != change->new->mode)
		stream_printf(&interview->stream, COLOUR_PLAIN, " (mode %o => %o)",
			      change->old->mode & ALLPERMS, change->new->mode &ALLPERMS);
	if (*warning)
		stream_printf(&interview->stream, COLOUR_ALARM, " (%s)", warning);
	stream_end(&interview->stream);
}

static void ask_about_hunks(struct interview *interview, struct hunks *hunks)
{
	int key = 0;

	for (guint i = 0; i < hunks->list->len && !interview->has_quit && key != 'd';) {
		bool can_split = g_array_index(hunks->list, struct hunk, i).count > 1;

		if (key != 'a') {
			g_autofree char *question =
				g_strdup_printf("(%u/%u) Apply this hunk", i + 1, hunks->list->len);

			hunks_render(hunks, i, &interview->sink);
			key = ask(interview, question, can_split ? "y,n,a,d,s,q" : "y,n,a,d,q");
		}
		if (key == 's')
			say("Split into %u hunks.", hunks_split(hunks, i));
		else
			hunks_choose(hunks, i++, key == 'y' || key == 'a');
	}
}

static guint count_chosen(const struct hunks *hunks)
{
	guint count = 0;

	for (guint i = 0; i < hunks->edits->len; i++)
		count += g_array_index(hunks->edits, struct edit, i).chosen;
	return count;
}

static bool ask_about_whole(struct interview *interview, const struct change *change)
{
	const struct patch_style style = { .for_people = true };
	g_autofree char *path = style_path(interview->changes->ws, change->path);
	g_autofree char *question = g_strdup_printf("Apply this change to %s", path);

	patch_render(interview->changes, change, &style, &interview->sink);
	int key = ask(interview, question, "y,n,a,d,q");
	return key == 'y' || key == 'a';
}

/* Returns whether any of the change is chosen, and sets the pick's part if not all is. */
static bool ask_about(struct interview *interview, struct pick *pick)
{
	const struct change *change = pick->change;

	if (!S_ISREG(change->old->mode) || !S_ISREG(change->new->mode))
		return ask_about_whole(interview, change);

	scoped_comparison comparison = compare_change(interview->changes, change, false);
	if (comparison.body != BODY_TEXT)
		return ask_about_whole(interview, change);
	print_heading(interview, change);
	ask_about_hunks(interview, comparison.hunks);

	guint chosen = count_chosen(comparison.hunks);
	if (chosen > 0 && chosen < comparison.hunks->edits->len)
		pick->part = hunks_build(comparison.hunks);
	return chosen > 0;
}

GArray *ask_about_picks(const struct changes *changes, const GArray *picks)
{
	struct interview interview = { .changes = changes, .stream = stream_for(stdout) };
	GArray *chosen = picks_new();

	interview.sink = (struct line_sink){ stream_diff_line, &interview.stream };
	for (guint i = 0; i < picks->len && !interview.has_quit; i++) {
		const struct change *change = g_array_index(picks, struct pick, i).change;
		struct pick pick = { .change = change_as_rename(changes, change) };

		/* A move is one question, asked at its deletion. */
		if (!change->implied && pick.change->moved_to != change &&
		    ask_about(&interview, &pick))
			picks_add(chosen, pick);
	}
	picks_sort(chosen);
	return chosen;
}

static int check_combination(const struct args *args)
{
	static const char *const exclusive[][2] = {
		{ "no-commit", "edit" }, { "no-commit", "commits" }, { "no-commit", "branch" },
		{ "refs", "message" },   { "refs", "edit" },         { "refs", "patch" },
		{ "refs", "conflict" },  { "refs", "no-commit" },    { "refs", "commits" },
		{ "refs", "squash" },    { "refs", "branch" },       { "refs", "verify" },
	};
	const char *message = args_value(args, "message");

	for (size_t i = 0; i < G_N_ELEMENTS(exclusive); i++)
		if (args_has(args, exclusive[i][0]) && args_has(args, exclusive[i][1]))
			return args_misused(args, "--%s and --%s exclude each other",
					    exclusive[i][0], exclusive[i][1]);
	if (message && !message[strspn(message, " \t\n")] && !args_has(args, "edit"))
		return args_misused(args,
				    "the message is empty; leave out -m to have one composed");
	return 0;
}

int read_commit_options(struct commit_options *options, const struct args *args)
{
	static const char *const favors[] = {
		[FAVOR_MINE] = "mine",
		[FAVOR_AGENT] = "agent",
		[FAVOR_MARKERS] = "markers",
	};
	const char *favor = args_value(args, "conflict");

	*options = (struct commit_options){
		.message = args_value(args, "message"),
		.branch = args_value(args, "branch"),
		.edit = args_has(args, "edit"),
		.verify = args_has(args, "verify"),
		.flagged = args_has(args, "flagged"),
		.keep_commits = args_has(args, "commits"),
		.refs = args_has(args, "refs"),
		.no_commit = args_has(args, "no-commit"),
		.dry_run = args_has(args, "dry-run"),
	};
	for (size_t i = FAVOR_MINE; i < G_N_ELEMENTS(favors); i++)
		if (g_strcmp0(favor, favors[i]) == 0)
			options->favor = i;
	if (favor && options->favor == FAVOR_NONE)
		return args_misused(args, "--conflict takes agent, mine or markers, not '%s'",
				    favor);
	return check_combination(args);
}

static int read_config(struct commit_options *options, const struct ws_workspace *ws,
		       const struct args *args, struct ws_error *err)
{
	scoped(policy) policy = NULL;

	if (options->keep_commits || options->no_commit || options->refs ||
	    args_has(args, "squash") || args_has(args, "patch"))
		return 0;

	int rc = policy_load(&policy, &ws->places, ws->project, NULL, NULL, err);
	if (rc == 0)
		options->keep_commits = policy_switch(policy, OPTION_COMMITS);
	return rc;
}

static int load_changes(struct changes **out, struct ws_workspace *ws, const struct args *args,
			struct ws_error *err)
{
	int rc = apply_lock(ws, err);
	int64_t at = rc ?: option_generation(ws, args, "at", err) ?: ws_freeze(ws, err);
	if (at < 0)
		return (int)at;
	/* The plan finds conflicts itself; only questions show the costly flags. */
	return changes_load(out, ws,
			    &(struct changes_query){ .at = at, .quick = !args_has(args, "patch") },
			    err);
}

/* Where new repositories arrive from, ending in NULL; NULL for anywhere. */
static const char **find_scope(const struct ws_workspace *ws, const struct apply_filter *filter)
{
	if (filter->all && !filter->specs->len)
		return NULL;

	const char **scope = g_new0(const char *, filter->specs->len + 2);
	scope[0] = ws->project;
	for (guint i = 0; i < filter->specs->len; i++)
		scope[i] = ((const struct pathspec *)filter->specs->pdata[i])->path;
	return scope;
}

static void print_picks(const struct changes *changes, const struct plan *plan, const GArray *picks)
{
	for (guint i = 0; i < picks->len; i++) {
		const struct change *change = g_array_index(picks, struct pick, i).change;
		const struct change *shown = change_as_rename(changes, change);
		g_autofree char *name = style_change(changes->ws, shown);

		if (!change->implied && shown->moved_to != change && !plan_leaves(plan, change))
			say("  %c %s", shown->kind, name);
	}
}

static void print_outcome(const struct commit_options *options, const struct apply_report *report)
{
	g_autofree char *count = style_count(report->changes, "change");

	if (!report->changes && !report->summaries->len)
		say("Nothing to apply.");
	else if (options->branch)
		say("%s %s; the real files stay as they are.",
		    options->dry_run ? "Would commit" : "Committed", count);
	else
		say(options->dry_run ? "Would apply %s:" : "Applied %s.", count);
}

void leave_partial(const struct changes *changes, GArray *picks)
{
	scoped_selection left = { 0 };

	picks_drop_partial(picks, changes, &left);
	if (left.partial->len)
		say("Left whole, since only part of a move or a package was chosen:");
	print_partial(changes->ws, &left);
}

static bool agrees_to(const struct ws_workspace *ws, const GArray *losses)
{
	g_autofree char *answer = NULL;
	size_t size = 0;

	say("This apply:");
	print_losses(ws, losses, false);
	fputs("Go ahead? [y/N] ", stdout);
	fflush(stdout);
	if (getline(&answer, &size, stdin) < 0) {
		putchar('\n');
		return false;
	}
	g_strstrip(answer);
	return !g_ascii_strcasecmp(answer, "y") || !g_ascii_strcasecmp(answer, "yes");
}

int apply_picks(const struct changes *changes, const GArray *picks,
		const struct apply_options *options, bool may_ask, bool *is_done)
{
	g_autoptr(GArray) losses = g_array_new(false, false, sizeof(struct plan_loss));
	scoped(plan) plan = NULL;
	scoped_report report = { 0 };
	struct ws_error err;
	int rc = apply_plan(&plan, changes, picks, options, &err);

	progress_end();
	if (rc == 0 && plan_conflicts(plan)->len) {
		print_conflicts(changes->ws, plan);
		return EXIT_FAILED;
	}
	if (rc == 0 && options->commit.keep_commits)
		warn_of_commits(changes, &options->commit, options->scope);
	if (rc == 0 && !options->commit.branch)
		rc = plan_find_losses(plan, losses, &err);

	bool asks = rc == 0 && may_ask && losses->len;
	if (asks && !agrees_to(changes->ws, losses)) {
		say("Nothing was applied. 'cowfs discard%s PATH' drops a change that you do not "
		    "want.",
		    workspace_option());
		return EXIT_FAILED;
	}
	if (rc == 0)
		rc = apply_execute(plan, &report, &err);
	progress_end();
	if (rc != 0)
		return fail(&err);
	*is_done = true;
	print_outcome(&options->commit, &report);
	if (options->commit.dry_run && !options->commit.branch)
		print_picks(changes, plan, picks);
	if (!asks)
		print_losses(changes->ws, losses, options->commit.dry_run);
	print_apply_report(changes->ws, &report);
	return report.marked->len ? EXIT_FAILED : 0;
}

/* Applies what the user chooses of the offered picks. */
static int apply_chosen(const struct changes *changes, const GArray *offered,
			struct apply_options options, bool *is_done)
{
	struct ws_error err;

	/* Other workspaces go on while the user chooses. */
	apply_unlock(changes->ws);
	g_autoptr(GArray) picks = ask_about_picks(changes, offered);

	if (apply_lock(changes->ws, &err) < 0)
		return fail(&err);
	leave_partial(changes, picks);
	/* Even an apply of no file brings new repositories and the sandbox's commits. */
	if (!picks->len) {
		say("Nothing to apply.");
		*is_done = true;
		return 0;
	}

	g_autoptr(GPtrArray) scope = picks_find_scope(picks, changes->diff);
	for (guint i = scope->len - 1; i--;)
		if (!scope_covers(options.scope, scope->pdata[i]))
			g_ptr_array_remove_index(scope, i);
	options.scope = (const char *const *)scope->pdata;
	options.progress = progress_on_terminal();
	return apply_picks(changes, picks, &options, false, is_done);
}

static bool has_someone_to_ask(const struct args *args)
{
	return !args_has(args, "yes") && !args_has(args, "dry-run") && isatty(STDIN_FILENO) &&
	       isatty(STDOUT_FILENO);
}

static int apply_changes(const struct changes *changes, const struct args *args,
			 struct apply_options options)
{
	const struct ws_workspace *ws = changes->ws;
	g_autoptr(GPtrArray) specs = pathspecs_resolve(changes->diff, args->operands);
	const struct apply_filter filter = { specs, args_has(args, "all"), options.commit.flagged };
	g_autofree const char **scope = find_scope(ws, &filter);
	scoped_selection selection = { 0 };
	struct ws_error err;
	bool is_done = false;

	if (apply_select(&selection, changes, &filter, &err) < 0)
		return fail(&err);
	if (!ws->dir) {
		say("Nothing to apply.");
		return 0;
	}

	g_autofree char *command = g_strconcat("cowfs apply", workspace_option(), NULL);

	options.scope = scope;
	options.progress = progress_on_terminal();
	int code = args_has(args, "patch")
			   ? apply_chosen(changes, selection.picks, options, &is_done)
			   : apply_picks(changes, selection.picks, &options,
					 has_someone_to_ask(args), &is_done);
	if (is_done)
		print_left_over(ws, &selection, command, specs->len > 0);
	return code;
}

static int apply_refs(const struct changes *changes, const struct args *args,
		      struct apply_options options)
{
	g_autoptr(GPtrArray) specs = pathspecs_resolve(changes->diff, args->operands);
	const struct apply_filter filter = { specs, args_has(args, "all"), options.commit.flagged };
	g_autofree const char **scope = find_scope(changes->ws, &filter);
	g_autoptr(GArray) no_picks = g_array_new(false, false, sizeof(struct pick));
	scoped(plan) plan = NULL;
	scoped_report report = { 0 };
	struct ws_error err;

	for (guint i = 0; i < specs->len; i++)
		if (!g_file_test(scope[i], G_FILE_TEST_IS_DIR))
			return args_misused(
				args,
				"--refs takes the directories of repositories, and '%s' is none",
				scope[i]);
	options.scope = scope;
	if (changes->ws->dir && (apply_plan(&plan, changes, no_picks, &options, &err) < 0 ||
				 apply_execute(plan, &report, &err) < 0))
		return fail(&err);
	if (!plan || !report.summaries->len)
		say("No branch or tag to bring.");
	else
		say("Your files, index and HEAD stay as they are.");
	if (plan)
		print_apply_report(changes->ws, &report);
	return 0;
}

static int run_apply(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped(changes) changes = NULL;
	struct apply_options options = { 0 };
	struct ws_error err;

	if (read_commit_options(&options.commit, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    read_config(&options.commit, ws, args, &err) < 0 ||
	    load_changes(&changes, ws, args, &err) < 0)
		return fail(&err);
	return options.commit.refs ? apply_refs(changes, args, options)
				   : apply_changes(changes, args, options);
}

const struct verb apply_verb = {
	.name = "apply",
	.operands = "[PATH...]",
	.summary = "Write changes to the real files, and commit them",
	.examples = "cowfs apply -m 'Add retry'\n"
		    "cowfs apply -p src\n"
		    "cowfs apply ~/.bashrc\n"
		    "cowfs apply --commits --branch proposal\n"
		    "cowfs apply --refs\n",
	.options =
		(const struct verb_option[]){
			{ "message", 'm', "MSG",
			  "the commit message; by default, one is composed" },
			{ "edit", 'e', NULL, "open the message in the editor" },
			{ "patch", 'p', NULL, "choose hunk by hunk; the rest stays pending" },
			{ "dry-run", 'n', NULL, "only say what would happen" },
			{ "yes", 'y', NULL, "do not ask before destroying what git lacks" },
			{ "all", 0, NULL, "take changes in every root, not only the project" },
			{ "flagged", 0, NULL, "take autorun and secret changes too" },
			{ "at", 0, "CHECKPOINT", "take the changes as they were then" },
			{ "conflict", 0, "agent|mine|markers", "settle conflicts that way" },
			{ "no-commit", 0, NULL, "only write the files" },
			{ "commits", 0, NULL, "keep the commits made in the sandbox" },
			{ "squash", 0, NULL, "make one commit, whatever the config says" },
			{ "branch", 0, "NAME", "commit to a branch, and leave the files alone" },
			{ "refs", 0, NULL, "bring only the branches and tags made in the sandbox" },
			{ "verify", 0, NULL, "run the repository's commit hooks" },
			{ 0 },
		},
	.run = run_apply,
};
