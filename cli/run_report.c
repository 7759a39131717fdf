#include "run_report.h"

#include "open.h"
#include "output.h"
#include "remedy.h"
#include "style.h"

#include "base/path.h"
#include "base/text.h"
#include "keep/cut.h"
#include "ops/record.h"
#include "policy/options.h"
#include "sandbox/mounts.h"
#include "store/log.h"

/* The summary stays short; the log has everything. */
#define BLOCKED_SHOWN 3
#define VARIABLES_SHOWN 8
#define TREES_SHOWN 5
#define CUTS_SHOWN 5

static void tell_revealed(const char *who_sees, const struct policy *policy,
			  const struct policy *other)
{
	g_autoptr(GPtrArray) settings = policy_revealed_by(policy, other);
	g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (setting->rank != RANK_PROFILE)
			tell("cowfs: %s %s (%s, from %s)", who_sees, setting->value,
			     run_options[setting->key].name, setting->source);
		else if (g_hash_table_add(told, setting->source))
			tell("cowfs: %s the files of %s", who_sees, setting->source);
	}
}

void report_revealed(const struct policy *joined, const struct policy *joining, bool quiet)
{
	tell_revealed("the other runs in this workspace now also see", joined, joining);
	if (!quiet)
		tell_revealed("through another run in this workspace, this one also sees", joining,
			      joined);
}

static bool is_inside(const struct policy *policy, const char *path)
{
	return mounts_has_workplace(policy, path) || mounts_is_system(path);
}

void report_not_run(const struct policy *policy, const char *command, int code)
{
	bool searched = code == ENOENT && !strchr(command, '/');
	g_autofree char *found = code == ENOENT ? g_find_program_in_path(command) : NULL;

	tell("cowfs: cannot run '%s': %s", command,
	     searched ? "command not found" : g_strerror(code));
	if (!found && code == ENOENT && strchr(command, ' '))
		tell("No shell splits it. Leave out the quotes, or use: cowfs run sh -c '...'");
	if (!found)
		return;

	/* The name on PATH may be a link, and both its ends must be there. */
	g_autofree char *program = path_resolve(found);
	g_autofree char *listed = g_path_get_dirname(found);
	g_autofree char *dir =
		is_inside(policy, program) ? path_resolve(listed) : path_parent(program);
	g_autofree char *word = text_quote_word(dir);
	g_autofree char *option = policy_option_to_show(policy, program);

	if (option)
		tell("It is hidden. To reveal it: %s", option);
	else if (is_inside(policy, dir))
		tell("It is at '%s' outside. Inside, it is removed or lacks its interpreter.",
		     program);
	else
		tell("It lies outside the sandbox's directories. Bring it in with --ro %s", word);
}

/* NULL for a file that is hidden for good, or by the rules of another run. */
static char *describe_blocked(const struct ws_workspace *ws, const struct policy *policy,
			      const json_t *detail)
{
	const char *host = json_string_value(json_object_get(detail, "host"));
	g_autofree char *remedy = remedy_for(policy, detail);

	if (!remedy)
		return NULL;

	g_autofree char *path =
		host ? NULL : style_path(ws, json_string_value(json_object_get(detail, "path")));

	return g_strdup_printf("cowfs: blocked %s (to allow: %s)", host ?: path, remedy);
}

/* Hosts and files each get their share of the lines. Returns how many were left out. */
static guint report_kind(const struct ws_workspace *ws, const struct policy *policy,
			 const GPtrArray *events, const char *key)
{
	g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < events->len; i++) {
		const json_t *detail = ((const struct event *)events->pdata[i])->detail;
		char *line =
			json_object_get(detail, key) ? describe_blocked(ws, policy, detail) : NULL;

		if (line && g_hash_table_add(lines, line) &&
		    g_hash_table_size(lines) <= BLOCKED_SHOWN)
			tell("%s", line);
	}
	return MAX(g_hash_table_size(lines), BLOCKED_SHOWN) - BLOCKED_SHOWN;
}

void report_blocked(struct ws_workspace *ws, const struct policy *policy, int64_t since)
{
	g_autoptr(GPtrArray) events = NULL;

	if (log_read_after(ws->store, "blocked", since, &events) < 0)
		return;

	guint more = report_kind(ws, policy, events, "host");

	more += report_kind(ws, policy, events, "path");
	if (more)
		tell("cowfs: %u more blocked or hidden: see 'cowfs log%s'", more,
		     workspace_option());
}

void report_suspects(const struct policy *policy, const GPtrArray *removed_variables)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < MIN(removed_variables->len, VARIABLES_SHOWN); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       (const char *)removed_variables->pdata[i]);
	if (removed_variables->len > VARIABLES_SHOWN)
		g_string_append_printf(names, " and %u more",
				       removed_variables->len - VARIABLES_SHOWN);
	if (names->len)
		tell("cowfs: the command ran without %s (to pass one: --env NAME)", names->str);
	if (policy_net(policy) == NET_FILTERED)
		tell("cowfs: if it needs a server on this machine: --allow-net localhost:PORT");
	else if (policy_net(policy) == NET_NONE)
		tell("cowfs: it had no network (--net none)");
}

void report_stale(const struct ws_workspace *ws, const struct stale_report *report)
{
	const GPtrArray *roots = report->roots;
	g_autoptr(GString) names = g_string_new(NULL);

	if (!roots->len)
		return;
	for (guint i = 0; i < MIN(roots->len, TREES_SHOWN); i++) {
		g_autofree char *path = style_path(ws, roots->pdata[i]);

		g_string_append_printf(names, "%s%s", i ? ", " : "", path);
	}
	if (roots->len > TREES_SHOWN)
		g_string_append_printf(names, " and %u more", roots->len - TREES_SHOWN);

	if (report->checkpoint)
		tell("cowfs: dropped the sandbox's %s for your newer files "
		     "(to have one back: cowfs rollback%s %" G_GINT64_FORMAT " PATH)",
		     names->str, workspace_option(), report->checkpoint);
	else
		tell("cowfs: another run is in progress, so the sandbox keeps its older %s "
		     "(to take yours: cowfs sync%s)",
		     names->str, workspace_option());
}

/* A path as a shell takes it. The sandbox chooses the names of kept files. */
static char *shell_path(const struct ws_workspace *ws, const char *path)
{
	const char *below = path_below(path, ws->places.home);
	g_autofree char *word = text_quote_word(below ?: path);

	return g_strconcat(below ? "~/" : "", word, NULL);
}

static void tell_cut(const struct ws_workspace *ws, const struct event *cut)
{
	g_autofree char *path =
		shell_path(ws, json_string_value(json_object_get(cut->detail, "path")) ?: "");
	g_autofree char *saved =
		shell_path(ws, json_string_value(json_object_get(cut->detail, "saved")) ?: "");
	g_autofree char *size = style_size(event_number(cut, "from"));

	tell("cowfs: the sandbox %s %s (to have the earlier %s back: cp %s %s)",
	     event_number(cut, "to") ? "cut short" : "emptied", path, size, saved, path);
}

void report_cuts(struct ws_workspace *ws, int64_t since)
{
	g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) cuts = NULL;

	if (cuts_take_news(ws->store, since, &cuts) < 0)
		return;
	for (guint i = 0; i < cuts->len; i++) {
		const struct event *cut = cuts->pdata[i];
		const char *saved = json_string_value(json_object_get(cut->detail, "saved"));

		if (saved && g_hash_table_add(told, (void *)saved) &&
		    g_hash_table_size(told) <= CUTS_SHOWN)
			tell_cut(ws, cut);
	}
	if (g_hash_table_size(told) > CUTS_SHOWN)
		tell("cowfs: %u more earlier versions of kept files: see 'cowfs log%s'",
		     g_hash_table_size(told) - CUTS_SHOWN, workspace_option());
}
