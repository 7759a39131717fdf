/* Sets of paths. */

#include "base/path.h"
#include "ops/history.h"

GHashTable *paths_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void paths_add_with_parents(GHashTable *paths, const char *path)
{
	for (char *at = g_strdup(path); g_hash_table_add(paths, at) && at[1];)
		at = path_parent(at);
}
