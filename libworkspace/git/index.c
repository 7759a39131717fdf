#include "git/index.h"

#include <stdlib.h>

/* Git tries every pathspec on every entry, so past this many a whole listing is cheaper. */
#define PATHSPECS_MAX 32

struct index_file {
	char *text;
	GArray *entries; /* struct index_entry, in strcmp() order; they point into text */
};

/* Parses "git ls-files --stage -v -z": "TAG MODE ID STAGE\tPATH" per entry. Consumes listing. */
static struct index_file *parse_listing(GBytes *listing)
{
	struct index_file *index_file = g_new(struct index_file, 1);
	size_t size;

	index_file->text = g_bytes_unref_to_data(listing, &size);
	index_file->entries = g_array_new(false, false, sizeof(struct index_entry));
	for (size_t at = 0; at < size;) {
		char *line = index_file->text + at, *tab = strchr(line, '\t'), *space;

		at += strlen(line) + 1;
		if (!tab)
			continue;
		struct index_entry entry = {
			.path = tab + 1,
			.mode = strtoul(line + 2, &space, 8),
			.unmerged = tab[-1] != '0',
			.skipped = g_ascii_toupper(line[0]) == 'S',
			.assumed = g_ascii_islower(line[0]),
		};

		entry.id = space + 1;
		tab[-2] = '\0';
		g_array_append_val(index_file->entries, entry);
	}
	return index_file;
}

int index_read(struct index_file **out, const struct git_repo *repo, const char *index,
	       const GPtrArray *paths, struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("--literal-pathspecs", "ls-files", "--stage", "-v", "-z", "--"),
		.paths = paths && paths->len <= PATHSPECS_MAX ? paths : NULL,
		.index = index,
	};
	GBytes *listing;
	int rc = git_run(repo, &call, &listing, err);

	if (rc == 0)
		*out = parse_listing(listing);
	return rc;
}

void index_free(struct index_file *index_file)
{
	g_array_unref(index_file->entries);
	g_free(index_file->text);
	g_free(index_file);
}

const struct index_entry *index_nth(const struct index_file *index_file, guint position)
{
	GArray *entries = index_file->entries;

	return position < entries->len ? &g_array_index(entries, struct index_entry, position)
				       : NULL;
}

/* The first entry that does not sort before path, or NULL. */
static const struct index_entry *lower_bound(const struct index_file *index_file, const char *path)
{
	const struct index_entry *entries = (const void *)index_file->entries->data;
	guint low = 0, high = index_file->entries->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (strcmp(entries[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return index_nth(index_file, low);
}

struct index_entry index_at(const struct index_file *index_file, const char *path)
{
	const struct index_entry *entry = lower_bound(index_file, path);

	return entry && !strcmp(entry->path, path) ? *entry : (struct index_entry){ 0 };
}

struct tree_entry index_tree_entry(const struct index_file *index_file, const char *path)
{
	struct index_entry entry = index_at(index_file, path);

	return tree_entry_make(entry.mode, entry.id);
}

bool index_tracks(const struct index_file *index_file, const char *path)
{
	g_autofree char *prefix = g_strconcat(path, "/", NULL);
	const struct index_entry *entry = lower_bound(index_file, prefix);

	return (entry && g_str_has_prefix(entry->path, prefix)) || index_at(index_file, path).id;
}

static int set_flag(const struct git_repo *repo, const char *index, const char *option,
		    const GString *paths, struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("update-index", option, "-z", "--stdin"),
		.index = index,
		.text = paths,
	};

	return paths->len ? git_run(repo, &call, NULL, err) : 0;
}

int index_skip_worktree(const struct git_repo *repo, const char *index, const GString *paths,
			struct ws_error *err)
{
	return set_flag(repo, index, "--skip-worktree", paths, err);
}

/* "update-index --index-info" clears skip-worktree and assume-unchanged; this sets them again. */
static int restore_flags(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
			 const struct index_file *before, struct ws_error *err)
{
	g_autoptr(GString) skipped = g_string_new(NULL), assumed = g_string_new(NULL);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct index_entry entry = index_at(before, delta->path);

		if (delta->new.mode && entry.skipped)
			g_string_append_printf(skipped, "%s%c", delta->path, '\0');
		if (delta->new.mode && entry.assumed)
			g_string_append_printf(assumed, "%s%c", delta->path, '\0');
	}
	return index_skip_worktree(repo, index, skipped, err)
		       ?: set_flag(repo, index, "--assume-unchanged", assumed, err);
}

int index_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		 const struct index_file *before, struct ws_error *err)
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

	return rc < 0 || !before ? rc : restore_flags(repo, index, deltas, before, err);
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
	/* In version 4 a path starts with a varint: how much of the previous path to drop. */
	while (version == 4 && at < room && entry[at++] & 0x80)
		;
	const guchar *nul = at < room ? memchr(entry + at, '\0', room - at) : NULL;

	if (!nul)
		return 0;
	size_t size = version == 4 ? nul - entry + 1 : (nul - entry + 8) & ~7;

	return size <= room ? size : 0;
}

bool index_only_refreshed(GBytes *before, GBytes *after, size_t digits)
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
	/* A split index has more entries in its first extension, which is not compared. */
	return !(size_a - at >= 4 && !memcmp(a + at, "link", 4)) &&
	       !(size_b - at >= 4 && !memcmp(b + at, "link", 4));
}
