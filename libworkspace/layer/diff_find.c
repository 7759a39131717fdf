/* Looks paths up in a layer diff, and in the store if they are outside its scope. */

#include "diff_find.h"

#include "base/path.h"
#include "path_walk.h"

struct diff_entry *diff_entries_find(const GPtrArray *entries, const char *path)
{
	guint index = sorted_position(entries, offsetof(struct diff_entry, path), path);
	struct diff_entry *entry = index < entries->len ? entries->pdata[index] : NULL;

	return entry && strcmp(entry->path, path) == 0 ? entry : NULL;
}

size_t layer_diff_position(const struct layer_diff *diff, const char *path)
{
	return sorted_position(diff->entries, offsetof(struct diff_entry, path), path);
}

struct diff_entry *layer_diff_entry(const struct layer_diff *diff, size_t index)
{
	return index < diff->entries->len ? diff->entries->pdata[index] : NULL;
}

/* Outside the scope of a diff against the bases are only new files. Returns 1 if one is at path. */
static int read_new_file(const struct layer_diff *diff, const char *path, struct diff_entry *entry)
{
	scoped_node_row row = { 0 };
	int rc = node_at(diff->store, diff->generation, path, &row);

	/* A row with an origin was copied up after the diff was loaded. */
	if (rc <= 0 || row.origin)
		return MIN(rc, 0);

	/* Only a walk from the top shows whether the file lies in a concealed directory. */
	rc = policy_conceals(diff->policy, path, row.mode)
		     ? path_walk_view(diff->walk, path, &entry->new)
		     : path_walk_node(diff->walk, path, &row, &entry->new);
	return rc < 0 ? rc : entry->new.mode != 0;
}

/* Outside the scope, two generations are alike. Returns 1 unless the real file shows at path. */
static int read_unchanged(const struct layer_diff *diff, const char *path, struct diff_entry *entry)
{
	struct file_info info;
	int rc = path_walk_view(diff->walk, path, &entry->new);

	entry->old = entry->new;
	if (rc < 0)
		return rc;
	if (!entry->new.mode)
		return real_stat(path, &info) == 0 &&
		       !policy_conceals(diff->policy, path, info.mode);
	return entry->new.node || g_strcmp0(entry->new.origin, path) != 0;
}

static const struct diff_entry *find_outside(const struct layer_diff *diff, const char *path)
{
	struct diff_entry entry = { 0 };
	int rc = (diff->is_between ? read_unchanged : read_new_file)(diff, path, &entry);

	if (rc < 0)
		diff->found->failure = rc;
	if (rc <= 0)
		return NULL;
	entry.path = g_string_chunk_insert(diff->strings, path);

	struct diff_entry *kept = g_memdup2(&entry, sizeof(entry));
	g_hash_table_insert(diff->found->by_path, (char *)kept->path, kept);
	return kept;
}

const struct diff_entry *layer_diff_find(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = diff_entries_find(diff->entries, path);

	if (entry || diff_scope_has(diff->scope, path))
		return entry;
	return g_hash_table_lookup(diff->found->by_path, path) ?: find_outside(diff, path);
}

int layer_diff_check(const struct layer_diff *diff, struct ws_error *err)
{
	int rc = diff->found->failure;

	return rc < 0 ? store_fail(diff->store, err, rc, "cannot read the layer") : 0;
}

int layer_diff_view(const struct layer_diff *diff, const char *path, struct version *out)
{
	const struct diff_entry *entry = diff_entries_find(diff->entries, path);

	if (!entry)
		return path_walk_view(diff->walk, path, out);
	*out = entry->new;
	return 0;
}
