/* cowfs run: runs a command in the sandbox, and then reports on standard error. */

#include "publish.h"
#include "status.h"

#include "base/path.h"
#include "base/text.h"

#include <signal.h>

/* The summary stays short; the log has everything. */
#define BLOCKED_SHOWN 3
#define VARIABLES_SHOWN 8
#define TREES_SHOWN 5
#define CUTS_SHOWN 5

/* Joins the first limit names with commas, and counts the rest. With a ws, they are paths. */
static char *join_names(const struct ws_workspace *ws, const GPtrArray *names, guint limit)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < MIN(names->len, limit); i++) {
		g_autofree char *path = ws ? style_path(ws, names->pdata[i]) : NULL;

		g_string_append_printf(text, "%s%s", i ? ", " : "",
				       path ?: (char *)names->pdata[i]);
	}
	if (names->len > limit)
		g_string_append_printf(text, " and %u more", names->len - limit);
	return g_string_free(text, false);
}

/* Says why the command could not be started. */
static void report_not_run(const struct ws_run_result *result, const char *command)
{
	bool searched = result->start_error == ENOENT && !strchr(command, '/');

	tell("cowfs: cannot run '%s': %s", command,
	     searched ? "command not found" : g_strerror(result->start_error));
	if (result->start_hint)
		tell("%s", result->start_hint);
}

/* Prints the first few hosts, or the first few files. Returns how many were left out. */
static guint report_blocked_kind(const struct ws_workspace *ws, const GPtrArray *all, bool hosts)
{
	g_autoptr(GHashTable) lines = owning_table(NULL);

	for (guint i = 0; i < all->len; i++) {
		const struct ws_blocked *blocked = all->pdata[i];

		if (hosts != (blocked->host != NULL))
			continue;

		g_autofree char *name =
			hosts ? g_strdup(blocked->host) : style_path(ws, blocked->path);
		char *line = g_strdup_printf(
			"cowfs: blocked %s (to allow: %s%s%s)", name, blocked->mask ?: "",
			blocked->mask ? ", or with its secrets " : "", blocked->remedy);

		if (g_hash_table_add(lines, line) && g_hash_table_size(lines) <= BLOCKED_SHOWN)
			tell("%s", line);
	}
	return MAX(g_hash_table_size(lines), BLOCKED_SHOWN) - BLOCKED_SHOWN;
}

/* Names the hosts and hidden files that the command was denied, and how to allow each. */
static void report_blocked(const struct ws_workspace *ws, const struct ws_run_result *result)
{
	guint more = report_blocked_kind(ws, result->blocked, true);

	more += report_blocked_kind(ws, result->blocked, false);
	if (more)
		tell("cowfs: %u more blocked or hidden: see 'cowfs log%s'", more,
		     workspace_option());
	if (result->missed_profile)
		tell("cowfs: if that was %s, it lacked its login and hosts: run again with "
		     "--profile %s",
		     result->missed_profile, result->missed_profile);
}

/* After a failed command: names the variables that it ran without, and what else was seen. */
static void report_withheld(const struct ws_run_result *result)
{
	g_autofree char *names = join_names(NULL, result->removed_variables, VARIABLES_SHOWN);

	if (*names)
		tell("cowfs: the command ran without %s (to pass one: --env NAME)", names);
	for (guint i = 0; i < result->hints->len; i++)
		tell("cowfs: %s", (const char *)result->hints->pdata[i]);
}

static void report_unpublished(const GArray *ports)
{
	g_autofree char *names = describe_ports(ports);

	if (names)
		tell("cowfs: a server listened on %s, inside only (to reach it: --publish %d)",
		     names, g_array_index(ports, int, 0));
}

static void report_full(void)
{
	tell("cowfs: writes failed at --max-size, which also counts earlier versions of files");
	tell("Raise it, delete files, or free those versions: 'cowfs discard --history%s'.",
	     workspace_option());
}

/* The stale callback of struct ws_run_options. */
static void report_stale(const struct ws_workspace *ws, const GPtrArray *roots, int64_t checkpoint)
{
	g_autofree char *names = join_names(ws, roots, TREES_SHOWN);

	if (checkpoint)
		tell("cowfs: dropped the sandbox's %s for your newer files "
		     "(to have one back: cowfs rollback%s %" G_GINT64_FORMAT " PATH)",
		     names, workspace_option(), checkpoint);
	else
		tell("cowfs: another run is in progress, so the sandbox keeps its older %s "
		     "(to take yours: cowfs sync%s)",
		     names, workspace_option());
}

/* Quotes a path for pasting into a shell. The sandbox chose the name, so it may hold anything. */
static char *shell_path(const struct ws_workspace *ws, const char *path)
{
	const char *below = path_below(path, ws_info(ws).places->home);
	g_autofree char *word = text_quote_word(below ?: path);

	return g_strconcat(below ? "~/" : "", word, NULL);
}

static void report_truncation(const struct ws_workspace *ws, const struct event *cut)
{
	g_autofree char *path = shell_path(ws, event_text(cut, "path") ?: "");
	g_autofree char *saved = shell_path(ws, event_text(cut, "saved") ?: "");
	g_autofree char *size = style_size(event_number(cut, "from"));

	tell("cowfs: the sandbox %s %s (to have the earlier %s back: cp %s %s)",
	     event_number(cut, "to") ? "cut short" : "emptied", path, size, saved, path);
}

void report_truncations(const struct ws_workspace *ws, const GPtrArray *cuts)
{
	g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < cuts->len; i++) {
		const struct event *cut = cuts->pdata[i];
		const char *saved = event_text(cut, "saved");

		if (saved && g_hash_table_add(told, (void *)saved) &&
		    g_hash_table_size(told) <= CUTS_SHOWN)
			report_truncation(ws, cut);
	}
	if (g_hash_table_size(told) > CUTS_SHOWN)
		tell("cowfs: %u more earlier versions of kept files: see 'cowfs log%s'",
		     g_hash_table_size(told) - CUTS_SHOWN, workspace_option());
}

static int run_command(const struct args *args)
{
	const char *shell = getenv("SHELL");
	const char *const shell_argv[] = { shell && shell[0] ? shell : "/bin/sh", NULL };
	g_autofree struct ws_option_value *settings = sandbox_settings(args);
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
	if (result.start_error) {
		report_not_run(&result, options.argv[0]);
	} else if (rc == 0 && !options.quiet) {
		summary_print(ws, &result, args_has(args, "workspace"));
		report_blocked(ws, &result);
		report_unpublished(result.unpublished);
		if (result.exit_code > 0 && result.exit_code < 128)
			report_withheld(&result);
	}
	if (result.was_full)
		report_full();
	if (result.event) {
		g_autoptr(GPtrArray) truncations = ws_take_truncations(ws, result.event);

		report_truncations(ws, truncations);
	}
	if (rc < 0)
		return EXIT_NO_SANDBOX;
	ws_close_and_gc(g_steal_pointer(&ws));

	/* A shell breaks out of a loop on Ctrl-C only if its child dies of SIGINT. */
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
	.shapes_sandbox = true,
	.takes_command = true,
	.run = run_command,
};
