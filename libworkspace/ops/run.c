/* A run from start to end. Start reading at ws_run(). */

#include "ops/run.h"
#include "base/path.h"
#include "base/text.h"
#include "keep/keep.h"
#include "net/net.h"
#include "net/npmrc.h"
#include "ops/runs.h"
#include "ops/stale.h"
#include "sandbox/environment.h"
#include "sandbox/hooks.h"
#include "sandbox/mounts.h"
#include "sandbox/sandbox.h"
#include "session/mount.h"
#include "session/registry.h"
#include "store/log.h"
#include "store/rewind.h"

#include <signal.h>

struct run {
	struct ws_workspace *ws;
	const struct ws_run_options *options;
	struct ws_run_result *result;
	char *command; /* argv as one line */
	struct policy *policy;
	struct mount_ref hold;
	struct keeper *keeper;
	struct sandbox *sandbox;
	struct run_record record;
	struct sandbox_exit exit;
};

static void warn_of_error(const struct ws_workspace *ws, const struct ws_error *err)
{
	ws_warn(ws, err->hint[0] ? err->hint : NULL, "%s", err->message);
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

	if (here && mounts_in_root_or_share(run->policy, here)) {
		*dir = g_steal_pointer(&here);
	} else {
		*dir = g_strdup(run->ws->project);
		setenv("PWD", *dir, true);
		ws_warn(run->ws, NULL, "this directory is not in the workspace; starting in '%s'",
			*dir);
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

	run->result->ask_doctor = rc == -ECHILD;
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
	g_auto(GStrv) argv = hooks_attach(run->options->argv, run->policy, files);
	g_auto(GStrv) env = net_environment(
		net, sandbox_environment((const char *const *)environ, run->policy, run->ws->name,
					 run->result->removed_variables));

	env = npmrc_stand_in(env, &run->ws->places, run->policy, SANDBOX_DIR, files);

	const struct sandbox_spec spec = {
		.places = &run->ws->places,
		.policy = run->policy,
		.view = run->hold.mountpoint,
		.tmp = run->hold.tmp,
		.real_tmp = real_tmp,
		.cowfs = run->options->cowfs,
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
		ws_warn(ws, NULL, "%s", net_warning(net));
	return launch(run, cwd, net, err);
}

/* Copies the kept files out. One that cannot be copied stays in the layer, so this only warns. */
static void finish_keeping(struct run *run)
{
	scoped(keeper) keeper = g_steal_pointer(&run->keeper);
	struct ws_error err = { 0 };

	if (keeper && keeper_finish(keeper, &err) < 0)
		warn_of_error(run->ws, &err);
}

/* A failure leaves the databases in the layer, so this only warns. */
static void release_databases(struct run *run)
{
	struct ws_error err = { 0 };

	if (databases_release(run->ws, run->policy, &err) < 0)
		warn_of_error(run->ws, &err);
}

/* Drops the ignored trees that are older than the user's. A failure only warns. */
static void drop_stale(const struct run *run)
{
	scoped_stale_report report = { 0 };
	struct ws_error err = { 0 };

	if (stale_drop_before_run(run->ws, &report, &err) < 0)
		ws_warn(run->ws, NULL, "the sandbox's ignored files may be older than yours: %s",
			err.message);
	else if (report.roots->len && run->options->stale)
		run->options->stale(run->ws, report.roots, report.checkpoint);
}

static void warn_of_revealed(const struct ws_workspace *ws, const char *who_sees,
			     const struct policy *policy, const struct policy *other)
{
	g_autoptr(GPtrArray) settings = policy_revealed_by(policy, other);
	g_autoptr(GHashTable) profiles = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (setting->rank != RANK_PROFILE)
			ws_warn(ws, NULL, "%s %s (%s, from %s)", who_sees, setting->value,
				run_options[setting->key].name, setting->source);
		else if (g_hash_table_add(profiles, setting->source))
			ws_warn(ws, NULL, "%s the files of %s", who_sees, setting->source);
	}
}

/* Runs share one view, so each sees what the rules of any of them show. */
static void warn_of_other_runs(const struct run *run)
{
	const struct policy *joined = run->hold.joined, *joining = run->policy;

	warn_of_revealed(run->ws, "the other runs in this workspace now also see", joined, joining);
	if (!run->options->quiet)
		warn_of_revealed(run->ws,
				 "through another run in this workspace, this one also sees",
				 joining, joined);
}

/* Keeps the view mounted while the command runs, and saves what it wrote. */
static int run_mounted(struct run *run, struct ws_error *err)
{
	int rc = ws_join(run->ws, run->policy, run->command, &run->hold, err);
	if (rc < 0) {
		run->result->ask_doctor = true;
		return rc;
	}
	if (run->hold.joined)
		warn_of_other_runs(run);

	rc = run_in_view(run, err);
	int left = ws_leave(run->ws, &run->hold, rc < 0 ? NULL : err);

	/* A closed pipe must not kill this process and replace the command's exit code. */
	signal(SIGPIPE, SIG_IGN);
	finish_keeping(run);

	/* Only now may a signal end this process: the work is saved. */
	g_clear_pointer(&run->sandbox, sandbox_free);
	return rc < 0 ? rc : left;
}

static bool is_inside(const struct policy *policy, const char *path)
{
	return mounts_in_root_or_share(policy, path) || mounts_is_system(path);
}

/* Advice on a command that was not found in the sandbox, or NULL. */
static char *hint_for_missing(const struct policy *policy, const char *command)
{
	g_autofree char *found = g_find_program_in_path(command);

	if (!found && strchr(command, ' '))
		return g_strdup(
			"No shell splits it. Leave out the quotes, or use: cowfs run sh -c '...'");
	if (!found)
		return NULL;

	/* The name on PATH may be a link, and both its ends must be there. */
	g_autofree char *program = path_resolve(found);
	g_autofree char *listed = g_path_get_dirname(found);
	g_autofree char *dir =
		is_inside(policy, program) ? path_resolve(listed) : path_parent(program);
	g_autofree char *word = text_quote_word(dir);
	g_autofree char *option = policy_option_to_show(policy, program);

	if (option)
		return g_strdup_printf("It is hidden. To reveal it: %s", option);
	if (is_inside(policy, dir))
		return g_strdup_printf(
			"It is at '%s' outside. Inside, it is removed or lacks its interpreter.",
			program);
	return g_strdup_printf(
		"It lies outside the sandbox's directories. Bring it in with --ro %s", word);
}

static void blocked_free(void *data)
{
	struct ws_blocked *blocked = data;

	g_free(blocked->host);
	g_free(blocked->path);
	g_free(blocked->remedy);
	g_free(blocked);
}

/* Leaves out the files that no option reveals, and those that another run's rules hide. */
static void collect_blocked(const struct run *run)
{
	g_autoptr(GPtrArray) events = NULL;

	if (log_read_after(run->ws->store, "blocked", run->record.event, &events) < 0)
		return;
	for (guint i = 0; i < events->len; i++) {
		const json_t *detail = ((const struct event *)events->pdata[i])->detail;
		char *remedy = remedy_for(run->policy, detail);

		if (!remedy)
			continue;

		struct ws_blocked blocked = {
			.host = g_strdup(json_string_value(json_object_get(detail, "host"))),
			.path = g_strdup(json_string_value(json_object_get(detail, "path"))),
			.remedy = remedy,
		};
		g_ptr_array_add(run->result->blocked, g_memdup2(&blocked, sizeof(blocked)));
	}
}

static void fill_result(const struct run *run)
{
	struct ws_run_result *result = run->result;

	result->exit_code = run->exit.code;
	result->interrupted = run->exit.interrupted;
	result->start_error = run->exit.start_error;
	result->net_filtered = policy_net(run->policy) == NET_FILTERED;
	result->net_off = policy_net(run->policy) == NET_NONE;
	if (result->start_error == ENOENT)
		result->start_hint = hint_for_missing(run->policy, run->options->argv[0]);
	if (run->options->quiet)
		return;

	/* This spares a run that only reads the cost of listing a large layer. */
	result->changed_nothing = rows_same(run->ws->store, run->record.start, GENERATION_NOW) == 1;
	collect_blocked(run);
}

static void log_end(struct run *run)
{
	struct ws_error err = { 0 };

	run->result->event = run->record.event;
	if (run_record_end(run->ws, &run->record, run->result->exit_code, &err) < 0)
		warn_of_error(run->ws, &err);
}

int ws_run(struct ws_workspace *ws, const struct ws_run_options *options,
	   struct ws_run_result *result, struct ws_error *err)
{
	g_autofree char *command = command_line(options->argv);
	scoped(policy) policy = NULL;

	*result = (struct ws_run_result){
		.exit_code = WS_EXIT_NO_SANDBOX,
		.removed_variables = g_ptr_array_new_with_free_func(g_free),
		.blocked = g_ptr_array_new_with_free_func(blocked_free),
	};
	int rc = load_policy(&policy, ws, options->settings, options->argv[0], err);
	if (rc < 0)
		return rc;

	struct run run = {
		.ws = ws, .options = options, .result = result, .command = command, .policy = policy
	};

	unpin_git(ws);
	release_databases(&run);
	drop_stale(&run);
	rc = run_mounted(&run, err);
	if (!run.record.event)
		return rc;
	release_databases(&run);
	if (rc == 0)
		fill_result(&run);
	log_end(&run);
	return rc;
}

void ws_run_result_clear(struct ws_run_result *result)
{
	g_clear_pointer(&result->start_hint, g_free);
	g_clear_pointer(&result->removed_variables, g_ptr_array_unref);
	g_clear_pointer(&result->blocked, g_ptr_array_unref);
}
