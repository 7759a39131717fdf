/* Compares names as a case-insensitive file system does, and probes for such file systems. */

#include "policy/pattern.h"

#include "base/path.h"
#include "base/real.h"
#include "base/scoped.h"

#include <dirent.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#define ENTRIES_TRIED 16

static char *fold_unicode(const char *name)
{
	g_autofree char *decomposed = g_utf8_normalize(name, -1, G_NORMALIZE_NFD);
	g_autoptr(GString) upper = g_string_new(NULL);

	/* Windows compares in upper case, and Linux by case folding. This covers both. */
	for (const char *at = decomposed; *at; at = g_utf8_next_char(at))
		if (g_unichar_type(g_utf8_get_char(at)) != G_UNICODE_FORMAT)
			g_string_append_unichar(upper, g_unichar_toupper(g_utf8_get_char(at)));
	return g_utf8_casefold(upper->str, -1);
}

/* Every lookup calls this, so the path for ASCII names makes no function call per byte. */
char *casefold_name(const char *name)
{
	bool has_upper = false, is_ascii = true;
	size_t length = 0;

	for (; name[length]; length++) {
		has_upper |= name[length] >= 'A' && name[length] <= 'Z';
		is_ascii &= !(name[length] & 0x80);
	}
	if (is_ascii && !has_upper && (!length || name[length - 1] != '.'))
		return NULL;

	char *folded = !is_ascii && g_utf8_validate(name, -1, NULL) ? fold_unicode(name)
								    : g_memdup2(name, length + 1);

	for (length = 0; folded[length]; length++)
		if (folded[length] >= 'A' && folded[length] <= 'Z')
			folded[length] += 'a' - 'A';
	while (length > 1 && folded[length - 1] == '.')
		folded[--length] = '\0';
	return folded;
}

/* O_PATH sends no request to a file system mounted at name, which may be the caller's own. */
static bool exists_at(int dir, const char *name)
{
	scoped_fd fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0;
}

/* Looks up name with its last letter in the other case. 1: found, 0: not found, -1: no evidence. */
static int try_other_case(int dir, const char *name)
{
	g_autofree char *other = g_strdup(name);
	size_t end = strlen(other);

	while (end && !g_ascii_isalpha(other[end - 1]))
		end--;
	if (!end)
		return -1;
	other[end - 1] ^= 'a' ^ 'A';
	if (exists_at(dir, other))
		return 1;
	return exists_at(dir, name) ? 0 : -1;
}

/* Probes dir's first entries with try_other_case(). No system call works on all file systems. */
static int try_entries(int dir)
{
	int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), flags = 0, answer = -1;
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!stream) {
		close_fd(&fd);
		return -1;
	}
	for (int left = ENTRIES_TRIED; left && answer && (entry = readdir(stream)); left--) {
		int found = try_other_case(dir, entry->d_name);

		answer = found < 0 ? answer : found;
	}
	if (answer < 0 && ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL))
		answer = 1;
	closedir(stream);
	return answer;
}

static bool stat_cached(int dir, const char *name, struct statx *info)
{
	return statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_INO,
		     info) == 0;
}

/* Whether the NFC and NFD forms of name are one file, as even on case-sensitive APFS and ZFS. */
static bool ignores_form(int dir, const char *name)
{
	if (g_str_is_ascii(name) || !g_utf8_validate(name, -1, NULL))
		return false;

	g_autofree char *nfc = g_utf8_normalize(name, -1, G_NORMALIZE_NFC);
	g_autofree char *nfd = g_utf8_normalize(name, -1, G_NORMALIZE_NFD);
	struct statx a, b;

	return strcmp(nfc, nfd) != 0 && stat_cached(dir, nfc, &a) && stat_cached(dir, nfd, &b) &&
	       a.stx_ino == b.stx_ino;
}

/* Returns 1 if the directory path ignores the spelling of name, 0 if not, -1 without evidence. */
static int try_directory(const char *path, const char *name)
{
	scoped_fd dir = real_open(path, O_PATH | O_DIRECTORY);
	struct statx info;

	if (dir < 0)
		return -1;
	if (ignores_form(dir, name))
		return 1;

	int answer = try_other_case(dir, name) == 0 ? 0 : try_entries(dir);

	/* An empty file system gives no evidence. Assuming that it folds case hides more. */
	if (answer < 0 && stat_cached(dir, "", &info) &&
	    (info.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return 1;
	return answer;
}

bool casefold_applies(const char *path)
{
	g_autofree char *at = g_strdup(path);
	int answer = -1;

	/* A directory that is empty or yet to be made behaves like its parent. */
	while (answer < 0 && at[1]) {
		g_autofree char *child = at;

		at = path_parent(child);
		answer = try_directory(at, path_name(child));
	}
	return answer > 0;
}
