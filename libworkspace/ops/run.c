/* A run from start to end. Start reading at ws_run(). */

#include "ops/run.h"

#include "base/path.h"
#include "base/text.h"
#include "gitstate/loose.h"
#include "keep/keep.h"
#include "net/net.h"
#include "net/registries.h"
#include "net/secrets.h"
#include "ops/fetch.h"
#include "ops/hints.h"
#include "ops/history.h"
#include "ops/inside.h"
#include "ops/publish.h"
#include "ops/ssh.h"
#include "ops/sync.h"
#include "policy/masks.h"
#include "policy/profiles.h"
#include "policy/system.h"
#include "sandbox/sandbox.h"
#include "session/daemon.h"
#include "session/registry.h"
#include "store/rewind.h"

#include <assert.h>
#include <signal.h>

struct run {
	struct ws_workspace *ws;
	const struct ws_run_options *options;
	struct ws_run_result *result;
	char *command; /* argv as one line */
	struct policy *policy;
	struct mount_ref mount;
	char *cwd;
	char **env;
	GHashTable *files, *links; /* as in sandbox_spec */
	struct net *net;
	struct secrets *secrets;
	struct port_service *ports;
	struct ssh_access *ssh; /* or NULL */
	struct keeper *keeper;
	struct gc_thread *gc;
	struct sandbox *sandbox;
	struct run_record record;
	struct inside inside;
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

/* Sets run->cwd to the current directory, or to the project if the sandbox lacks that one. */
static int choose_directory(struct run *run, struct ws_error *err)
{
	g_autofree char *here = getcwd(NULL, 0);
	struct file_info info;

	if (here && mounts_in_root_or_share(run->policy, here)) {
		run->cwd = g_steal_pointer(&here);
	} else {
		run->cwd = g_strdup(run->ws->project);
		setenv("PWD", run->cwd, true);
		ws_warn(run->ws, NULL, "this directory is not in the workspace; starting in '%s'",
			run->cwd);
	}

	g_autofree char *in_view = g_strconcat(run->mount.mountpoint, run->cwd, NULL);
	if (mounts_is_shared(run->policy, run->cwd) || !real_is_missing(real_stat(in_view, &info)))
		return 0;
	int rc = ws_refuse(err, ENOENT,
			   "cannot start in '%s': the workspace has removed or hides it", run->cwd);
	ws_hint(err, "Start in another directory, or bring this one back with 'cowfs discard .' or "
		     "--show.");
	return rc;
}

static void warn_of_keyring(const struct run *run)
{
	g_autoptr(GArray) logins = keyring_logins(run->policy, run->env);

	for (guint i = 0; i < logins->len; i++) {
		const struct keyring_login *login = &g_array_index(logins, struct keyring_login, i);

		ws_warn(run->ws, login->remedy,
			"%s's login is in no file, and the sandbox cannot reach the keyring",
			login->agent);
	}
}

/* An agent works without hooks, so a failure only warns. */
static void add_hooks(struct run *run)
{
	struct hooks_target target = {
		&run->ws->places,      run->policy, profile_command(run->options->argv),
		run->mount.mountpoint, run->files,  run->env
	};
	g_autoptr(GPtrArray) warnings = hooks_install(&target);

	for (guint i = 0; i < warnings->len; i++)
		ws_warn(run->ws, "To go without them, set 'hooks = false' in the config.", "%s",
			(const char *)warnings->pdata[i]);
	run->env = target.env;
}

/* Puts placeholders in run->env, and gives the proxy the values. */
static int add_secrets(struct run *run, struct ws_error *err)
{
	struct ws_workspace *ws = run->ws;
	struct profile_run view = { &ws->places, ws->project, run->policy, run->options->argv,
				    run->env };
	g_autoptr(GArray) keys = profile_keys(&view);
	GPtrArray *removed = run->result->removed_variables;
	int rc = secrets_open(&run->secrets, &view, keys, ws->store, SANDBOX_DIR, run->files, err);

	run->env = view.env;
	if (run->secrets)
		net_use_secrets(run->net, run->secrets);
	for (guint i = removed->len; i-- > 0;)
		if (policy_secret(run->policy, removed->pdata[i]))
			g_ptr_array_remove_index(removed, i);
	for (guint i = 0; i < keys->len; i++) {
		const struct profile_key *key = &g_array_index(keys, struct profile_key, i);

		if (key->warning)
			ws_warn(ws, key->hint, "%s", key->warning);
	}
	return rc;
}

static void prepare_system(struct run *run)
{
	struct hooks_target target = { .policy = run->policy,
				       .view = run->mount.mountpoint,
				       .files = run->files,
				       .env = run->env };
	g_autoptr(GPtrArray) warnings = system_install(&target);

	for (guint i = 0; i < warnings->len; i++)
		ws_warn(run->ws, NULL, "%s", (const char *)warnings->pdata[i]);
	run->env = target.env;
}

/* Sets run->env and run->files. Hooks may write to the view, which no rollback should take back. */
static int prepare_environment(struct run *run, struct ws_error *err)
{
	char **env = sandbox_environment((const char *const *)environ, run->policy, run->ws->name,
					 run->result->removed_variables);

	run->files = owning_table(g_free);
	run->links = owning_table(g_free);
	run->env = npmrc_add_filtered_copy(net_environment(run->net, env), &run->ws->places,
					   run->policy, SANDBOX_DIR, run->files);

	int rc = add_secrets(run, err)
			 ?: ssh_access_open(&run->ssh, run->ws, run->policy, run->net, err);
	if (rc < 0)
		return rc;
	if (run->ssh)
		run->env = ssh_access_furnish(run->ssh, run->files, run->env);
	add_hooks(run);
	warn_of_keyring(run);
	return 0;
}

/* Codex runs each command in a sandbox of its own. The probe takes time, so other runs skip it. */
static void warn_of_nesting(const struct run *run)
{
	g_autofree char *failure =
		policy_has_profile(run->policy, "codex") ? sandbox_nesting_failure() : NULL;

	if (failure)
		ws_warn(run->ws,
			"Start Codex with '--sandbox danger-full-access': cowfs still confines it. "
			"Or see 'cowfs doctor'.",
			"Codex's own sandbox cannot start inside this one: %s", failure);
}

/* Opens the proxy, logs the start of the run with a checkpoint, and starts the threads. */
static int prepare_run(struct run *run, struct ws_error *err)
{
	struct ws_workspace *ws = run->ws;
	int rc = choose_directory(run, err);

	if (rc == 0)
		rc = net_open(&run->net, &ws->places, ws->project, run->policy, ws->store, err);
	if (rc == 0)
		rc = port_service_open(&run->ports, ws, run->command, run->net, err);
	if (rc == 0)
		rc = keeper_start(&run->keeper, ws, run->policy, run->mount.joined, err);
	if (rc == 0)
		rc = prepare_environment(run, err);
	if (rc == 0)
		rc = fetch_prepare(ws, run->policy, &run->env, run->links, err);
	if (rc == 0 && policy_has_system(run->policy))
		prepare_system(run);
	if (rc == 0)
		rc = run_record_start(ws, run->command, &run->record, err);
	if (rc == 0)
		rc = gc_thread_start(&run->gc, ws, run->record.start, err);
	if (rc == 0 && net_warning(run->net))
		ws_warn(ws, NULL, "%s", net_warning(run->net));
	return rc;
}

/* Makes a checkpoint for the sandbox. Under a size limit, that must not outrun the freeing. */
static void serve(int connection, void *context)
{
	struct run *run = context;

	if (policy_max_size(run->policy))
		gc_thread_wait(run->gc);
	inside_serve(connection, &run->inside);
	gc_thread_wake(run->gc);
}

static void warn_of_filtered(const char *text, void *context)
{
	const struct run *run = context;

	ws_warn(run->ws, NULL, "--acp: %s", text);
}

/* Starts the command in a sandbox, and waits until it ends or the daemon dies. */
static int run_sandbox(struct run *run, struct ws_error *err)
{
	/* Without the checkpoint that this event names, the run could not be rolled back. */
	assert(run->record.event);

	g_autofree char *real_tmp = ws_tmp(run->ws);
	const struct sandbox_spec spec = {
		.places = &run->ws->places,
		.policy = run->policy,
		.view = run->mount.mountpoint,
		.tmp = run->mount.tmp,
		.real_tmp = real_tmp,
		.cowfs = run->options->cowfs,
		.cwd = run->cwd,
		.argv = run->options->argv,
		.env = (const char *const *)run->env,
		.files = run->files,
		.links = run->links,
		.net = run->net,
		.ssh_agent = ssh_access_socket(run->ssh),
		.serve = serve,
		.acp = command_speaks_acp(run->policy, run->options->argv),
		.warn = warn_of_filtered,
		.context = run,
	};

	run->inside = (struct inside){
		.ws = run->ws,
		.policy = run->policy,
		.record = &run->record,
		.latest = run->record.checkpoint,
		.told = run->record.event,
		.verbs.cowfs = run->options->cowfs,
		.fetches.cowfs = run->options->cowfs,
	};

	/* Each request takes this lock for itself, so gc may drop history between them. */
	ws_unlock_reading(run->ws);
	int rc = sandbox_start(&run->sandbox, &spec, err);

	run->result->ask_doctor = rc == -ECHILD;
	if (rc == 0)
		rc = port_service_start(run->ports, err);
	if (rc == 0)
		rc = sandbox_wait(run->sandbox, run->mount.socket, &run->exit, err);
	verbs_stop(&run->inside.verbs);
	verbs_stop(&run->inside.fetches);
	ws_lock_reading(run->ws);
	run_record_check(run->ws, &run->record);
	if (rc == -ENOTCONN) {
		ws_refuse(err, rc,
			  "the command was ended: the workspace's daemon, cowfsd, has died");
		ws_hint(err,
			"What it wrote is kept, apart from the last moment. See 'cowfs status', "
			"and run it again.");
	}
	return rc;
}

/* A failure leaves the databases in the layer, so this only warns. */
static void drop_unchanged_databases(struct run *run)
{
	struct ws_error err = { 0 };

	if (databases_drop_unchanged(run->ws, run->policy, &err) < 0)
		warn_of_error(run->ws, &err);
}

/* Beside another run or verb, this is left to a later run. A failure only warns. */
static void pack_loose_objects(const struct run *run)
{
	struct ws_workspace *ws = run->ws;
	struct ws_error err = { 0 };

	if (rows_same(ws->store, run->record.start, GENERATION_NOW) == 1 || is_mounted(ws) ||
	    ws_lock(ws, false, NULL) < 0)
		return;
	if (loose_objects_pack(ws, run->policy, &err) < 0)
		ws_warn(ws, NULL, "the objects of the sandbox's git stay loose: %s", err.message);
	ws_unlock(ws);
}

/* Drops the ignored trees that are older than the user's. A failure only warns. */
static void drop_stale(const struct run *run)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
	struct ws_error err = { 0 };
	int64_t checkpoint = stale_drop_before_run(run->ws, roots, &err);

	if (checkpoint < 0)
		ws_warn(run->ws, NULL, "the sandbox's ignored files may be older than yours: %s",
			err.message);
	else if (roots->len && run->options->stale)
		run->options->stale(run->ws, roots, checkpoint);
}

/* Warns of each setting of other that shows files which policy hides. */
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

/* Starts or joins the daemon. Runs share one view, so this warns of what each reveals. */
static int join_mount(struct run *run, struct ws_error *err)
{
	int rc = ws_join(run->ws, run->policy, run->command, &run->mount, err);
	const struct policy *joined = run->mount.joined, *joining = run->policy;

	run->result->ask_doctor = rc < 0;
	if (rc < 0 || !joined)
		return rc;
	warn_of_revealed(run->ws, "the other runs in this workspace now also see", joined, joining);
	if (!run->options->quiet)
		warn_of_revealed(run->ws,
				 "through another run in this workspace, this one also sees",
				 joining, joined);
	return 0;
}

/* Fills the part of the result that needs the sandbox's network, or the daemon. */
static void collect_signs(const struct run *run)
{
	run->result->unpublished = net_unpublished(run->net);
	if (run->exit.code == 0 || run->exit.code >= 128)
		return;

	g_auto(GStrv) links = NULL;
	control_ask(run->mount.socket, MESSAGE(ASK_LINKS), &links, NULL);

	const struct failure_signs signs = { run->options->argv, net_failures(run->net), links };
	hints_for_failure(run->policy, &signs, run->result->hints);
}

/* Saves what the command wrote, and undoes join_mount(), prepare_run() and run_sandbox(). */
static int leave_mount(struct run *run, struct ws_error *err)
{
	struct ws_error keep_err = { 0 };

	g_clear_pointer(&run->ports, port_service_close);
	g_clear_pointer(&run->net, net_close);
	g_clear_pointer(&run->secrets, secrets_close);
	g_clear_pointer(&run->cwd, g_free);
	g_clear_pointer(&run->env, g_strfreev);
	g_clear_pointer(&run->files, g_hash_table_unref);
	g_clear_pointer(&run->links, g_hash_table_unref);
	int rc = ws_leave(run->ws, &run->mount, err);

	/* A closed pipe must not kill this process and replace the command's exit code. */
	signal(SIGPIPE, SIG_IGN);
	g_clear_pointer(&run->ssh, ssh_access_close);

	/* A kept file that cannot be copied out stays in the layer, so this only warns. */
	if (run->keeper && keeper_finish(run->keeper, &keep_err) < 0)
		warn_of_error(run->ws, &keep_err);
	g_clear_pointer(&run->keeper, keeper_free);
	g_clear_pointer(&run->gc, gc_thread_stop);

	/* This unblocks the signals. Only now may one end this process: the work is saved. */
	g_clear_pointer(&run->sandbox, sandbox_free);
	return rc;
}

static void blocked_free(void *data)
{
	struct ws_blocked *blocked = data;

	g_free(blocked->host);
	g_free(blocked->path);
	g_free(blocked->remedy);
	g_free(blocked->mask);
	g_free(blocked);
}

/* Lists the hosts and files that the run was denied, if an option could allow them. */
static void collect_blocked(const struct run *run)
{
	g_autoptr(GPtrArray) events = NULL;

	if (log_read_after(run->ws->store, "blocked", run->record.event, &events) < 0)
		return;
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		char *remedy = remedy_for(run->policy, event);

		if (!remedy)
			continue;

		struct ws_blocked blocked = {
			.host = g_strdup(event_text(event, "host")),
			.path = g_strdup(event_text(event, "path")),
			.remedy = remedy,
			.mask = mask_option(run->policy, event_text(event, "path"), remedy),
		};
		g_ptr_array_add(run->result->blocked, g_memdup2(&blocked, sizeof(blocked)));
	}
}

/* The profile of an agent that seems to have been started without it, or NULL. */
static const char *find_missed_profile(const struct policy *policy, const GPtrArray *all)
{
	const char *by_host = NULL;

	for (guint i = 0; i < all->len; i++) {
		const struct ws_blocked *blocked = all->pdata[i];
		const char *name = profile_needed_for(policy, blocked->host, blocked->path);

		/* Several agents use one provider's hosts, so a login says more. */
		if (name && blocked->path)
			return name;
		by_host = by_host ?: name;
	}
	return by_host;
}

static bool has_reached_max_size(const struct run *run)
{
	g_autoptr(GPtrArray) events = NULL;

	return log_read_after(run->ws->store, "full", run->record.event, &events) == 0 &&
	       events->len;
}

static void fill_result(const struct run *run)
{
	struct ws_run_result *result = run->result;

	result->exit_code = run->exit.code;
	result->interrupted = run->exit.interrupted;
	result->start_error = run->exit.start_error;
	result->was_full = has_reached_max_size(run);
	if (result->start_error == ENOENT)
		result->start_hint = hint_for_missing(run->policy, run->options->argv[0]);
	if (run->options->quiet)
		return;

	/* With this flag, the caller need not list a large layer after a run that only read. */
	result->changed_nothing = rows_same(run->ws->store, run->record.start, GENERATION_NOW) == 1;
	if (!result->changed_nothing && rows_added_exceed(run->ws->store, 0, LARGE_LAYER_FILES) &&
	    !rows_added_exceed(run->ws->store, run->record.start, WS_SMALL_RUN_FILES))
		result->since = run->record.checkpoint;
	collect_blocked(run);
	result->missed_profile = find_missed_profile(run->policy, result->blocked);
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
		.hints = g_ptr_array_new_with_free_func(g_free),
		.blocked = g_ptr_array_new_with_free_func(blocked_free),
	};
	int rc = load_policy(&policy, ws, options->settings, profile_command(options->argv), err)
			 ?: secrets_check(policy, err);
	if (rc == 0)
		rc = system_check_before_run(ws, policy, err);
	if (rc < 0)
		return rc;

	struct run run = {
		.ws = ws, .options = options, .result = result, .command = command, .policy = policy
	};

	/* Drop from the layer what would only hide the user's newer files from the command. */
	unpin_git(ws);
	drop_unchanged_databases(&run);
	drop_stale(&run);

	warn_of_nesting(&run);
	rc = join_mount(&run, err);
	if (rc < 0)
		return rc;
	rc = prepare_run(&run, err);
	if (rc == 0)
		rc = run_sandbox(&run, err);
	if (rc == 0 && !options->quiet)
		collect_signs(&run);
	int left = leave_mount(&run, rc < 0 ? NULL : err);
	rc = rc < 0 ? rc : left;

	if (!run.record.event)
		return rc;
	drop_unchanged_databases(&run);
	pack_loose_objects(&run);
	if (rc == 0)
		fill_result(&run);
	log_end(&run);
	return rc;
}

void ws_run_result_clear(struct ws_run_result *result)
{
	g_clear_pointer(&result->start_hint, g_free);
	g_clear_pointer(&result->removed_variables, g_ptr_array_unref);
	g_clear_pointer(&result->hints, g_ptr_array_unref);
	g_clear_pointer(&result->unpublished, g_array_unref);
	g_clear_pointer(&result->blocked, g_ptr_array_unref);
}
