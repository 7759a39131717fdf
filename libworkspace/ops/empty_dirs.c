#include "empty_dirs.h"

#include "base/path.h"
#include "paths.h"

static int prune_above(struct layer *layer, const struct layer_diff *diff,
		       const struct layer_diff *spared, const char *path)
{
	for (;;) {
		g_autofree char *dir = path_parent(path);
		const struct diff_entry *entry = layer_diff_find(diff, dir);
		g_autoptr(GPtrArray) names = NULL;
		struct version view;

		if (!entry || entry->old.mode || (spared && layer_diff_find(spared, dir)))
			return 0;
		int rc = layer_view(layer, dir, &view);
		/* One that was moved here is not empty for lack of names. */
		if (rc < 0 || !S_ISDIR(view.mode) || (view.origin && strcmp(view.origin, dir) != 0))
			return rc;
		rc = layer_names(layer, dir, &names);
		if (rc < 0 || names->len)
			return rc;
		rc = layer_follow(layer, dir);
		if (rc < 0)
			return rc;
		path = entry->path;
	}
}

int prune_emptied(struct layer *layer, const struct layer_diff *diff,
		  const struct layer_diff *spared, const GPtrArray *paths)
{
	g_autoptr(GHashTable) seen = paths_new();
	int rc = 0;

	for (guint i = 0; rc == 0 && i < paths->len; i++)
		if (g_hash_table_add(seen, path_parent(paths->pdata[i])))
			rc = prune_above(layer, diff, spared, paths->pdata[i]);
	return rc;
}
