/* The apply verb: its options, and the questions that it asks. */

#include "apply.h"

#include <sys/stat.h>

static void print_help(void)
{
	say("y - apply this");
	say("n - leave this pending");
	say("a - apply this and the rest of the file");
	say("d - leave this and the rest of the file");
	say("s - split this hunk into smaller ones");
	say("q - leave all that follows, and apply what is chosen");
}

/* Asks until the answer is one of keys, and returns it. The end of the input counts as q. */
static int ask(struct apply_output *output, const char *question, const char *keys)
{
	const struct stream stream = stream_for(stdout);
	g_autofree char *line = NULL;
	size_t size = 0;

	for (;;) {
		stream_printf(&stream, COLOUR_BOLD, "%s [%s,?]? ", question, keys);
		fflush(stdout);

		bool is_answered = getline(&line, &size, stdin) >= 0;
		int key = is_answered ? g_ascii_tolower(*g_strstrip(line)) : 'q';

		if (!is_answered || !isatty(STDIN_FILENO))
			stream_end(&stream);
		/* Restarts the progress line's delay, so that the wait for an answer is not
		 * counted. */
		progress_on_terminal();
		output->has_quit = key == 'q';
		if (g_ascii_isalpha(key) && strchr(keys, key))
			return key;
		print_help();
	}
}

static void print_heading(const struct stream *stream, const struct ws_workspace *ws,
			  const struct change *change)
{
	g_autofree char *name = style_change(ws, change);
	g_autofree char *warning = change_warning(change);
	uint32_t old = version_mode(change->old), new = version_mode(change->new);

	stream_printf(stream, COLOUR_BOLD, "%s", name);
	if (old != new)
		stream_printf(stream, COLOUR_PLAIN, " (mode %o => %o)", old & ALLPERMS,
			      new &ALLPERMS);
	if (*warning)
		stream_printf(stream, COLOUR_ALARM, " (%s)", warning);
	stream_end(stream);
}

/* Returns how many hunks the user has chosen. */
static guint ask_about_hunks(struct apply_output *output, struct hunks *hunks,
			     const struct line_sink *sink)
{
	guint chosen = 0;
	int key = 0;

	for (guint i = 0; i < hunks_count(hunks) && !output->has_quit && key != 'd';) {
		if (key != 'a') {
			g_autofree char *question = g_strdup_printf("(%u/%u) Apply this hunk",
								    i + 1, hunks_count(hunks));

			hunks_render(hunks, i, sink);
			key = ask(output, question,
				  hunks_can_split(hunks, i) ? "y,n,a,d,s,q" : "y,n,a,d,q");
		}
		if (key == 's') {
			say("Split into %u hunks.", hunks_split(hunks, i));
			continue;
		}
		hunks_choose(hunks, i++, key == 'y' || key == 'a');
		chosen += key == 'y' || key == 'a';
	}
	return chosen;
}

/* The choose callback of apply -p: asks about each hunk, or else about the whole change. */
static bool ask_about_change(const struct changes *changes, struct pick *pick, void *context)
{
	struct apply_output *output = context;
	struct stream stream = stream_for(stdout);
	const struct line_sink sink = { stream_diff_line, &stream };

	if (output->has_quit)
		return false;

	scoped(hunks) hunks = ws_hunks(changes, pick->change);
	if (!hunks) {
		g_autofree char *path = style_path(output->ws, pick->change->path);
		g_autofree char *question = g_strdup_printf("Apply this change to %s", path);

		ws_diff_one(changes, pick->change, &sink);
		return strchr("ya", ask(output, question, "y,n,a,d,q"));
	}
	print_heading(&stream, output->ws, pick->change);

	guint chosen = ask_about_hunks(output, hunks, &sink);
	if (chosen > 0 && chosen < hunks_count(hunks))
		pick->part = hunks_build(hunks);
	return chosen > 0;
}

static bool confirm_losses(const GArray *losses, void *context)
{
	struct apply_output *output = context;
	g_autofree char *answer = NULL;
	size_t size = 0;

	say("This apply:");
	print_losses(output->ws, losses, false);
	fputs("Go ahead? [y/N] ", stdout);
	fflush(stdout);
	output->has_asked = true;
	if (getline(&answer, &size, stdin) < 0)
		putchar('\n');
	else if (!g_ascii_strcasecmp(g_strstrip(answer), "y") || !g_ascii_strcasecmp(answer, "yes"))
		return true;
	say("Nothing was applied. 'cowfs discard%s PATH' drops a change that you do not want.",
	    workspace_option());
	output->is_stopped = true;
	return false;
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

static int run_apply(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	struct commit_options commit;
	struct apply_output output;
	struct ws_apply_options *options = &output.options;
	struct ws_error err;

	if (read_commit_options(&commit, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);

	apply_output_init(&output, ws, commit);
	options->paths = args->operands;
	options->at = args_value(args, "at");
	options->all = args_has(args, "all");
	options->squash = args_has(args, "squash");
	if (args_has(args, "patch"))
		options->choose = ask_about_change;
	else if (!args_has(args, "yes") && !commit.dry_run && isatty(STDIN_FILENO) &&
		 isatty(STDOUT_FILENO))
		options->confirm = confirm_losses;

	int rc = ws_apply(ws, options, &err);
	return rc == -EDOM ? args_misused(args, "%s", err.message)
			   : apply_exit_code(&output, rc, &err);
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
