#include "git/index.h"

#include "base/text.h"

/* Hashing more than this is slower than letting git look at the times of every tracked file. */
#define HASHED_FILES_MAX 1000
#define HASHED_SIZE_MAX ((int64_t)16 * 1024 * 1024)

struct entry {
	const char *path, *id;
};

struct staging {
	char *text;
	GArray *entries; /* in strcmp() order */
};

int staging_load(struct staging **out, const struct git_repo *repo, struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("ls-files", "--stage", "-z") };
	GBytes *output;
	size_t size;
	int rc = git_run(repo, &call, &output, err);

	if (rc < 0)
		return rc;
	struct staging *index = g_new0(struct staging, 1);
	index->text = g_bytes_unref_to_data(output, &size);
	index->entries = g_array_new(false, false, sizeof(struct entry));

	/* Each record is "MODE ID STAGE\tPATH". */
	for (size_t at = 0; at < size;) {
		char *record = index->text + at;
		char *id = strchr(record, ' '), *tab = strchr(record, '\t');

		at += strlen(record) + 1;
		if (!id || !tab)
			continue;
		*strchrnul(++id, ' ') = '\0';
		g_array_append_vals(index->entries, &(struct entry){ tab + 1, id }, 1);
	}
	*out = index;
	return 0;
}

void staging_free(struct staging *index)
{
	g_array_unref(index->entries);
	g_free(index->text);
	g_free(index);
}

static const struct entry *first_from(const struct staging *index, const char *path)
{
	const struct entry *entries = (const void *)index->entries->data;
	guint low = 0, high = index->entries->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (strcmp(entries[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < index->entries->len ? &entries[low] : NULL;
}

const char *staging_id(const struct staging *index, const char *path)
{
	const struct entry *entry = first_from(index, path);

	return entry && strcmp(entry->path, path) == 0 ? entry->id : NULL;
}

bool staging_holds(const struct staging *index, const char *path)
{
	g_autofree char *prefix = g_strconcat(path, "/", NULL);
	const struct entry *entry = first_from(index, prefix);

	return (entry && g_str_has_prefix(entry->path, prefix)) || staging_id(index, path);
}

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
		if (g_strcmp0(ids[i], staging_id(index, paths->pdata[i])) == 0)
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

int git_read_blobs(const struct git_repo *repo, GPtrArray *ids, GPtrArray **blobs,
		   struct ws_error *err)
{
	GString *lines = g_string_new(NULL);

	for (guint i = 0; i < ids->len; i++)
		g_string_append_printf(lines, "%s\n", (const char *)ids->pdata[i]);
	g_autoptr(GBytes) input = g_string_free_to_bytes(lines);
	g_autoptr(GBytes) output = NULL;
	const struct git_call call = { .args = GIT_ARGS("cat-file", "--batch=%(objectsize)"),
				       .input = input };
	size_t size, at = 0;
	int rc = git_run(repo, &call, &output, err);

	if (rc < 0)
		return rc;
	const char *text = g_bytes_get_data(output, &size) ?: "";
	*blobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	/* Each answer is "SIZE\nCONTENT\n" or "ID missing\n". */
	for (guint i = 0; i < ids->len; i++) {
		char *end;
		size_t length = g_ascii_strtoull(text + at, &end, 10);
		bool is_found = *end == '\n';

		at = MIN(size, at + strcspn(text + at, "\n") + 1);
		length = is_found ? MIN(length, size - at) : 0;
		g_ptr_array_add(*blobs, g_bytes_new_from_bytes(output, at, length));
		at = MIN(size, at + length + is_found);
	}
	return 0;
}

GChecksumType git_object_hash(const struct git_repo *repo)
{
	const struct git_call call = { .args = GIT_ARGS("rev-parse", "--show-object-format") };
	g_autofree char *format = NULL;

	if (repo && git_run_line(repo, &call, &format, NULL) == 0 && strcmp(format, "sha256") == 0)
		return G_CHECKSUM_SHA256;
	return G_CHECKSUM_SHA1;
}
