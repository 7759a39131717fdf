/* The verbs that a sandbox may use: both ends of the exchange that workspace/inside.h describes. */

#include "output.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whatever is not listed is refused, so a new option cannot reach a sandbox by accident. */
static const struct allowed_verb {
	const char *name;
	const char *const *options;
} allowed_verbs[] = {
	{ "status", NAMES("ignored", "at", "since", "long", "porcelain", "z", "json", "color") },
	{ "diff", NAMES("ignored", "at", "since", "stat", "exit-code", "text", "no-pager", "color",
			"name-only", "unified", "word-diff", "ignore-all-space") },
	{ "log", NAMES("all", "json") },
	{ "rollback", NAMES("turn") },
	{ 0 },
};

/* Returns 0, or the exit code after saying why the call is refused. */
static int check_allowed(const struct args *args)
{
	const struct allowed_verb *allowed = allowed_verbs;
	const char *name = args->verb->name;

	while (allowed->name && strcmp(allowed->name, name) != 0)
		allowed++;
	if (!allowed->name) {
		tell("cowfs: cannot use '%s' inside the sandbox: only status, diff, log, "
		     "checkpoint "
		     "and rollback work here",
		     name);
		tell("Ask the user to run 'cowfs %s' in another terminal, outside the sandbox.",
		     name);
		return args->verb->takes_command ? EXIT_NO_SANDBOX : EXIT_FAILED;
	}
	for (guint i = 0; i < args->given->len; i++) {
		const char *option =
			g_array_index(args->given, struct given_option, i).option->name;

		if (g_strv_contains(allowed->options, option))
			continue;
		tell("cowfs: cannot use '%s %s%s' inside the sandbox", name, option[1] ? "--" : "-",
		     option);
		tell("Leave it out, or ask the user to run it in another terminal.");
		return EXIT_FAILED;
	}
	return 0;
}

/* Starts the next report from here, or it would miss a command that does the same harm again. */
static void report_rollback(void)
{
	const struct ws_checkpoint_options options = { .label = "cowfs rollback", .report = true };
	g_autofree char *report = NULL;
	struct ws_error err;

	if (ws_checkpoint(NULL, &options, &report, &err) >= 0 && report)
		fputs(report, stdout);
}

int inside_ask(const struct args *args, char **argv)
{
	__attribute__((cleanup(ws_answer_clear))) struct ws_answer answer = { 0 };
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *terminal = terminal_describe();
	struct ws_error err = { 0 };
	int code = check_allowed(args);

	if (code != 0)
		return code;
	g_strv_builder_add(builder, terminal);
	g_strv_builder_addv(builder, (const char **)argv);

	g_auto(GStrv) words = g_strv_builder_end(builder);
	if (ws_ask_outside((const char *const *)words, &answer, &err) < 0)
		return fail(&err);
	pager_allow_leaving(answer.code);
	fwrite(answer.output->str, 1, answer.output->len, stdout);
	fflush(stdout);
	fwrite(answer.errors->str, 1, answer.errors->len, stderr);
	if (answer.code == 0 && strcmp(args->verb->name, "rollback") == 0)
		report_rollback();
	return answer.code;
}

/* The words come from the sandbox, which need not have used inside_ask(). */
static int call_confined(int argc, char **argv)
{
	const struct verb *verb = argc ? verb_find(argv[0]) : NULL;
	struct args args;

	if (!verb) {
		tell("cowfs: the request names no verb");
		return EXIT_USAGE;
	}
	int code = args_parse(&args, verb, argc, argv) ?: check_allowed(&args) ?: verb->run(&args);
	g_array_unref(args.given);
	return code;
}

int inside_answer(int argc, char **argv)
{
	enum {
		RUN,
		CWD,
		TERMINAL,
		VERB
	};

	if (argc < VERB || ws_is_in_sandbox()) {
		tell("cowfs: only a run may start '" WS_CONFINED "'");
		return EXIT_USAGE;
	}
	open_only_confined(argv[RUN], argv[CWD]);
	terminal_assume(argv[TERMINAL]);

	int code = call_confined(argc - VERB, argv + VERB);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		tell("cowfs: the output is cut: inside the sandbox it may have %d MiB",
		     WS_ANSWER_MIB);
		tell("Name fewer paths.");
		clearerr(stdout);
		code = EXIT_FAILED;
	}
	ws_send_answer(code);
	return code;
}
