#include "gitstate/refs.h"

#include "base/path.h"
#include "gitstate/safe_repo.h"

#include <assert.h>

#define SYMBOLIC "ref: "

/* What HEAD holds where the refs are in a reftable, which only git reads. */
#define REFTABLE_HEAD SYMBOLIC "refs/heads/.invalid"

/* Whether name is below refs/ and obeys git-check-ref-format(1). */
static bool is_ref_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (g_ascii_iscntrl(*c) || strchr(" ~^:?*[\\", *c))
			return false;
	return g_str_has_prefix(name, "refs/") && !strstr(name, "..") && !strstr(name, "/.") &&
	       !strstr(name, "//") && !strstr(name, "@{") && !strstr(name, ".lock/") &&
	       !g_str_has_suffix(name, ".lock") && !g_str_has_suffix(name, "/") &&
	       !g_str_has_suffix(name, ".");
}

/* A missing file reads as an empty one. */
static int read_text(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		     const char *name, char **text, struct ws_error *err)
{
	g_autoptr(GBytes) bytes = NULL;
	int rc = gitdir_read(gitdir, side, dir, name, &bytes, err);

	*text = g_strdup(bytes ? g_bytes_get_data(bytes, NULL) ?: "" : "");
	return rc;
}

/* Asks git for a reftable's refs, and returns them in the formats of HEAD and packed-refs. */
static int read_reftable(struct gitdir *gitdir, enum gitdir_side side, char **head, char **packed,
			 struct ws_error *err)
{
	const struct git_call list = { .args = GIT_ARGS("for-each-ref",
							"--format=%(objectname) %(refname)") };
	scoped(git_repo) repo = NULL;
	g_autoptr(GBytes) output = NULL;
	g_autofree char *ref = NULL;
	int rc = safe_repo_reftable(gitdir, side, &repo, err);

	if (rc < 0 || (rc = git_run(repo, &list, &output, err)) < 0 ||
	    (rc = git_current_ref(repo, &ref, err)) < 0)
		return rc;
	*packed = g_strdup(g_bytes_get_data(output, NULL) ?: "");
	if (!strcmp(ref, "HEAD"))
		return git_resolve(repo, ref, head, err);
	*head = g_strconcat(SYMBOLIC, ref, NULL);
	return 0;
}

/* Caches one side's HEAD and packed-refs in gitdir->texts. */
static int load_texts(struct gitdir *gitdir, enum gitdir_side side, struct ws_error *err)
{
	const struct git_repo *repo = gitdir->repo;
	g_autofree char *head = NULL, *packed = NULL;

	if (gitdir->texts[side].head)
		return 0;
	int rc = read_text(gitdir, side, repo->dir, "HEAD", &head, err);

	if (rc >= 0 && !strcmp(g_strchomp(head), REFTABLE_HEAD)) {
		g_clear_pointer(&head, g_free);
		rc = read_reftable(gitdir, side, &head, &packed, err);
	} else if (rc >= 0) {
		rc = read_text(gitdir, side, repo->common_dir, "packed-refs", &packed, err);
	}
	if (rc < 0)
		return rc;
	gitdir->texts[side].head = g_strdup(head ?: "");
	gitdir->texts[side].packed = g_strconcat("\n", packed, "\n", NULL);
	return 0;
}

/* A copy of the object id with which text starts, or NULL. */
static char *id_at(const struct gitdir *gitdir, const char *text)
{
	return is_object_id(text, gitdir->digits) ? g_strndup(text, gitdir->digits) : NULL;
}

int refs_resolve(struct gitdir *gitdir, enum gitdir_side side, const char *name, char **id,
		 struct ws_error *err)
{
	g_autofree char *loose = NULL;
	g_autofree char *ending = g_strconcat(" ", name, "\n", NULL);
	int rc = load_texts(gitdir, side, err);

	if (rc < 0 ||
	    (rc = read_text(gitdir, side, gitdir->repo->common_dir, name, &loose, err)) < 0)
		return rc;
	const char *packed = gitdir->texts[side].packed;
	const char *line = *loose ? NULL : strstr(packed, ending);

	while (line && line[-1] != '\n')
		line--;
	*id = id_at(gitdir, line ?: loose);
	return 0;
}

int refs_head(struct gitdir *gitdir, enum gitdir_side side, struct head *head, struct ws_error *err)
{
	int rc = load_texts(gitdir, side, err);

	if (rc < 0)
		return rc;
	const char *text = gitdir->texts[side].head;

	*head = (struct head){ .id = id_at(gitdir, text) };
	if (head->id)
		return 0;
	if (!g_str_has_prefix(text, SYMBOLIC) || !is_ref_name(text + strlen(SYMBOLIC)))
		return ws_refuse(err, EINVAL,
				 "cannot read the commits in '%s': its HEAD is damaged",
				 gitdir->repo->top);
	head->ref = g_strdup(text + strlen(SYMBOLIC));
	return refs_resolve(gitdir, side, head->ref, &head->id, err);
}

void head_clear(struct head *head)
{
	g_clear_pointer(&head->ref, g_free);
	g_clear_pointer(&head->id, g_free);
}

static void add_ref(const struct gitdir *gitdir, GHashTable *refs, const char *name,
		    const char *text)
{
	if (is_ref_name(name) && is_object_id(text, gitdir->digits))
		g_hash_table_insert(refs, g_strdup(name), id_at(gitdir, text));
}

int refs_list(struct gitdir *gitdir, enum gitdir_side side, GHashTable **refs, struct ws_error *err)
{
	const char *dir = gitdir->repo->common_dir;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, dir, "refs");
	int rc = load_texts(gitdir, side, err);

	assert(side != SIDE_REAL); /* loose refs are found through the layer diff */
	if (rc < 0)
		return rc;
	g_auto(GStrv) lines = g_strsplit_set(gitdir->texts[side].packed, "\n", 0);

	*refs = owning_table(g_free);
	for (char **line = lines; *line; line++)
		if (strchr(*line, ' '))
			add_ref(gitdir, *refs, strchr(*line, ' ') + 1, *line);
	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const char *name = path_below(((struct diff_entry *)entries->pdata[i])->path, dir);
		g_autofree char *text = NULL;

		rc = read_text(gitdir, side, dir, name, &text, err);
		add_ref(gitdir, *refs, name, text);
	}
	return rc;
}

int refs_changed(struct gitdir *gitdir, GPtrArray **changed, struct ws_error *err)
{
	g_autoptr(GHashTable) view = NULL, pinned = NULL;
	int rc = refs_list(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0 || (rc = refs_list(gitdir, SIDE_PINNED, &pinned, err)) < 0)
		return rc;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(view), (GCompareFunc)strcmp);
	g_autoptr(GList) earlier = g_list_sort(g_hash_table_get_keys(pinned), (GCompareFunc)strcmp);

	*changed = ref_updates_new();
	for (const GList *name = names; name; name = name->next) {
		const char *before = g_hash_table_lookup(pinned, name->data);
		const char *id = g_hash_table_lookup(view, name->data);

		if (g_strcmp0(before, id))
			ref_updates_add(*changed, name->data, before, id);
	}
	for (const GList *name = earlier; name; name = name->next)
		if (!g_hash_table_contains(view, name->data))
			ref_updates_add(*changed, name->data,
					g_hash_table_lookup(pinned, name->data), NULL);
	return 0;
}

int refs_stashes(struct gitdir *gitdir, enum gitdir_side side, GPtrArray **ids,
		 struct ws_error *err)
{
	g_autofree char *latest = NULL;
	g_auto(GStrv) lines = NULL;
	int rc = refs_resolve(gitdir, side, "refs/stash", &latest, err);

	if (rc < 0 || (rc = gitdir_read_lines(gitdir, side, gitdir->repo->common_dir,
					      "logs/refs/stash", &lines, err)) < 0)
		return rc;

	/* A line of the log starts with the old id and the new one. */
	*ids = g_ptr_array_new_with_free_func(g_free);
	for (char **line = lines; latest && *line; line++) {
		char *id = strchr(*line, ' ') ? id_at(gitdir, strchr(*line, ' ') + 1) : NULL;

		if (id)
			g_ptr_array_add(*ids, id);
	}
	if (latest && !g_ptr_array_find_with_equal_func(*ids, latest, g_str_equal, NULL))
		g_ptr_array_add(*ids, g_steal_pointer(&latest));
	return 0;
}

int refs_new_stashes(struct gitdir *gitdir, GString *ids, struct ws_error *err)
{
	g_autoptr(GPtrArray) view = NULL, pinned = NULL;
	int count = refs_stashes(gitdir, SIDE_VIEW, &view, err);

	if (count < 0 || (count = refs_stashes(gitdir, SIDE_PINNED, &pinned, err)) < 0)
		return count;
	for (guint i = 0; i < view->len; i++) {
		if (g_ptr_array_find_with_equal_func(pinned, view->pdata[i], g_str_equal, NULL))
			continue;
		if (ids)
			id_lines_add(ids, view->pdata[i]);
		count++;
	}
	return count;
}

static bool any_differs(const struct layer_diff *diff, const char *dir, const char *name)
{
	g_autoptr(GPtrArray) entries = diff_entries_below(diff, dir, name);

	for (guint i = 0; i < entries->len; i++)
		if (diff_entry_differs(diff, entries->pdata[i]))
			return true;
	return false;
}

bool refs_touched(const struct gitdir *gitdir)
{
	const struct layer_diff *diff = gitdir->diff;
	const char *dir = gitdir->repo->dir, *common = gitdir->repo->common_dir;

	return any_differs(diff, dir, "HEAD") || any_differs(diff, dir, "reftable") ||
	       any_differs(diff, common, "refs") || any_differs(diff, common, "packed-refs") ||
	       any_differs(diff, common, "reftable");
}

void id_lines_add(GString *ids, const char *id)
{
	if (id)
		g_string_append_printf(ids, "%s\n", id);
}
