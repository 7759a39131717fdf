#include "gitstate/created.h"

#include "base/path.h"
#include "gitstate/refs.h"

#define POINTER "gitdir: "

static const struct diff_entry *new_touch(const struct layer_diff *diff, const char *dir,
					  const char *name)
{
	g_autofree char *path = path_join(dir, name);
	const struct diff_entry *entry = layer_diff_find(diff, path);

	return entry && !entry->old.mode && entry->new.mode ? entry : NULL;
}

bool created_at(const struct layer_diff *diff, const char *dir)
{
	return new_touch(diff, dir, ".git") != NULL;
}

/* A new submodule's .git is a file that points into its parent's. */
static char *git_dir_of(const struct layer_diff *diff, const char *top,
			const struct diff_entry *entry)
{
	g_autoptr(GBytes) bytes = NULL;

	if (S_ISDIR(entry->new.mode))
		return g_strdup(entry->path);
	if (!S_ISREG(entry->new.mode) || version_read(diff->store, &entry->new, &bytes) < 0)
		return NULL;
	g_autofree char *text = g_strchomp(g_strdup(g_bytes_get_data(bytes, NULL) ?: ""));

	return g_str_has_prefix(text, POINTER)
		       ? g_canonicalize_filename(text + strlen(POINTER), top)
		       : NULL;
}

/* A real repository that is moved goes along as it is. */
static bool was_moved(const struct layer_diff *diff, const char *path)
{
	for (guint i = 0; i < diff->moves->len; i++) {
		const struct move *move = &g_array_index(diff->moves, struct move, i);
		g_autofree char *origin = path_within(path, move->to)
						  ? path_rebase(path, move->to, move->from)
						  : NULL;
		struct file_info info;

		if (origin && real_stat(origin, &info) == 0)
			return true;
	}
	return false;
}

struct gitdir *created_open(struct ws_workspace *ws, const struct layer_diff *diff, const char *top)
{
	const struct diff_entry *entry = new_touch(diff, top, ".git");
	g_autofree char *dir = entry ? git_dir_of(diff, top, entry) : NULL;

	if (!dir || gitdir_is_plain(ws, dir) || path_git_component(top) ||
	    !new_touch(diff, dir, "HEAD") || !new_touch(diff, dir, "objects") ||
	    was_moved(diff, entry->path))
		return NULL;
	return gitdir_new(ws, diff, git_repo_new(top, dir));
}

GPtrArray *created_list(struct ws_workspace *ws, const struct layer_diff *diff)
{
	GPtrArray *found = gitdirs_new();

	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];

		if (strcmp(path_name(entry->path), ".git"))
			continue;
		g_autofree char *top = path_parent(entry->path);
		struct gitdir *gitdir = created_open(ws, diff, top);

		if (gitdir)
			g_ptr_array_add(found, gitdir);
	}
	return found;
}

GHashTable *created_superseded(const struct changes *changes)
{
	g_autoptr(GPtrArray) created = created_list(changes->ws, changes->diff);
	GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < created->len; i++) {
		const struct git_repo *repo = ((struct gitdir *)created->pdata[i])->repo;

		g_hash_table_add(paths, path_join(repo->top, ".git"));
		g_hash_table_add(paths, path_join(repo->dir, "config"));
	}
	return paths;
}

bool created_is_bulk(const struct gitdir *gitdir, const struct changes *changes)
{
	guint end = changes_end(changes, gitdir->repo->top);
	bool any = false;

	for (guint i = changes_position(changes, gitdir->repo->top); i < end; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->implied)
			continue;
		if (change->flags & (FLAG_IGNORED | FLAG_SCRATCH))
			any = true;
		else if (!path_git_component(change->path))
			return false;
	}
	return any;
}

int created_mark(struct gitdir *gitdir, char **mark, struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(gitdir->repo->top);
	g_autoptr(GHashTable) refs = NULL;
	scoped_head head = { 0 };
	int rc = refs_head(gitdir, SIDE_VIEW, &head, err);

	if (rc < 0 || (rc = refs_list(gitdir, SIDE_VIEW, &refs, err)) < 0)
		return rc;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(refs), (GCompareFunc)strcmp);

	g_string_append_printf(text, "\n%s\n", head.ref ?: head.id);
	for (const GList *name = names; name; name = name->next)
		g_string_append_printf(text, "%s %s\n", (char *)name->data,
				       (char *)g_hash_table_lookup(refs, name->data));
	*mark = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, text->len);
	return 0;
}
