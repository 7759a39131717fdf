#include "changes/git_work.h"

#include "git/refs.h"
#include "gitstate/created.h"
#include "gitstate/linked.h"
#include "gitstate/safe_repo.h"
#include "gitstate/unapplied.h"
#include "gitstate/unshown.h"

#define TAGS_SHOWN 3

static void commit_free(void *data)
{
	struct gitstate_commit *commit = data;

	g_free(commit->id);
	g_free(commit->subject);
	g_free(commit);
}

static void work_free(void *data)
{
	struct gitstate_work *work = data;

	g_free(work->top);
	g_free(work->branch);
	g_ptr_array_unref(work->commits);
	g_ptr_array_unref(work->branches);
	g_ptr_array_unref(work->tags);
	g_ptr_array_unref(work->unshown);
	g_ptr_array_unref(work->unshown_in_refs);
	g_free(work);
}

static struct gitstate_work *add_work(GPtrArray *list, const struct gitdir *gitdir)
{
	struct gitstate_work *work = g_new0(struct gitstate_work, 1);

	work->top = g_strdup(gitdir->repo->top);
	work->commits = g_ptr_array_new_with_free_func(commit_free);
	work->branches = g_ptr_array_new_with_free_func(g_free);
	work->tags = g_ptr_array_new_with_free_func(g_free);
	work->unshown = g_ptr_array_new();
	work->unshown_in_refs = g_ptr_array_new();
	g_ptr_array_add(list, work);
	return work;
}

/* Drops the branches that the real repository has at the same commit, as after apply --refs. */
static int drop_brought(struct gitdir *gitdir, GPtrArray *branches, struct ws_error *err)
{
	for (guint i = branches->len; i--;) {
		g_autofree char *name = g_strconcat("refs/heads/", branches->pdata[i], NULL);
		g_autofree char *view = NULL, *real = NULL;
		int rc = refs_resolve(gitdir, SIDE_VIEW, name, &view, err);

		if (rc < 0 || (rc = refs_resolve(gitdir, SIDE_REAL, name, &real, err)) < 0)
			return rc;
		if (!g_strcmp0(view, real))
			g_ptr_array_remove_index(branches, i);
	}
	return 0;
}

static void add_id(GString *ids, const char *id)
{
	if (id)
		g_string_append_printf(ids, "%s\n", id);
}

/* Replaces *out with what is unshown in the commits that tips reach and known ones do not. */
static int find_unshown(struct gitdir *gitdir, const struct changes *changes, const GString *tips,
			const GString *known, GPtrArray **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL;
	const struct git_repo *shadow;
	int rc = shadow_open(gitdir, &shadow, err);

	if (rc < 0 || (rc = deltas_in_commits(shadow, tips, known, &deltas, err)) < 0)
		return rc;
	g_ptr_array_unref(*out);
	*out = unshown_find(gitdir, changes, deltas);
	return 0;
}

/* What `apply --commits` would do unexpectedly with the commits from base to view. */
static int look_at_commits(struct gitstate_work *work, struct gitdir *gitdir,
			   const struct changes *changes, const struct head *view, const char *base,
			   struct ws_error *err)
{
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = refs_head(gitdir, SIDE_PINNED, &pinned, err);

	if (rc < 0 || (rc = refs_head(gitdir, SIDE_REAL, &real, err)) < 0)
		return rc;
	work->has_switched =
		view->ref && g_strcmp0(view->ref, pinned.ref) && g_strcmp0(view->ref, real.ref);
	add_id(tips, view->id);
	add_id(known, base);
	add_id(known, pinned.id);
	add_id(known, real.id);
	return find_unshown(gitdir, changes, tips, known, &work->unshown, err);
}

static void add_tips(GString *tips, GHashTable *refs, const char *prefix, const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = g_strconcat(prefix, names->pdata[i], NULL);

		add_id(tips, g_hash_table_lookup(refs, name));
	}
}

/* What `apply --refs` would publish on top of the commits that lead to view. */
static int look_at_refs(struct gitstate_work *work, struct gitdir *gitdir,
			const struct changes *changes, const struct head *view,
			struct ws_error *err)
{
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	g_autoptr(GHashTable) refs = NULL;
	int rc = refs_list(gitdir, SIDE_VIEW, &refs, err);

	if (rc < 0 || (rc = git_list_tips(gitdir->repo, known, err)) < 0)
		return rc;
	add_tips(tips, refs, "refs/heads/", work->branches);
	add_tips(tips, refs, "refs/tags/", work->tags);
	add_id(known, view->id);
	return find_unshown(gitdir, changes, tips, known, &work->unshown_in_refs, err);
}

static int add_pinned(GPtrArray *list, const struct changes *changes, struct gitdir *gitdir,
		      bool with_shared, struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	scoped_own_refs own = { 0 };
	scoped_head head = { 0 };
	int rc = own_load_marks(gitdir->ws->store, &marks, err);

	if (rc < 0 || (rc = own_refs(gitdir, marks, &own, err)) < 0 ||
	    (rc = drop_brought(gitdir, own.branches, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_VIEW, &head, err)) < 0)
		return rc;
	if (!own.commits->len &&
	    !(with_shared && (own.branches->len || own.tags->len || own.stashes)))
		return 0;
	struct gitstate_work *work = add_work(list, gitdir);

	work->lacks_objects = linked_falls_short(gitdir);
	work->branch = head.ref ? g_strdup(git_short_ref(head.ref)) : NULL;
	for (guint i = 0; i < own.commits->len; i++) {
		const struct revision *revision = own.commits->pdata[i];
		struct gitstate_commit commit = { g_strdup(revision->id),
						  message_subject(revision->message) };

		g_ptr_array_add(work->commits, g_memdup2(&commit, sizeof(commit)));
	}
	if (with_shared) {
		g_ptr_array_extend_and_steal(work->branches, g_steal_pointer(&own.branches));
		g_ptr_array_extend_and_steal(work->tags, g_steal_pointer(&own.tags));
		work->stashes = own.stashes;
	}
	if (work->branches->len || work->tags->len)
		rc = look_at_refs(work, gitdir, changes, &head, err);
	if (rc < 0 || !own.commits->len)
		return rc;
	const struct revision *first = own.commits->pdata[0];

	return look_at_commits(work, gitdir, changes, &head, first->parents[0], err);
}

/* Work trees share branches and stashes. They are told once, for the project if it is one. */
static bool tells_shared(const GPtrArray *pinned, const struct gitdir *gitdir)
{
	const struct gitdir *teller = NULL;

	for (guint i = 0; i < pinned->len; i++) {
		const struct gitdir *other = pinned->pdata[i];

		if (!strcmp(other->repo->common_dir, gitdir->repo->common_dir) &&
		    (!teller || !strcmp(other->repo->top, other->ws->project)))
			teller = other;
	}
	return teller == gitdir;
}

int gitstate_list_work(const struct changes *changes, GPtrArray **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(work_free);
	g_autoptr(GPtrArray) created = created_list(changes->ws, changes->diff);
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < pinned->len; i++)
		if (refs_touched(pinned->pdata[i]))
			rc = add_pinned(list, changes, pinned->pdata[i],
					tells_shared(pinned, pinned->pdata[i]), err);
	if (rc < 0)
		return rc;
	for (guint i = 0; i < created->len; i++)
		if (!created_is_bulk(created->pdata[i], changes))
			add_work(list, created->pdata[i])->created = true;
	*out = g_steal_pointer(&list);
	return 0;
}

char *gitstate_describe_tags(const GPtrArray *tags)
{
	GString *text = g_string_new(tags->len == 1 ? "tag" : "tags");

	for (guint i = 0; i < MIN(tags->len, TAGS_SHOWN); i++)
		g_string_append_printf(text, "%s %s", i ? "," : "", (char *)tags->pdata[i]);
	if (tags->len > TAGS_SHOWN)
		g_string_append_printf(text, " and %u more", tags->len - TAGS_SHOWN);
	return g_string_free(text, false);
}
