#include "doctor.h"
#include "gc.h"
#include "open.h"
#include "output.h"
#include "run_options.h"
#include "run_report.h"
#include "summary.h"
#include "unpin.h"

#include "base/text.h"
#include "keep/keep.h"
#include "net/net.h"
#include "net/npmrc.h"
#include "ops/databases.h"
#include "ops/inside.h"
#include "ops/runs.h"
#include "ops/stale.h"
#include "sandbox/environment.h"
#include "sandbox/hooks.h"
#include "sandbox/mounts.h"
#include "sandbox/sandbox.h"
#include "session/mount.h"
#include "session/registry.h"

#include <signal.h>

struct run {
	const char *const *argv;
	char *command; /* argv as one line */
	struct ws_workspace *ws;
	struct policy *policy;
	struct ws_run hold;
	struct keeper *keeper;
	struct sandbox *sandbox;
	GPtrArray *removed_variables;
	struct run_record record;
	struct sandbox_exit exit;
	bool quiet;
	bool blames_machine; /* it failed where doctor may know why */
};

static void run_clear(struct run *run)
{
	g_clear_pointer(&run->policy, policy_free);
	g_clear_pointer(&run->ws, ws_close);
	g_ptr_array_unref(run->removed_variables);
	g_free(run->command);
}

static char *command_line(const char *const *argv)
{
	GString *line = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autofree char *word = text_quote_word(*argv);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
	}
	return g_string_free(line, FALSE);
}

/* Where the command starts: here, unless a named workspace is used from outside its roots. */
static int choose_directory(const struct run *run, char **dir, struct ws_error *err)
{
	g_autofree char *here = getcwd(NULL, 0);
	struct file_info info;

	if (here && mounts_has_workplace(run->policy, here)) {
		*dir = g_steal_pointer(&here);
	} else {
		*dir = g_strdup(run->ws->project);
		setenv("PWD", *dir, true);
		tell("cowfs: this directory is not in the workspace; starting in '%s'", *dir);
	}

	g_autofree char *in_view = g_strconcat(run->hold.mountpoint, *dir, NULL);
	if (mounts_is_shared(run->policy, *dir) || !real_is_missing(real_stat(in_view, &info)))
		return 0;
	int rc = ws_refuse(err, ENOENT,
			   "cannot start in '%s': the workspace has removed or hides it", *dir);
	ws_hint(err, "Start in another directory, or bring this one back with 'cowfs discard .' or "
		     "--show.");
	return rc;
}

static int supervise(struct run *run, const struct sandbox_spec *spec, struct ws_error *err)
{
	int rc = sandbox_start(&run->sandbox, spec, err);

	run->blames_machine = rc == -ECHILD;
	if (rc == 0)
		rc = sandbox_wait(run->sandbox, run->hold.socket, &run->exit, err);
	if (rc == -ENOTCONN) {
		ws_refuse(err, rc,
			  "the command was ended: the workspace's daemon, cowfsd, has died");
		ws_hint(err,
			"What it wrote is kept, apart from the last moment. See 'cowfs status', "
			"and run it again.");
	}
	return rc;
}

static int launch(struct run *run, const char *cwd, struct net *net, struct ws_error *err)
{
	g_autoptr(GHashTable) files =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree char *real_tmp = ws_tmp(run->ws);
	g_auto(GStrv) argv = hooks_attach(run->argv, run->policy, files);
	g_auto(GStrv) env =
		net_environment(net, sandbox_environment((const char *const *)environ, run->policy,
							 run->ws->name, run->removed_variables));

	env = npmrc_stand_in(env, &run->ws->places, run->policy, files);

	const struct sandbox_spec spec = {
		.places = &run->ws->places,
		.policy = run->policy,
		.view = run->hold.mountpoint,
		.tmp = run->hold.tmp,
		.real_tmp = real_tmp,
		.cwd = cwd,
		.argv = (const char *const *)argv,
		.env = (const char *const *)env,
		.files = files,
		.net = net,
		.serve = inside_serve,
		.context = run->ws,
	};

	return supervise(run, &spec, err);
}

static int run_in_view(struct run *run, struct ws_error *err)
{
	struct ws_workspace *ws = run->ws;
	g_autofree char *cwd = NULL;
	scoped(net) net = NULL;
	int rc = choose_directory(run, &cwd, err);

	if (rc == 0)
		rc = net_open(&net, &ws->places, ws->project, run->policy, ws->store, err);
	if (rc == 0)
		rc = keeper_start(&run->keeper, ws, run->policy, run->hold.joined, err);
	if (rc == 0)
		rc = run_record_start(ws, run->command, &run->record, err);
	if (rc < 0)
		return rc;
	if (net_warning(net))
		tell("cowfs: %s", net_warning(net));
	return launch(run, cwd, net, err);
}

/* What cannot be copied stays in the layer, so the run has not failed. */
static void finish_keeping(struct run *run)
{
	scoped(keeper) keeper = g_steal_pointer(&run->keeper);
	struct ws_error err = { 0 };

	if (keeper && keeper_finish(keeper, &err) < 0)
		fail(&err);
}

/* A failure only leaves them in the layer, so the run goes on. */
static void release_databases(struct run *run)
{
	struct ws_error err = { 0 };

	if (databases_release(run->ws, run->policy, &err) < 0)
		fail(&err);
}

/* The run can do without this, so a failure is only told. */
static void drop_stale(const struct run *run)
{
	scoped_stale_report report = { 0 };
	struct ws_error err = { 0 };

	if (stale_drop_before_run(run->ws, &report, &err) < 0)
		tell("cowfs: the sandbox's ignored files may be older than yours: %s", err.message);
	else
		report_stale(run->ws, &report);
}

static int run_in_workspace(struct run *run, struct ws_error *err)
{
	unpin_git(run->ws);
	release_databases(run);
	drop_stale(run);

	int rc = ws_join(run->ws, run->policy, run->command, &run->hold, err);
	if (rc < 0) {
		run->blames_machine = true;
		return rc;
	}
	if (run->hold.joined)
		report_revealed(run->hold.joined, run->policy, run->quiet);

	rc = run_in_view(run, err);
	int left = ws_leave(run->ws, &run->hold, rc < 0 ? NULL : err);

	/* A reader that has gone must not turn the command's exit code into ours. */
	signal(SIGPIPE, SIG_IGN);
	finish_keeping(run);

	/* Only now may a signal end this process: the work is saved. */
	g_clear_pointer(&run->sandbox, sandbox_free);
	return rc < 0 ? rc : left;
}

static void summarize(const struct run *run, const struct args *args)
{
	summary_print(run->ws, run->record.start, args_has(args, "workspace"));
	report_blocked(run->ws, run->policy, run->record.event);
	if (run->exit.code > 0 && run->exit.code < 128)
		report_suspects(run->policy, run->removed_variables);
}

static int run_command(const struct args *args)
{
	const char *shell = getenv("SHELL");
	const char *const shell_argv[] = { shell && shell[0] ? shell : "/bin/sh", NULL };
	__attribute__((cleanup(run_clear))) struct run run = {
		.argv = args->operand_count ? args->operands : shell_argv,
		.quiet = args_has(args, "quiet"),
		.removed_variables = g_ptr_array_new_with_free_func(g_free),
	};
	struct ws_error err = { 0 };

	run.command = command_line(run.argv);
	int rc = open_workspace(&run.ws, args, WS_CREATE, &err);
	if (rc == 0)
		rc = load_policy(&run.policy, run.ws, args, run.argv[0], &err);
	if (rc == 0)
		rc = run_in_workspace(&run, &err);
	if (rc < 0) {
		run.exit = (struct sandbox_exit){ .code = EXIT_NO_SANDBOX };
		fail(&err);
	}
	if (rc < 0 && run.blames_machine)
		doctor_diagnose();
	if (run.exit.start_error)
		report_not_run(run.policy, run.argv[0], run.exit.start_error);
	if (run.record.event) {
		release_databases(&run);
		if (run_record_end(run.ws, &run.record, run.exit.code, &err) < 0)
			fail(&err);
	}
	if (rc == 0 && !run.exit.start_error && !run.quiet)
		summarize(&run, args);
	if (run.record.event)
		report_cuts(run.ws, run.record.event);
	if (rc == 0)
		close_and_gc(g_steal_pointer(&run.ws));

	/* A shell ends a loop on Ctrl-C only if the program died of it. */
	if (run.exit.interrupted)
		raise(SIGINT);
	return run.exit.code;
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
