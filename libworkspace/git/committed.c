#include "git/committed.h"

#include "base/text.h"

#include <stdlib.h>

/* Git tries every pathspec on every name that it meets; past this many, listing all is cheaper. */
#define PATHSPECS_MAX 500

/* Hashing more than this is slower than letting git look at the times of every tracked file. */
#define HASHED_FILES_MAX 1000
#define HASHED_SIZE_MAX ((int64_t)16 * 1024 * 1024)

/* A record is "MODE TYPE ID", a tab and the path. */
static void add_leaf(GHashTable *tree_entries, char *record)
{
	char *tab = strchr(record, '\t');

	*tab = '\0';
	tree_entries_put(tree_entries, tab + 1,
			 tree_entry_make(strtoul(record, NULL, 8), strrchr(record, ' ') + 1));
}

GHashTable *committed_entries(const struct git_repo *repo, const GPtrArray *paths)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GPtrArray) records = NULL;
	GHashTable *tree_entries = tree_entries_new();

	g_strv_builder_addv(builder, (const char **)GIT_ARGS("--literal-pathspecs", "ls-tree", "-r",
							     "-z", "HEAD", "--"));
	for (guint i = 0; paths->len <= PATHSPECS_MAX && i < paths->len; i++)
		g_strv_builder_add(builder, paths->pdata[i]);
	g_auto(GStrv) args = g_strv_builder_end(builder);
	const struct git_call call = { .args = (const char *const *)args };

	if (git_run_fields(repo, &call, &records, NULL) == 0)
		for (guint i = 0; i < records->len; i++)
			add_leaf(tree_entries, records->pdata[i]);
	return tree_entries;
}

static bool find_clean_by_hash(const struct git_repo *repo, GHashTable *tree_entries,
			       const GPtrArray *paths, GHashTable *clean)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	g_autoptr(GBytes) output = NULL;
	const struct git_call call = { .args = GIT_ARGS("hash-object", "--stdin-paths"),
				       .text = lines };

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *quoted = text_quote_path(paths->pdata[i]);

		g_string_append_printf(lines, "%s\n", quoted);
	}
	if (git_run(repo, &call, &output, NULL) < 0)
		return false;
	g_auto(GStrv) ids = g_strsplit(g_bytes_get_data(output, NULL) ?: "", "\n", 0);
	for (guint i = 0; i < paths->len && ids[i]; i++)
		if (strcmp(ids[i], tree_entries_get(tree_entries, paths->pdata[i]).id) == 0)
			g_hash_table_add(clean, paths->pdata[i]);
	return true;
}

static void find_clean_by_times(const struct git_repo *repo, const GPtrArray *paths,
				GHashTable *clean)
{
	const struct git_call call = {
		.args = GIT_ARGS("diff-index", "--name-only", "--ignore-submodules", "-z", "HEAD",
				 "--"),
	};
	g_autoptr(GPtrArray) modified = NULL;

	if (git_run_fields(repo, &call, &modified, NULL) < 0)
		return;
	for (guint i = 0; i < paths->len; i++)
		g_hash_table_add(clean, paths->pdata[i]);
	for (guint i = 0; i < modified->len; i++)
		g_hash_table_remove(clean, modified->pdata[i]);
}

GHashTable *committed_find_clean(const struct git_repo *repo, GHashTable *tree_entries,
				 const GPtrArray *paths, int64_t size)
{
	GHashTable *clean = g_hash_table_new(g_str_hash, g_str_equal);
	bool is_little = paths->len <= HASHED_FILES_MAX && size <= HASHED_SIZE_MAX;

	/* Hashing also fails when one file is unreadable, or has just gone. */
	if (paths->len && !(is_little && find_clean_by_hash(repo, tree_entries, paths, clean)))
		find_clean_by_times(repo, paths, clean);
	return clean;
}
