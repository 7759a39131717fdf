#include "base/path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_top(const char *path)
{
	return path[0] == '/' && !path[1];
}

char *path_join(const char *dir, const char *name)
{
	return g_strconcat(dir, is_top(dir) || !*name ? "" : "/", name, NULL);
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash != path ? g_strndup(path, slash - path) : g_strdup("/");
}

char *path_rebase(const char *path, const char *from, const char *to)
{
	return path_join(to, path_below(path, from));
}

char *path_abbreviate(const char *path, const char *home)
{
	return path_within(path, home) ? path_rebase(path, home, "~") : g_strdup(path);
}

static const char *assumed_cwd;

char *path_cwd(void)
{
	if (assumed_cwd)
		return *assumed_cwd ? g_strdup(assumed_cwd) : NULL;
	return getcwd(NULL, 0);
}

void path_set_cwd(const char *dir)
{
	assumed_cwd = dir;
}

char *path_resolve(const char *path)
{
	g_autofree char *cwd = path[0] == '/' ? NULL : g_get_current_dir();
	g_autofree char *whole = cwd ? path_join(cwd, path) : g_strdup(path);
	size_t length = strlen(whole);

	for (;;) {
		g_autofree char *head = g_strndup(whole, MAX(length, 1));
		g_autofree char *resolved = realpath(head, NULL);

		if (resolved || length == 0) {
			const char *rest = whole + length + strspn(whole + length, "/");

			return g_canonicalize_filename(rest, resolved ? resolved : "/");
		}
		length = strrchr(head, '/') - head;
	}
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *dir)
{
	size_t length = is_top(dir) ? 0 : strlen(dir);

	if (strncmp(path, dir, length) != 0)
		return NULL;
	if (path[length] == '/')
		return path + length + 1;
	return path[length] ? NULL : path + length;
}

bool path_within(const char *path, const char *dir)
{
	return path_below(path, dir) != NULL;
}

size_t path_shared(const char *a, const char *b)
{
	const size_t word = 8;
	size_t shared = 0, length = strnlen(a, strlen(b));

	/* Neighbours in a sorted list differ only near their ends. */
	while (shared + word <= length && memcmp(a + shared, b + shared, word) == 0)
		shared += word;
	while (shared < length && a[shared] == b[shared])
		shared++;
	return shared;
}

size_t path_common(const char *a, const char *b)
{
	size_t shared = path_shared(a, b);

	if ((!a[shared] || a[shared] == '/') && (!b[shared] || b[shared] == '/'))
		return shared;
	const char *slash = memrchr(a, '/', shared);
	return slash ? (size_t)(slash - a) : 0;
}

static int rank(unsigned char byte)
{
	if (byte == '/')
		return 1;
	return byte ? byte + 1 : 0;
}

int path_compare(const char *a, const char *b)
{
	size_t shared = path_shared(a, b);

	return rank(a[shared]) - rank(b[shared]);
}

const char *path_git_component(const char *path)
{
	for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
		if ((dot == path || dot[-1] == '/') && g_ascii_strncasecmp(dot, ".git", 4) == 0 &&
		    (dot[4] == '/' || !dot[4]))
			return dot;
	return NULL;
}

int path_compare_elements(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

bool path_is_too_deep(const char *path)
{
	int depth = 0;

	for (int i = 0; path[i]; i++)
		if (i >= APPLY_PATH_KIB * 1024 || (path[i] == '/' && ++depth > APPLY_DEPTH_MAX))
			return true;
	return false;
}

mode_t path_mode(const char *path)
{
	const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct statx info;

	return statx(AT_FDCWD, path, flags, STATX_TYPE, &info) == 0 ? info.stx_mode & S_IFMT : 0;
}

guint sorted_position(const GPtrArray *elements, size_t offset, const char *path)
{
	guint low = 0, high = elements->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;
		const char *found = G_STRUCT_MEMBER(const char *, elements->pdata[middle], offset);

		if (path_compare(found, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool sorted_last_contains(const GPtrArray *paths, const char *path)
{
	return paths->len && path_within(path, paths->pdata[paths->len - 1]);
}

static int compare_to_holder(const void *path, const void *element)
{
	const char *holder = *(char *const *)element;

	return path_within(path, holder) ? 0 : path_compare(path, holder);
}

const char *sorted_ancestor(const GPtrArray *paths, const char *path)
{
	char *const *found = paths->len ? bsearch(path, paths->pdata, paths->len, sizeof(void *),
						  compare_to_holder)
					: NULL;

	return found ? *found : NULL;
}

void paths_add_with_parents(GHashTable *paths, const char *path)
{
	for (char *at = g_strdup(path); g_hash_table_add(paths, at) && at[1];)
		at = path_parent(at);
}
