#include "gc.h"
#include "open.h"
#include "output.h"
#include "run_report.h"
#include "summary.h"
#include "verb.h"

#include <signal.h>

static void summarize(struct ws_workspace *ws, const struct ws_run_result *result,
		      const struct args *args)
{
	summary_print(ws, result->changed_nothing, args_has(args, "workspace"));
	report_blocked(ws, result);
	if (result->exit_code > 0 && result->exit_code < 128)
		report_suspects(result);
}

static int run_command(const struct args *args)
{
	const char *shell = getenv("SHELL");
	const char *const shell_argv[] = { shell && shell[0] ? shell : "/bin/sh", NULL };
	g_autofree struct option_value *settings = sandbox_settings(args);
	const struct ws_run_options options = {
		.argv = args->operand_count ? args->operands : shell_argv,
		.settings = settings,
		.quiet = args_has(args, "quiet"),
		.stale = report_stale,
	};
	__attribute__((cleanup(ws_run_result_clear))) struct ws_run_result result = { 0 };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };
	int rc = open_workspace(&ws, args, WS_CREATE, &err);

	if (rc == 0)
		rc = ws_run(ws, &options, &result, &err);
	if (rc < 0)
		fail(&err);
	if (result.ask_doctor)
		doctor_diagnose();
	if (result.start_error)
		report_not_run(&result, options.argv[0]);
	else if (rc == 0 && !options.quiet)
		summarize(ws, &result, args);
	if (result.event)
		report_cuts(ws, result.event);
	if (rc < 0)
		return EXIT_NO_SANDBOX;
	close_and_gc(g_steal_pointer(&ws));

	/* A shell ends a loop on Ctrl-C only if the program died of it. */
	if (result.interrupted)
		raise(SIGINT);
	return result.exit_code;
}

static const struct verb_option options[] = {
	{ "quiet", 'q', NULL, "print no summary afterwards" },
	{ 0 },
};

const struct verb run_verb = {
	.name = "run",
	.operands = "[--] [COMMAND...]",
	.summary = "Run a command, or your shell, on the workspace's view",
	.examples = "cowfs run claude\n"
		    "cowfs run --net none make test\n"
		    "cowfs run -w experiment --show .env -- npm start",
	.options = options,
	.more_options = sandbox_options,
	.takes_command = true,
	.run = run_command,
};
