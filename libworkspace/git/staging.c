#include "git/staging.h"

#include <stdlib.h>

/* Git tries every pathspec on every entry, so past this many a whole listing is cheaper. */
#define PATHSPECS_MAX 32

static GHashTable *path_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* An entry is listed as "TAG MODE ID STAGE", a tab and its path. */
static void add_entry(struct staging *staging, const char *line)
{
	const char *path = strchr(line, '\t') + 1;
	char *id;
	uint32_t mode = strtoul(line + 2, &id, 8);

	leaves_put(staging->leaves, path, leaf_make(mode, id + 1));
	if (path[-2] != '0')
		g_hash_table_add(staging->unmerged, g_strdup(path));
	if (g_ascii_toupper(line[0]) == 'S')
		g_hash_table_add(staging->skipped, g_strdup(path));
	if (g_ascii_islower(line[0]))
		g_hash_table_add(staging->assumed, g_strdup(path));
}

int staging_read(struct staging **out, const struct git_repo *repo, const char *index,
		 const GPtrArray *paths, struct ws_error *err)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GPtrArray) lines = NULL;

	g_strv_builder_addv(builder, (const char **)GIT_ARGS("--literal-pathspecs", "ls-files",
							     "--stage", "-v", "-z", "--"));
	for (guint i = 0; paths && paths->len <= PATHSPECS_MAX && i < paths->len; i++)
		g_strv_builder_add(builder, paths->pdata[i]);
	g_auto(GStrv) args = g_strv_builder_end(builder);
	const struct git_call call = { .args = (const char *const *)args, .index = index };
	int rc = git_run_fields(repo, &call, &lines, err);

	if (rc < 0)
		return rc;
	*out = g_new(struct staging, 1);
	**out = (struct staging){ leaves_new(), path_set(), path_set(), path_set() };
	for (guint i = 0; i < lines->len; i++)
		add_entry(*out, lines->pdata[i]);
	return 0;
}

void staging_free(struct staging *staging)
{
	g_hash_table_unref(staging->leaves);
	g_hash_table_unref(staging->unmerged);
	g_hash_table_unref(staging->skipped);
	g_hash_table_unref(staging->assumed);
	g_free(staging);
}

static int mark_again(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		      GHashTable *marked, const char *option, struct ws_error *err)
{
	g_autoptr(GString) paths = g_string_new(NULL);
	const struct git_call call = {
		.args = GIT_ARGS("update-index", option, "-z", "--stdin"),
		.index = index,
		.text = paths,
	};

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (delta->new.mode && g_hash_table_contains(marked, delta->path))
			g_string_append_len(paths, delta->path, strlen(delta->path) + 1);
	}
	return paths->len ? git_run(repo, &call, NULL, err) : 0;
}

int staging_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		   const struct staging *before, struct ws_error *err)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	const struct git_call call = {
		.args = before ? GIT_ARGS("update-index", "-z", "--index-info")
			       : GIT_ARGS(GIT_PLAIN_INDEX, "update-index", "-z", "--index-info"),
		.index = index,
		.text = lines,
	};

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		g_string_append_printf(lines, "%o %s\t%s%c", delta->new.mode,
				       delta->new.mode ? delta->new.id : delta->old.id, delta->path,
				       '\0');
	}
	int rc = deltas->len ? git_run(repo, &call, NULL, err) : 0;

	if (rc < 0 || !before)
		return rc;
	rc = mark_again(repo, index, deltas, before->skipped, "--skip-worktree", err);
	return rc < 0 ? rc
		      : mark_again(repo, index, deltas, before->assumed, "--assume-unchanged", err);
}

/* The layout of an index file: see gitformat-index(5). */
#define HEADER_SIZE 12
#define MODE_OFFSET 24
#define ID_OFFSET 40
#define FLAG_EXTENDED 0x40

/* The size of the entry that starts at entry, or 0 if it is cut off. */
static size_t entry_size(const guchar *entry, size_t room, int version, size_t digits)
{
	size_t flags = ID_OFFSET + digits / 2, at = flags + 2;

	if (room <= at)
		return 0;
	if (entry[flags] & FLAG_EXTENDED)
		at += 2;
	/* Version 4 starts a path with a number: how much of the one before it to drop. */
	while (version == 4 && at < room && entry[at++] & 0x80)
		;
	const guchar *nul = at < room ? memchr(entry + at, '\0', room - at) : NULL;

	if (!nul)
		return 0;
	size_t size = version == 4 ? nul - entry + 1 : (nul - entry + 8) & ~7;

	return size <= room ? size : 0;
}

bool staging_only_refreshed(GBytes *before, GBytes *after, size_t digits)
{
	size_t size_a, size_b, at = HEADER_SIZE;
	const guchar *a = g_bytes_get_data(before, &size_a), *b = g_bytes_get_data(after, &size_b);
	size_t size = MIN(size_a, size_b);
	uint32_t count;

	if (size < HEADER_SIZE || memcmp(a, b, HEADER_SIZE))
		return false;
	memcpy(&count, a + 8, sizeof(count));
	for (count = GUINT32_FROM_BE(count); count; count--) {
		size_t length = entry_size(a + at, size - at, a[7], digits);

		if (!length || memcmp(a + at + MODE_OFFSET, b + at + MODE_OFFSET, 4) ||
		    memcmp(a + at + ID_OFFSET, b + at + ID_OFFSET, length - ID_OFFSET))
			return false;
		at += length;
	}
	/* A split index says in its first extension which entries of another file count. */
	return !(size_a - at >= 4 && !memcmp(a + at, "link", 4)) &&
	       !(size_b - at >= 4 && !memcmp(b + at, "link", 4));
}
