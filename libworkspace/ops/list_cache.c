/*
 * Remembers what list found in a large layer, in a file beside it. The figures hold while the rows
 * are the same and nothing real that they depend on has changed. The file may be deleted at will.
 */

#include "base/path.h"
#include "git/config.h"
#include "layer/diff.h"
#include "ops/history.h"
#include "store/rewind.h"

#include <inttypes.h>

#define CACHE_FILE "list.json"

static void hash_text(GChecksum *sum, const char *text)
{
	g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* Follows symlinks, as git does for its settings. Returns whether the file exists. */
static bool hash_file(GChecksum *sum, const char *dir, const char *name)
{
	g_autofree char *path = g_canonicalize_filename(name, dir);
	struct stat st = { 0 };
	bool exists = stat(path, &st) == 0;
	const int64_t facts[] = { (int64_t)st.st_ino, st.st_ctim.tv_sec, st.st_ctim.tv_nsec };

	g_checksum_update(sum, (const guchar *)facts, sizeof(facts));
	return exists;
}

static void hash_setting(void *key, void *value, void *sum)
{
	hash_text(sum, key);
	hash_text(sum, value ?: "");
}

/* What decides, apart from .gitignore files, which paths a repository ignores. */
static int hash_repository(GChecksum *sum, const struct git_repo *repo)
{
	g_autofree char *usual = path_join(g_get_user_config_dir(), "git/ignore");
	const struct git_call call = { .args = GIT_ARGS("config", "--type=path", "--default", usual,
							"core.excludesFile") };
	g_autoptr(GHashTable) config = NULL;
	g_autofree char *excludes = NULL;
	int rc = gitconfig_load(repo, &config, NULL) ?: git_run_line(repo, &call, &excludes, NULL);

	if (rc != 0)
		return rc;
	g_hash_table_foreach(config, hash_setting, sum);
	hash_file(sum, repo->top, excludes);
	hash_file(sum, repo->dir, "index");
	hash_file(sum, repo->common_dir ?: repo->dir, "info/exclude");
	return 0;
}

/* Hashes the real files that an entry reads or is compared with. */
static int hash_entry(GChecksum *sum, const char *project, const struct diff_entry *entry)
{
	const uint32_t modes[] = { entry->old.mode, entry->new.mode };
	const char *real = entry->new.origin ?: entry->path;

	hash_text(sum, entry->path);
	g_checksum_update(sum, (const guchar *)modes, sizeof(modes));
	/* A base without a copy is read from the real file. */
	if (S_ISREG(entry->old.mode) && entry->old.origin && !path_git_component(entry->path))
		hash_file(sum, "/", entry->old.origin);
	/* Git's own files are not counted, and only the project has ignore rules. */
	if (S_ISDIR(entry->new.mode)
		    ? !path_within(entry->path, project) || path_git_component(real)
		    : entry->new.content || !entry->new.mode)
		return 0;
	hash_file(sum, "/", real);
	if (!S_ISDIR(entry->new.mode))
		return 0;
	hash_file(sum, real, ".gitignore");

	g_autofree char *dot_git = path_join(entry->path, ".git");
	scoped(git_repo) repo = path_mode(dot_git) && strcmp(entry->path, project)
					? git_repo_find(entry->path)
					: NULL;
	return repo ? hash_repository(sum, repo) : 0;
}

/* A digest of all but the rows that the figures depend on, or NULL if that is not to be had fast.
 */
static char *digest_of_context(struct ws_workspace *ws)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	scoped(git_repo) repo = git_repo_find(ws->project);
	scoped(layer_diff) diff = NULL;
	const struct policy *policy;

	if (ws_policy(ws, &policy, NULL) < 0 ||
	    layer_diff_load_scope(&diff, ws->store, policy, GENERATION_NOW, diff_scope_new(),
				  NULL) < 0 ||
	    diff_scope_has_tree(diff->scope, "/"))
		return NULL;

	g_autofree char *rules = policy_pack(policy);
	int rc = hash_repository(sum, repo ?: &git_no_repo);

	hash_text(sum, COWFS_VERSION);
	hash_text(sum, rules);
	for (guint i = 0; rc == 0 && i < diff->entries->len; i++)
		rc = hash_entry(sum, ws->project, layer_diff_entry(diff, i));
	return rc == 0 ? g_strdup(g_checksum_get_string(sum)) : NULL;
}

/* Whether the layer is as it was in generation. A gc may have dropped the rows that would tell. */
static bool is_unchanged_since(struct store *store, int64_t generation)
{
	int64_t horizon = rows_horizon(store);

	return horizon >= 0 && horizon <= generation &&
	       rows_same(store, generation, GENERATION_NOW) == 1;
}

bool list_cache_read(struct list_cache *cache, struct ws_workspace *ws)
{
	struct store *store = ws->store;

	*cache = (struct list_cache){ 0 };
	if (!ws->dir || !rows_added_exceed(store, 0, LARGE_LAYER_FILES) ||
	    store_load_counters(store) < 0)
		return false;

	const struct counters counters = *store_counters(store);
	g_autofree char *digest = digest_of_context(ws);
	if (!digest)
		return false;
	cache->generation = counters.generation - 1;
	/* Sizes grow only by new contents, and shrink only by a gc or by packing. */
	cache->key = g_strdup_printf("%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
				     digest, counters.created, counters.next_content,
				     rows_horizon(store), store_number(store, "tidied"),
				     store_number(store, "packed"));

	g_autofree char *path = path_join(ws->dir, CACHE_FILE);
	json_auto_t *saved = json_load_file(path, 0, NULL);
	json_int_t generation, changes, present, past;
	const char *key;

	if (json_unpack(saved, "{ss sI sI sI sI}", "key", &key, "generation", &generation,
			"changes", &changes, "present", &present, "past", &past) < 0 ||
	    strcmp(key, cache->key) != 0 || generation > cache->generation ||
	    !is_unchanged_since(store, generation))
		return false;
	cache->changes = changes;
	cache->present_size = present;
	cache->past_size = past;
	return true;
}

void list_cache_write(const struct list_cache *cache, struct ws_workspace *ws)
{
	if (!cache->key || !is_unchanged_since(ws->store, cache->generation))
		return;

	g_autofree char *path = path_join(ws->dir, CACHE_FILE);
	json_auto_t *saved = json_pack(
		"{ss sI sI sI sI}", "key", cache->key, "generation", (json_int_t)cache->generation,
		"changes", (json_int_t)cache->changes, "present", (json_int_t)cache->present_size,
		"past", (json_int_t)cache->past_size);
	g_autofree char *text = json_dumps(saved, 0);

	if (text)
		g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					 NULL);
}
