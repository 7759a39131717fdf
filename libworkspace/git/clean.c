#include "git/clean.h"

#include "base/text.h"

/* Hashing more than this is slower than letting git look at the times of every tracked file. */
#define HASHED_FILES_MAX 1000
#define HASHED_SIZE_MAX ((int64_t)16 * 1024 * 1024)

static int find_clean_by_hash(const struct git_repo *repo, const struct staging *index,
			      GPtrArray *paths, GHashTable *clean)
{
	GString *lines = g_string_new(NULL);

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *quoted = text_quote_path(paths->pdata[i]);

		g_string_append_printf(lines, "%s\n", quoted);
	}
	g_autoptr(GBytes) input = g_string_free_to_bytes(lines);
	g_autoptr(GBytes) output = NULL;
	const struct git_call call = { .args = GIT_ARGS("hash-object", "--stdin-paths"),
				       .input = input };
	int rc = git_run(repo, &call, &output, NULL);

	if (rc < 0)
		return rc;
	g_auto(GStrv) ids = g_strsplit(g_bytes_get_data(output, NULL) ?: "", "\n", 0);
	for (guint i = 0; i < paths->len && ids[i]; i++)
		if (g_strcmp0(ids[i], staging_at(index, paths->pdata[i]).id) == 0)
			g_hash_table_add(clean, paths->pdata[i]);
	return 0;
}

static int find_clean_by_times(const struct git_repo *repo, GPtrArray *paths, GHashTable *clean,
			       struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("ls-files", "--modified", "-z") };
	g_autoptr(GBytes) output = NULL;
	size_t size;
	int rc = git_run(repo, &call, &output, err);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < paths->len; i++)
		g_hash_table_add(clean, paths->pdata[i]);
	const char *modified = g_bytes_get_data(output, &size);
	for (size_t at = 0; at < size; at += strlen(modified + at) + 1)
		g_hash_table_remove(clean, modified + at);
	return 0;
}

int staging_find_clean(const struct git_repo *repo, const struct staging *index, GPtrArray *paths,
		       int64_t size, GHashTable **clean, struct ws_error *err)
{
	bool is_little = paths->len <= HASHED_FILES_MAX && size <= HASHED_SIZE_MAX;

	*clean = g_hash_table_new(g_str_hash, g_str_equal);
	if (!paths->len || (is_little && find_clean_by_hash(repo, index, paths, *clean) == 0))
		return 0;
	/* Hashing also fails when one file is unreadable, or has just gone. */
	return find_clean_by_times(repo, paths, *clean, err);
}
