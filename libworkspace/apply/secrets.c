#include "apply/journal.h"

#include "base/path.h"
#include "layer/moves.h"
#include "policy/moved_secrets.h"
#include "session/daemon.h"
#include "session/registry.h"

#include <glob.h>

/* Keeps hidden files hidden when an apply moves them out of their rule's reach. */

struct hidden_search {
	const struct journal *journal;
	const struct policy *policy;
	const struct moves *moves;
	GPtrArray *exposed; /* the new paths of files that need a rule */
};

/*
 * Whether a file that rule hides needs a recorded rule at its new path. Another rule there is not
 * enough: a profile may lift it, or it may be one run's. An undo only restores the former rules.
 */
static bool needs_record(const struct hidden_search *search, const struct rule *rule,
			 const char *new, uint32_t mode)
{
	const struct rule *next = policy_evaluate(search->policy, new, mode).hidden_by;

	if (search->journal->undoes)
		return rule_is_moved_secret(rule) && (!next || rule_is_moved_secret(next));
	return next != rule;
}

/* Adds path to exposed if it needs a rule. Returns whether it is a directory to search. */
static bool look_at(const struct hidden_search *search, const char *path)
{
	struct file_info info;

	if (moves_start_at(search->moves, path) || real_stat(path, &info) < 0)
		return false;

	const struct rule *rule = policy_evaluate(search->policy, path, info.mode).hidden_by;
	g_autofree char *new = rule ? moves_destination(search->moves, path) : NULL;

	if (rule && needs_record(search, rule, new, info.mode))
		g_ptr_array_add(search->exposed, g_steal_pointer(&new));
	return !rule && S_ISDIR(info.mode);
}

/* Finds the hidden files below a directory that is moved. */
static void search_moved(const struct hidden_search *search, const char *top)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, g_strdup(top));
	while (pending->len) {
		g_autofree char *dir = g_ptr_array_steal_index(pending, pending->len - 1);
		g_autoptr(GPtrArray) names = NULL;

		if (real_list(dir, &names) < 0)
			continue;
		for (guint i = 0; i < names->len; i++) {
			g_autofree char *path = path_join(dir, names->pdata[i]);

			if (look_at(search, path))
				g_ptr_array_add(pending, g_steal_pointer(&path));
		}
	}
}

/* Adds all files that the rule hides to exposed. */
static void search_linked(const struct hidden_search *search, const struct rule *rule)
{
	glob_t found = { 0 };

	glob(rule->pattern, GLOB_NOSORT | GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		g_autofree char *path = g_canonicalize_filename(found.gl_pathv[i], "/");
		mode_t mode = path_mode(path);

		if (mode && policy_evaluate(search->policy, path, mode).hidden_by)
			g_ptr_array_add(search->exposed, moves_destination(search->moves, path));
	}
	globfree(&found);
}

/* Finds the files whose rule reaches them through a symlink that is replaced, removed or moved. */
static void search_links(const struct hidden_search *search)
{
	const GPtrArray *effects = search->journal->effects;
	g_autoptr(GPtrArray) rules = policy_rules(search->policy);
	g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < effects->len; i++) {
		const struct file_effect *effect = effects->pdata[i];

		if (S_ISLNK(effect->before.mode))
			g_hash_table_add(gone, (void *)effect->path);
	}
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if ((rule->kind == RULE_SECRET || rule->kind == RULE_HIDE) && *rule->link &&
		    (g_hash_table_contains(gone, rule->link) ||
		     moves_take(search->moves, rule->link)))
			search_linked(search, rule);
	}
}

/* Makes every workspace's daemon reload the recorded rules. One that starts later reads them. */
static int tell_daemons(const struct places *places, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = NULL;
	int rc = ws_ids(places, &ids, err);

	for (guint i = 0; rc == 0 && i < ids->len; i++) {
		scoped(ws_workspace) other = NULL;

		if (ws_locate_id(&other, ids->pdata[i], NULL) == 0)
			rc = daemon_ask(other, MESSAGE(ASK_HIDE), NULL, NULL, err);
		if (rc == -ESRCH)
			rc = 0;
	}
	return rc;
}

int secrets_keep_hidden(struct ws_workspace *ws, const struct journal *journal, GPtrArray *notes,
			struct ws_error *err)
{
	const GArray *list = journal->rebase.moves;
	g_autoptr(GPtrArray) exposed = g_ptr_array_new_with_free_func(g_free);
	scoped(moves) moves = moves_index(list);
	struct hidden_search search = { journal, NULL, moves, exposed };
	int rc = ws_policy(ws, &search.policy, err);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < list->len; i++)
		search_moved(&search, g_array_index(list, struct move, i).from);
	if (!journal->undoes)
		search_links(&search);
	if (!exposed->len)
		return 0;
	g_ptr_array_sort(exposed, path_compare_elements);

	g_autofree char *which = describe_paths(exposed);
	g_ptr_array_add(notes, g_strdup_printf("What was hidden stays so by a new rule, which "
					       "'cowfs policy' lists: %s.",
					       which));
	return moved_secrets_add(ws->places.state, exposed, err) ?: tell_daemons(&ws->places, err);
}

void secrets_prune_rules(const struct ws_workspace *ws, const struct journal *journal)
{
	const GArray *list = journal->rebase.moves;

	/* A rule that is left over hides nothing, so a failure does no harm. */
	for (guint i = 0; i < list->len; i++) {
		const struct move *move = &g_array_index(list, struct move, i);

		moved_secrets_prune(ws->places.state, move->from, NULL);
		moved_secrets_prune(ws->places.state, move->to, NULL);
	}
}
