#include "describe.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/xattrs.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdbool.h>

#define LINES_SHOWN 8

static bool counts_links = true;

static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)data + at, MIN(sizeof(word), size - at));
		hash = (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15 + 1;
	}
	return hash;
}

static void append_sorted(GString *out, GPtrArray *words)
{
	g_ptr_array_sort(words, path_compare_elements);
	for (guint i = 0; i < words->len; i++)
		g_string_append_printf(out, " %s", (char *)words->pdata[i]);
}

void describe_no_link_counts(void)
{
	counts_links = false;
}

void describe_stat(GString *out, const struct stat *st, enum detail detail)
{
	mode_t mode = detail == DETAIL_ALL ? st->st_mode : st->st_mode & ~S_ISUID;

	g_string_append_printf(out, " mode=%o", mode);
	if (!S_ISDIR(mode))
		g_string_append_printf(out, " size=%jd", (intmax_t)st->st_size);
	if (detail != DETAIL_ALL)
		return;
	if (counts_links)
		g_string_append_printf(out, " links=%ju", (uintmax_t)st->st_nlink);
	if (st->st_mtime < LONG_AGO)
		g_string_append_printf(out, " mtime=%jd.%09ld", (intmax_t)st->st_mtime,
				       st->st_mtim.tv_nsec);
}

int describe_content(GString *out, int fd)
{
	char chunk[65536];
	uint64_t hash = 0;
	int64_t total = 0;
	ssize_t count;

	while ((count = read_all_at(fd, chunk, sizeof(chunk), total)) > 0) {
		hash = mix(hash, chunk, count);
		total += count;
	}
	g_string_append_printf(out, " data=%" PRId64 ":%08" PRIx64, total, hash >> 32);
	return count < 0 ? -1 : 0;
}

static int describe_xattrs(GString *out, int fd)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GBytes) set = NULL;
	struct xattr xattr;

	if (xattrs_read(fd, &set) < 0)
		return -1;
	for (size_t cursor = 0; xattrs_next(set, &cursor, &xattr);)
		if (g_str_has_prefix(xattr.name, "user."))
			g_ptr_array_add(words,
					g_strdup_printf("%s=%08" PRIx64, xattr.name,
							mix(0, xattr.value, xattr.size) >> 32));
	append_sorted(out, words);
	return 0;
}

int describe_file(GString *out, const char *path, enum detail detail)
{
	struct stat st;

	if (lstat(path, &st) < 0)
		return -1;
	describe_stat(out, &st, detail);
	if (S_ISLNK(st.st_mode)) {
		g_autofree char *target = g_file_read_link(path, NULL);

		g_string_append_printf(out, " -> %s", target ?: "(unreadable)");
	}
	if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return 0;

	scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || (S_ISREG(st.st_mode) && describe_content(out, fd) < 0))
		return -1;
	return detail == DETAIL_ALL ? describe_xattrs(out, fd) : 0;
}

int describe_listing(GString *out, const char *path)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	DIR *dir = opendir(path);
	const struct dirent *entry;

	if (!dir)
		return -1;
	while ((entry = readdir(dir)))
		g_ptr_array_add(words, g_strdup_printf("%.8s:%d", entry->d_name, entry->d_type));
	append_sorted(out, words);
	return closedir(dir);
}

/* A description of a whole tree in the making. */
struct survey {
	const char *root;
	enum detail detail;
	GPtrArray *lines;
	GHashTable *first_names; /* by inode number */
};

/* Two names share an inode number in one tree exactly if they do in the other. */
static void describe_identity(struct survey *survey, GString *line, const char *name, uint64_t ino)
{
	const char *first = g_hash_table_lookup(survey->first_names, &ino);

	if (first)
		g_string_append_printf(line, " same-as=%s", first);
	else
		g_hash_table_insert(survey->first_names, g_memdup2(&ino, sizeof(ino)),
				    g_strdup(name));
}

static void survey_path(struct survey *survey, const char *path)
{
	const char *name = path_below(path, survey->root);
	g_autoptr(GString) line = g_string_new(name);
	g_autoptr(GPtrArray) children = NULL;
	struct stat st = { 0 };

	if (lstat(path, &st) < 0 || describe_file(line, path, survey->detail) < 0)
		g_string_append_printf(line, " %s", strerrorname_np(errno));
	if (survey->detail == DETAIL_ALL)
		describe_identity(survey, line, name, st.st_ino);
	else if (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))
		return;
	if (S_ISDIR(st.st_mode) && real_list(path, &children) < 0)
		g_string_append(line, " unlistable");
	g_ptr_array_add(survey->lines, text_safe(line->str));
	if (!children)
		return;
	g_ptr_array_sort(children, path_compare_elements);
	for (guint i = 0; i < children->len; i++) {
		g_autofree char *child = path_join(path, children->pdata[i]);

		survey_path(survey, child);
	}
}

static GPtrArray *describe_tree(const char *root, enum detail detail)
{
	g_autoptr(GHashTable) first_names =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	struct survey survey = { root, detail, g_ptr_array_new_with_free_func(g_free),
				 first_names };

	survey_path(&survey, root);
	return survey.lines;
}

static void append_unmatched(GString *out, const char *label, GPtrArray *lines, GPtrArray *others)
{
	for (guint i = 0, shown = 0; i < lines->len && shown < LINES_SHOWN; i++) {
		if (g_ptr_array_find_with_equal_func(others, lines->pdata[i], g_str_equal, NULL))
			continue;
		g_string_append_printf(out, "  %s %s\n", label, (char *)lines->pdata[i]);
		shown++;
	}
}

char *describe_difference(const char *expected, const char *actual, enum detail detail)
{
	g_autoptr(GPtrArray) wanted = describe_tree(expected, detail);
	g_autoptr(GPtrArray) found = describe_tree(actual, detail);
	GString *out = g_string_new(NULL);

	append_unmatched(out, "expected:", wanted, found);
	append_unmatched(out, "found:   ", found, wanted);
	if (out->len == 0 && found->len != wanted->len)
		g_string_append(out, "  a name is listed twice\n");
	return g_string_free(out, out->len == 0);
}
