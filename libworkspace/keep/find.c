#include "keep/find.h"

#include "base/io.h"
#include "base/path.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "store/rows.h"

#include <fnmatch.h>
#include <limits.h>

/* A path to look at, and what must still match below it. */
struct lead {
	char *path;
	char **rest;
};

struct search {
	struct store *store;
	const struct policy *policy;
	struct layer *layer;
	GArray *leads;
	GHashTable *found;
};

GPtrArray *keep_patterns(const struct policy *policy)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);
	GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind == RULE_KEEP)
			g_ptr_array_add(patterns, g_strsplit(rule->pattern + 1, "/", -1));
	}
	return patterns;
}

/* A database begins as an empty file, and its companions have no header of their own. */
static bool has_database_name(const char *path)
{
	static const char *const endings[] = { "-wal", "-shm",    "-journal",
					       ".db",  ".sqlite", ".sqlite3" };

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(path, endings[i]))
			return true;
	return false;
}

static bool has_database_header(int file)
{
	static const char magic[] = "SQLite format 3";
	char header[sizeof(magic)];

	return file >= 0 && read_all_at(file, header, sizeof(header), 0) == sizeof(header) &&
	       !memcmp(header, magic, sizeof(magic));
}

/*
 * Whether it was written without sight of the real file, as when that was hidden. Copying it would
 * let any command replace an agent's login, unreviewed and for good.
 */
static bool was_written_blind(struct store *store, const char *path, const struct version *version,
			      const struct file_info *real)
{
	scoped_base_row base = { 0 };

	return real->mtime < version->mtime &&
	       (base_get(store, GENERATION_NOW, path, &base) < 0 || !base.mode);
}

int keep_wants(struct store *store, struct layer *layer, const struct policy *policy,
	       const char *path, struct version *version)
{
	struct file_info info;
	int rc = layer_view(layer, path, version);

	if (rc < 0 || !S_ISREG(version->mode) || !version->node || has_database_name(path) ||
	    !policy_is_kept(policy, path))
		return MIN(rc, 0);

	bool is_file = real_stat(path, &info) == 0 && S_ISREG(info.mode);
	if (is_file && was_written_blind(store, path, version, &info))
		return 0;

	scoped_fd ours = version_open(store, version);
	scoped_fd real = is_file ? real_open(path, O_RDONLY | O_NONBLOCK) : -1;
	return !has_database_header(ours) && !has_database_header(real);
}

static void add_lead(struct search *search, const char *dir, const char *name, char **rest)
{
	struct lead lead = { path_join(dir, name), rest };

	g_array_append_val(search->leads, lead);
}

static int add_children(struct search *search, const struct lead *lead)
{
	const char *part = lead->rest[0];
	bool takes_all = !part || !*part || !strcmp(part, "**");
	g_autofree char *literal = takes_all ? NULL : pattern_literal(part);
	g_autoptr(GPtrArray) names = NULL;

	if (literal) {
		add_lead(search, lead->path, literal, lead->rest + 1);
		return 0;
	}

	int rc = layer_names(search->layer, lead->path, &names);
	for (guint i = 0; rc == 0 && i < names->len; i++)
		if (takes_all || fnmatch(part, names->pdata[i], 0) == 0)
			add_lead(search, lead->path, names->pdata[i], lead->rest + !takes_all);
	return rc;
}

static int follow_lead(struct search *search, const struct lead *lead)
{
	/* Making each directory of a very deep path would take minutes. It stays a change. */
	if (strlen(lead->path) >= PATH_MAX)
		return 0;

	struct version version;
	int rc = keep_wants(search->store, search->layer, search->policy, lead->path, &version);

	if (rc > 0) {
		version.origin = NULL;
		g_hash_table_insert(search->found, g_strdup(lead->path),
				    g_memdup2(&version, sizeof(version)));
	}
	return rc == 0 && S_ISDIR(version.mode) && version.node ? add_children(search, lead)
								: MIN(rc, 0);
}

int keep_find(struct store *store, const struct policy *policy, const GPtrArray *patterns,
	      GHashTable **found)
{
	int rc = store_read_begin(store);

	if (rc < 0)
		return rc;

	scoped(layer) layer = layer_open(store, policy);
	g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(struct lead));
	g_autoptr(GHashTable) table =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct search search = { store, policy, layer, leads, table };

	for (guint i = 0; rc == 0 && i < patterns->len; i++)
		rc = add_children(&search, &(struct lead){ (char *)"/", patterns->pdata[i] });
	while (leads->len > 0) {
		struct lead lead = g_array_index(leads, struct lead, leads->len - 1);

		g_array_set_size(leads, leads->len - 1);
		if (rc == 0)
			rc = follow_lead(&search, &lead);
		g_free(lead.path);
	}
	store_read_end(store);
	if (rc == 0)
		*found = g_steal_pointer(&table);
	return rc;
}
