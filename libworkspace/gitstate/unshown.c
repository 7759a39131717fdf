#include "gitstate/unshown.h"

#include "base/path.h"
#include "git/config.h"
#include "git/revisions.h"
#include "gitstate/blobs.h"

#define NAMED_MAX 20

static const struct {
	const char *name, *words;
} reasons[UNSHOWN_REASONS] = {
	[UNSHOWN_SECRET] = { "secret", "secret files" },
	[UNSHOWN_IGNORED] = { "ignored", "ignored files" },
	[UNSHOWN_DELETED] = { "deleted", "files that are not there now" },
	[UNSHOWN_UNCHANGED] = { "unchanged", "files with no pending change" },
	[UNSHOWN_OVERWRITTEN] = { "overwritten", "other versions of" },
};

static void unshown_free(void *data)
{
	g_free(((struct unshown *)data)->path);
	g_free(data);
}

static void add(GPtrArray *list, const char *path, enum unshown_reason reason)
{
	struct unshown unshown = { g_strdup(path), reason };

	g_ptr_array_add(list, g_memdup2(&unshown, sizeof(unshown)));
}

static int compare(const void *a, const void *b)
{
	return strcmp((*(struct unshown *const *)a)->path, (*(struct unshown *const *)b)->path);
}

/* A table from each path that gets contents to its delta, or to NULL if it gets several. */
static GHashTable *index_contents(const GPtrArray *deltas)
{
	GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i], *other;

		if (!delta->new.mode || delta->new.mode == MODE_SUBMODULE ||
		    !strcmp(delta->new.id, delta->old.id))
			continue;
		bool differs =
			g_hash_table_lookup_extended(paths, delta->path, NULL, (void **)&other) &&
			(!other || strcmp(other->new.id, delta->new.id));

		g_hash_table_insert(paths, delta->path, differs ? NULL : delta);
	}
	return paths;
}

/* The change that writes a file at path, or NULL. */
static const struct change *find_write(const struct changes *changes, const char *path)
{
	for (guint i = changes_position(changes, path); i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (strcmp(change->path, path))
			break;
		if (version_has_content(change->new))
			return change;
	}
	return NULL;
}

static bool view_has_file(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	struct file_info info;

	return entry ? version_has_content(&entry->new)
		     : real_stat(path, &info) == 0 && !S_ISDIR(info.mode);
}

/* Each blob is like its one committed version. What cannot be hashed counts as different. */
static void add_overwritten(GPtrArray *list, struct gitdir *gitdir, GArray *blobs)
{
	g_autoptr(GHashTable) config = NULL;
	const char *scratch = gitdir_scratch(gitdir, NULL);
	int rc = scratch ? gitconfig_load(gitdir->repo, &config, NULL) : -EIO;
	const struct blob_maker maker = {
		.repo = gitdir->repo,
		.store = gitdir->diff->store,
		.config = config,
		.digits = gitdir->digits,
		.scratch = scratch,
		.ids_only = true,
	};

	if (rc >= 0)
		rc = blobs_make(&maker, blobs, NULL);
	for (guint i = 0; i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (rc < 0 || strcmp(blob->tree_entry.id, blob->like.id))
			add(list, blob->path, UNSHOWN_OVERWRITTEN);
	}
}

GPtrArray *unshown_find(struct gitdir *gitdir, const struct changes *changes,
			const GPtrArray *deltas)
{
	const struct layer_diff *diff = changes->diff;
	GPtrArray *list = g_ptr_array_new_with_free_func(unshown_free);
	g_autoptr(GHashTable) contents = index_contents(deltas);
	g_autoptr(GList) names = g_hash_table_get_keys(contents);
	g_autoptr(GArray) blobs = g_array_new(false, true, sizeof(struct blob));

	for (const GList *link = names; link; link = link->next) {
		const char *name = link->data;
		const struct delta *only = g_hash_table_lookup(contents, name);
		g_autofree char *path = path_join(gitdir->repo->top, name);
		const struct change *change = find_write(changes, path);

		if (change ? change->flags & FLAG_SECRET : policy_is_secret(diff->policy, path))
			add(list, name, UNSHOWN_SECRET);
		else if (!change)
			add(list, name,
			    view_has_file(diff, path) ? UNSHOWN_UNCHANGED : UNSHOWN_DELETED);
		else if (change_is_quiet(change))
			add(list, name, UNSHOWN_IGNORED);
		else if (!only || version_holes(diff->store, change->new) > HOLES_MAX)
			add(list, name, UNSHOWN_OVERWRITTEN);
		else
			g_array_append_vals(
				blobs, &(struct blob){ name, change->new, .like = only->new }, 1);
	}
	if (blobs->len)
		add_overwritten(list, gitdir, blobs);
	g_ptr_array_sort(list, compare);
	return list;
}

const char *unshown_name(enum unshown_reason reason)
{
	return reasons[reason].name;
}

GPtrArray *unshown_describe(const GPtrArray *unshown)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (enum unshown_reason reason = 0; reason < UNSHOWN_REASONS; reason++) {
		g_autoptr(GString) line = g_string_new(reasons[reason].words);
		guint count = 0;

		for (guint i = 0; i < unshown->len; i++) {
			const struct unshown *file = unshown->pdata[i];

			if (file->reason == reason && ++count <= NAMED_MAX)
				g_string_append_printf(line, "%s %.200s", count > 1 ? "," : ":",
						       file->path);
		}
		if (count > NAMED_MAX)
			g_string_append_printf(line, " and %u more", count - NAMED_MAX);
		if (count)
			g_ptr_array_add(lines, g_strdup(line->str));
	}
	return lines;
}
