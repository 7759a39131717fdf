#include "gitstate/unapplied.h"

#include "base/path.h"
#include "git/index.h"
#include "git/tree_builder.h"
#include "gitstate/safe_repo.h"
#include "store/log.h"

#define TAGS "refs/tags/"

int applied_marks_load(struct store *store, GHashTable **marks, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, "apply", &events);

	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the log");
	*marks = owning_table(NULL);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		json_t *list = NULL, *mark;
		size_t k;

		if (!event->undone)
			json_unpack(event->detail, "{s:{s:o}}", "commits", "marks", &list);
		json_array_foreach(list, k, mark)
			g_hash_table_add(*marks, g_strdup(json_string_value(mark) ?: ""));
	}
	return 0;
}

int deltas_are_unapplied(struct gitdir *gitdir, const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GHashTable) results = deltas_results(deltas);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	scoped_head real = { 0 };

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (gitdir_pending(gitdir, delta->path))
			g_ptr_array_add(pending, delta->path);
	}
	int rc = pending->len ? refs_head(gitdir, SIDE_REAL, &real, err) : 0;

	if (rc < 0 || !pending->len)
		return rc;
	scoped(tree_builder) tree = tree_builder_new(gitdir->repo, real.id, gitdir->digits);

	rc = tree_builder_load(tree, pending, err);
	for (guint i = 0; rc == 0 && i < pending->len; i++) {
		struct tree_entry wanted = tree_entries_get(results, pending->pdata[i]);
		struct tree_entry found = tree_builder_get(tree, pending->pdata[i]);

		rc = !tree_entry_equal(&wanted, &found);
	}
	return rc;
}

static int add_head(struct gitdir *gitdir, enum gitdir_side side, GString *ids,
		    struct ws_error *err)
{
	scoped_head head = { 0 };
	int rc = refs_head(gitdir, side, &head, err);

	id_lines_add(ids, head.id);
	return rc;
}

/* Removes from revisions all commits up to the last one that was applied in full. */
static int drop_applied(struct gitdir *gitdir, GHashTable *marks, GPtrArray *revisions,
			struct ws_error *err)
{
	for (guint count = revisions->len; count; count--) {
		const struct revision *first = revisions->pdata[0],
				      *last = revisions->pdata[count - 1];
		g_autoptr(GPtrArray) deltas = NULL;

		if (!g_hash_table_contains(marks, last->id))
			continue;
		int rc = deltas_between(gitdir->safe_repo, first->parents[0], last->id, &deltas,
					err);

		if (rc < 0 || (rc = deltas_are_unapplied(gitdir, deltas, err)) < 0)
			return rc;
		if (rc == 0) {
			g_ptr_array_remove_range(revisions, 0, count);
			break;
		}
	}
	return 0;
}

/* Lists the unapplied commits that tip reaches, and known or the pinned or real HEAD does not. */
static int commits_to(struct gitdir *gitdir, GHashTable *marks, const char *tip, const char *known,
		      GPtrArray **revisions, struct ws_error *err)
{
	g_autoptr(GString) ids = g_string_new(known);
	int rc = add_head(gitdir, SIDE_PINNED, ids, err);

	if (rc < 0 || (rc = add_head(gitdir, SIDE_REAL, ids, err)) < 0)
		return rc;
	if (!tip || strstr(ids->str, tip)) {
		*revisions = g_ptr_array_new();
		return 0;
	}
	if ((rc = safe_repo_open(gitdir, err)) < 0 ||
	    (rc = revisions_list(gitdir->safe_repo, tip, ids, revisions, err)) < 0)
		return rc;
	return drop_applied(gitdir, marks, *revisions, err);
}

int unapplied_commits(struct gitdir *gitdir, GHashTable *marks, GPtrArray **revisions,
		      struct ws_error *err)
{
	scoped_head view = { 0 };
	int rc = refs_head(gitdir, SIDE_VIEW, &view, err);

	return rc < 0 ? rc : commits_to(gitdir, marks, view.id, "", revisions, err);
}

/* Lists the commits that the sandbox added to a ref; for a NULL name, to a detached HEAD. */
static int commits_on(struct gitdir *gitdir, GHashTable *marks, GHashTable *pinned,
		      const char *name, const char *tip, GPtrArray **revisions,
		      struct ws_error *err)
{
	g_autoptr(GString) known = g_string_new(NULL);
	g_autofree char *real = NULL;
	const char *before = name ? g_hash_table_lookup(pinned, name) : NULL;
	int rc = name ? refs_resolve(gitdir, SIDE_REAL, name, &real, err) : 0;
	g_autoptr(GList) all = before ? NULL : g_hash_table_get_values(pinned);

	id_lines_add(known, real);
	id_lines_add(known, before);
	for (const GList *id = all; id; id = id->next)
		id_lines_add(known, id->data);
	return rc < 0 ? rc : commits_to(gitdir, marks, tip, known->str, revisions, err);
}

/* Adds the tag to tags, unless the real repository has it at the same id. */
static int add_tag(struct gitdir *gitdir, const char *name, const char *tip, GPtrArray *tags,
		   struct ws_error *err)
{
	g_autofree char *real = NULL;
	int rc = refs_resolve(gitdir, SIDE_REAL, name, &real, err);

	if (rc >= 0 && g_strcmp0(real, tip))
		g_ptr_array_add(tags, g_strdup(name + strlen(TAGS)));
	return rc;
}

/* Records in out the branches and tags that the sandbox created or moved. */
static int add_branches_and_tags(struct gitdir *gitdir, GHashTable *marks, GHashTable *pinned,
				 const char *current, struct unapplied_refs *out,
				 struct ws_error *err)
{
	g_autoptr(GHashTable) view = NULL;
	int rc = refs_list(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0)
		return rc;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(view), (GCompareFunc)strcmp);

	for (const GList *link = names; rc >= 0 && link; link = link->next) {
		const char *name = link->data, *tip = g_hash_table_lookup(view, name);
		const char *before = g_hash_table_lookup(pinned, name);
		bool is_branch = g_str_has_prefix(name, "refs/heads/");
		g_autoptr(GPtrArray) revisions = NULL;

		if (!g_strcmp0(tip, before) || !(is_branch || g_str_has_prefix(name, TAGS)))
			continue;
		out->has_new_names |= !before;
		if (!is_branch)
			rc = add_tag(gitdir, name, tip, out->tags, err);
		if (!is_branch || !g_strcmp0(name, current))
			continue;
		g_ptr_array_add(out->branches, g_strdup(git_short_ref(name)));
		/* git-annex keeps its metadata on a branch, which nobody checks out or applies. */
		if (!out->has_other_commits && strcmp(path_name(name), "git-annex"))
			rc = commits_on(gitdir, marks, pinned, name, tip, &revisions, err);
		out->has_other_commits |= revisions && revisions->len;
	}
	return rc;
}

int unapplied_refs(struct gitdir *gitdir, GHashTable *marks, struct unapplied_refs *out,
		   struct ws_error *err)
{
	g_autoptr(GHashTable) pinned = NULL;
	scoped_head view = { 0 };
	int rc = refs_head(gitdir, SIDE_VIEW, &view, err);

	*out = (struct unapplied_refs){ .branches = g_ptr_array_new_with_free_func(g_free),
					.tags = g_ptr_array_new_with_free_func(g_free) };
	if (rc < 0 || (rc = refs_list(gitdir, SIDE_PINNED, &pinned, err)) < 0 ||
	    (rc = commits_on(gitdir, marks, pinned, view.ref, view.id, &out->commits, err)) < 0 ||
	    (rc = refs_new_stashes(gitdir, NULL, err)) < 0)
		return rc;
	out->stashes = rc;
	return add_branches_and_tags(gitdir, marks, pinned, view.ref, out, err);
}

void unapplied_refs_clear(struct unapplied_refs *refs)
{
	g_clear_pointer(&refs->commits, g_ptr_array_unref);
	g_clear_pointer(&refs->branches, g_ptr_array_unref);
	g_clear_pointer(&refs->tags, g_ptr_array_unref);
}

/* Returns 1 if the sandbox has changed neither a ref nor the entries of the index. */
static int index_untouched(struct gitdir *gitdir, struct ws_error *err)
{
	const char *dir = gitdir->repo->dir;
	g_autofree char *path = path_join(dir, "index");
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);
	g_autoptr(GBytes) before = NULL, after = NULL;

	if (refs_touched(gitdir))
		return 0;
	if (!entry || !diff_entry_differs(gitdir->diff, entry))
		return 1;
	int rc = gitdir_read(gitdir, SIDE_PINNED, dir, "index", &before, err);

	if (rc < 0 || (rc = gitdir_read(gitdir, SIDE_VIEW, dir, "index", &after, err)) < 0)
		return rc;
	return before && after && index_only_refreshed(before, after, gitdir->digits);
}

/* Lists the differences between one side's HEAD and its index. */
static int list_staged(struct gitdir *gitdir, enum gitdir_side side, GPtrArray **deltas,
		       struct ws_error *err)
{
	g_autofree char *index = NULL;
	scoped_head head = { 0 };
	int rc = refs_head(gitdir, side, &head, err);

	if (rc < 0 || (rc = safe_repo_index(gitdir, side, &index, err)) < 0)
		return rc;
	return deltas_staged(gitdir->safe_repo, head.id, index, gitdir->digits, deltas, err);
}

int unapplied_staged(struct gitdir *gitdir, GPtrArray **deltas, char **mark, struct ws_error *err)
{
	g_autoptr(GPtrArray) view = NULL, pinned = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	int rc = index_untouched(gitdir, err);

	*deltas = deltas_new();
	*mark = NULL;
	if (rc != 0 || (rc = list_staged(gitdir, SIDE_VIEW, &view, err)) < 0 || !view->len ||
	    (rc = list_staged(gitdir, SIDE_PINNED, &pinned, err)) < 0)
		return MIN(rc, 0);
	g_autoptr(GHashTable) users = deltas_results(pinned);

	for (guint i = 0; i < view->len; i++) {
		const struct delta *delta = view->pdata[i];
		const struct tree_entry *theirs = g_hash_table_lookup(users, delta->path);

		if (theirs && tree_entry_equal(theirs, &delta->new))
			continue;
		deltas_add(*deltas, delta->path, delta->old, delta->new);
		g_string_append_printf(text, "%s %s\n", delta->new.id, delta->path);
	}
	if (text->len)
		*mark = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, text->len);
	return 0;
}
