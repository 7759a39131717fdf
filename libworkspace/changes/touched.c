#include "changes/touched.h"

#include "base/path.h"
#include "changes/internal.h"

int changes_of_touches(struct changes *touched, const struct changes *changes, struct ws_error *err)
{
	struct layer_diff *diff = changes->diff;

	*touched = (struct changes){
		.ws = changes->ws,
		.diff = diff,
		.repo = changes->repo,
		.list = g_ptr_array_new(),
	};
	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		const struct change change = { .kind = CHANGE_MODIFIED,
					       .path = entry->path,
					       .old = &entry->old,
					       .new = &entry->new };

		g_ptr_array_add(touched->list, arena_copy(&diff->arena, &change, sizeof(change)));
	}

	int rc = flag_ignored(touched, err);
	if (rc == 0)
		flag_by_policy(touched);
	return rc;
}

/* A made-up file in each directory that holds an ignored tree, sorted. */
static GPtrArray *make_probes(const struct changes *touched)
{
	static const struct version file = { .mode = S_IFREG };
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	GPtrArray *probes = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < touched->list->len; i++) {
		const struct change *change = touched->list->pdata[i];

		if (!(change->flags & FLAG_IGNORED) ||
		    strcmp(change->path, change->quiet_root) != 0)
			continue;
		g_autofree char *dir = path_parent(change->path);
		g_autofree char *path = path_join(dir, "cowfs-probe");
		if (strcmp(dir, touched->ws->project) != 0 && g_hash_table_add(seen, g_strdup(dir)))
			g_ptr_array_add(paths, g_string_chunk_insert(touched->diff->strings, path));
	}
	g_ptr_array_sort(paths, path_compare_elements);
	for (guint i = 0; i < paths->len; i++) {
		const struct change probe = {
			.kind = CHANGE_MODIFIED, .path = paths->pdata[i], .old = &file, .new = &file
		};

		g_ptr_array_add(probes, g_memdup2(&probe, sizeof(probe)));
	}
	return probes;
}

int touches_find_ignoring_dirs(const struct changes *touched, GHashTable **dirs,
			       struct ws_error *err)
{
	g_autoptr(GPtrArray) probes = make_probes(touched);
	struct changes asked = {
		.ws = touched->ws, .diff = touched->diff, .repo = touched->repo, .list = probes
	};
	int rc = flag_ignored(&asked, err);

	if (rc < 0)
		return rc;
	*dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < probes->len; i++) {
		const struct change *probe = probes->pdata[i];

		if (probe->flags & FLAG_IGNORED)
			g_hash_table_add(*dirs, path_parent(probe->path));
	}
	return 0;
}
