/*
 * Adds files to the sandbox's /etc. A read-only mount has no place for a new name, and overlayfs
 * refuses an unprivileged user a lower directory with mounts below it. So each directory on the way
 * to such a file is a tmpfs directory, into which the real entries are bound one by one.
 */

#include "sandbox/internal.h"

#include "base/path.h"
#include "base/real.h"

/* Each takes three of bubblewrap's 9,000 arguments. */
#define ENTRIES_MAX 1000

/* Copies the real entries of dir, except those in made. */
static void append_entries(GPtrArray *arguments, const char *dir, GHashTable *made)
{
	g_autofree char *real = path_resolve(dir);
	g_autoptr(GPtrArray) names = NULL;

	if (real_list(real, &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);
		g_autofree char *source = path_join(real, names->pdata[i]);
		g_autofree char *target = NULL;

		if (g_hash_table_contains(made, path))
			continue;
		if (strcmp(real, dir) == 0 && real_readlink(path, &target) == 0)
			bwrap_append(arguments, "--symlink", target, path, NULL);
		else
			bwrap_append(arguments, "--ro-bind-try", source, path, NULL);
	}
}

bool etc_can_add(const char *path)
{
	g_autofree char *dir = g_strdup(path);
	guint entries = 0;

	for (char *slash; (slash = strrchr(dir, '/')) != dir;) {
		*slash = '\0';

		g_autofree char *real = path_resolve(dir);
		g_autoptr(GPtrArray) names = NULL;
		int rc = real_list(real, &names);

		if (rc < 0 && rc != -ENOENT)
			return false;
		entries += names ? names->len : 0;
	}
	return entries <= ENTRIES_MAX;
}

bool etc_append(GPtrArray *arguments, GHashTable *files)
{
	g_autoptr(GHashTable) made = owning_table(NULL);
	g_autoptr(GList) names = g_hash_table_get_keys(files);

	for (const GList *name = names; name; name = name->next)
		if (g_str_has_prefix(name->data, ETC_DIR "/"))
			paths_add_with_parents(made, name->data);
	g_hash_table_remove(made, "/");
	if (!g_hash_table_size(made))
		return false;

	g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(made), (GCompareFunc)strcmp);

	bwrap_append(arguments, "--tmpfs", ETC_DIR, NULL);
	for (const GList *path = paths; path; path = path->next) {
		g_autofree char *file = g_strconcat(SANDBOX_DIR, path->data, NULL);

		if (g_hash_table_contains(files, path->data)) {
			bwrap_append(arguments, "--symlink", file, path->data, NULL);
		} else {
			bwrap_append(arguments, "--dir", path->data, NULL);
			append_entries(arguments, path->data, made);
		}
	}
	bwrap_append(arguments, "--remount-ro", ETC_DIR, NULL);
	return true;
}
