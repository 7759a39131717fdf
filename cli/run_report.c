#include "run_report.h"

#include "output.h"
#include "remedy.h"
#include "style.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "sandbox/layout.h"
#include "store/log.h"

/* The summary stays short; the log has everything. */
#define BLOCKED_SHOWN 3
#define VARIABLES_SHOWN 8

void report_revealed(const struct policy *joined, const struct policy *joining)
{
	g_autoptr(GPtrArray) settings = policy_revealed_by(joined, joining);
	g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (setting->rank == RANK_PROFILE && g_hash_table_add(told, setting->source))
			tell("cowfs: the other runs in this workspace now also see the files of %s",
			     setting->source);
		else if (setting->rank != RANK_PROFILE)
			tell("cowfs: the other runs in this workspace now also see %s (%s, from "
			     "%s)",
			     setting->value, run_options[setting->key].name, setting->source);
	}
}

void report_not_run(const struct policy *policy, const char *command, int code)
{
	bool searched = code == ENOENT && !strchr(command, '/');
	g_autofree char *found = code == ENOENT ? g_find_program_in_path(command) : NULL;

	tell("cowfs: cannot run '%s': %s", command,
	     searched ? "command not found" : g_strerror(code));
	if (!found)
		return;

	g_autofree char *program = path_resolve(found);
	g_autofree char *parent = path_parent(program);
	g_autofree char *dir = text_quote_word(parent);
	if (layout_has_workplace(policy, program) || layout_is_system(program))
		tell("It is at '%s' outside. Inside, it or its interpreter is hidden or removed.",
		     program);
	else
		tell("It lies outside the sandbox's directories. Bring it in with --ro %s", dir);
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
		tell("cowfs: %u more blocked or hidden: see 'cowfs log'", more);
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
