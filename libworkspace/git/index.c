#include "index.h"

#include <stdlib.h>

/* Git tries every pathspec on every entry, so past this many a whole listing is cheaper. */
#define PATHSPECS_MAX 32

struct staging {
	char *text;
	GArray *entries; /* struct staged, in strcmp() order; they point into text */
};

/* An entry is listed as "TAG MODE ID STAGE", a tab and its path. Takes over listing. */
static struct staging *parse_listing(GBytes *listing)
{
	struct staging *staging = g_new(struct staging, 1);
	size_t size;

	staging->text = g_bytes_unref_to_data(listing, &size);
	staging->entries = g_array_new(false, false, sizeof(struct staged));
	for (size_t at = 0; at < size;) {
		char *line = staging->text + at, *tab = strchr(line, '\t'), *space;

		at += strlen(line) + 1;
		if (!tab)
			continue;
		struct staged entry = {
			.path = tab + 1,
			.mode = strtoul(line + 2, &space, 8),
			.unmerged = tab[-1] != '0',
			.skipped = g_ascii_toupper(line[0]) == 'S',
			.assumed = g_ascii_islower(line[0]),
		};

		entry.id = space + 1;
		tab[-2] = '\0';
		g_array_append_val(staging->entries, entry);
	}
	return staging;
}

int staging_read(struct staging **out, const struct git_repo *repo, const char *index,
		 const GPtrArray *paths, struct ws_error *err)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	GBytes *listing;

	g_strv_builder_addv(builder, (const char **)GIT_ARGS("--literal-pathspecs", "ls-files",
							     "--stage", "-v", "-z", "--"));
	for (guint i = 0; paths && paths->len <= PATHSPECS_MAX && i < paths->len; i++)
		g_strv_builder_add(builder, paths->pdata[i]);
	g_auto(GStrv) args = g_strv_builder_end(builder);
	const struct git_call call = { .args = (const char *const *)args, .index = index };
	int rc = git_run(repo, &call, &listing, err);

	if (rc == 0)
		*out = parse_listing(listing);
	return rc;
}

void staging_free(struct staging *staging)
{
	g_array_unref(staging->entries);
	g_free(staging->text);
	g_free(staging);
}

const struct staged *staging_nth(const struct staging *staging, guint place)
{
	GArray *entries = staging->entries;

	return place < entries->len ? &g_array_index(entries, struct staged, place) : NULL;
}

static const struct staged *first_from(const struct staging *staging, const char *path)
{
	const struct staged *entries = (const void *)staging->entries->data;
	guint low = 0, high = staging->entries->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (strcmp(entries[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return staging_nth(staging, low);
}

struct staged staging_at(const struct staging *staging, const char *path)
{
	const struct staged *entry = first_from(staging, path);

	return entry && !strcmp(entry->path, path) ? *entry : (struct staged){ 0 };
}

struct leaf staging_leaf(const struct staging *staging, const char *path)
{
	struct staged entry = staging_at(staging, path);

	return leaf_make(entry.mode, entry.id);
}

bool staging_holds(const struct staging *staging, const char *path)
{
	g_autofree char *prefix = g_strconcat(path, "/", NULL);
	const struct staged *entry = first_from(staging, prefix);

	return (entry && g_str_has_prefix(entry->path, prefix)) || staging_at(staging, path).id;
}

static int mark(const struct git_repo *repo, const char *index, const char *option,
		const GString *paths, struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("update-index", option, "-z", "--stdin"),
		.index = index,
		.text = paths,
	};

	return paths->len ? git_run(repo, &call, NULL, err) : 0;
}

int staging_skip(const struct git_repo *repo, const char *index, const GString *paths,
		 struct ws_error *err)
{
	return mark(repo, index, "--skip-worktree", paths, err);
}

static int mark_again(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		      const struct staging *before, struct ws_error *err)
{
	g_autoptr(GString) skipped = g_string_new(NULL), assumed = g_string_new(NULL);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct staged entry = staging_at(before, delta->path);

		if (delta->new.mode && entry.skipped)
			g_string_append_printf(skipped, "%s%c", delta->path, '\0');
		if (delta->new.mode && entry.assumed)
			g_string_append_printf(assumed, "%s%c", delta->path, '\0');
	}
	return staging_skip(repo, index, skipped, err)
		       ?: mark(repo, index, "--assume-unchanged", assumed, err);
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

	return rc < 0 || !before ? rc : mark_again(repo, index, deltas, before, err);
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
