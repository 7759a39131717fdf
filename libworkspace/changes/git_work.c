#include "changes/git_work.h"

#include "base/path.h"
#include "changes/internal.h"
#include "git/refs.h"
#include "git/revisions.h"
#include "gitstate/blobs.h"
#include "gitstate/index_changes.h"
#include "gitstate/preserve.h"
#include "gitstate/safe_repo.h"
#include "gitstate/unapplied.h"

#define NAMED_MAX 20

static const struct {
	const char *name, *words;
} reasons[UNREVIEWED_REASONS] = {
	[UNREVIEWED_SECRET] = { "secret", "secret files" },
	[UNREVIEWED_IGNORED] = { "ignored", "ignored files" },
	[UNREVIEWED_DELETED] = { "deleted", "files that are not there now" },
	[UNREVIEWED_UNCHANGED] = { "unchanged", "files with no pending change" },
	[UNREVIEWED_OVERWRITTEN] = { "overwritten", "other versions of" },
};

static void unreviewed_free(void *data)
{
	g_free(((struct unreviewed *)data)->path);
	g_free(data);
}

static void add_file(GPtrArray *list, const char *path, enum unreviewed_reason reason)
{
	struct unreviewed unreviewed = { g_strdup(path), reason };

	g_ptr_array_add(list, g_memdup2(&unreviewed, sizeof(unreviewed)));
}

static int compare(const void *a, const void *b)
{
	return strcmp((*(struct unreviewed *const *)a)->path,
		      (*(struct unreviewed *const *)b)->path);
}

/* A table from each path that gets new content to its delta, or to NULL if it gets several. */
static GHashTable *deltas_by_path(const GPtrArray *deltas)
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

static bool view_has_file(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	struct file_info info;

	return entry ? version_has_content(&entry->new)
		     : real_stat(path, &info) == 0 && !S_ISDIR(info.mode);
}

GPtrArray *unreviewed_find(struct gitdir *gitdir, const struct changes *changes,
			   const GPtrArray *deltas)
{
	const struct layer_diff *diff = changes->diff;
	GPtrArray *list = g_ptr_array_new_with_free_func(unreviewed_free);
	g_autoptr(GHashTable) contents = deltas_by_path(deltas);
	g_autoptr(GList) names = g_hash_table_get_keys(contents);
	g_autoptr(GArray) blobs = g_array_new(false, true, sizeof(struct blob));

	for (const GList *link = names; link; link = link->next) {
		const char *name = link->data;
		const struct delta *only = g_hash_table_lookup(contents, name);
		g_autofree char *path = path_join(gitdir->repo->top, name);
		const struct change *change = changes_find(changes, path, true);

		if (change && !version_has_content(change->new))
			change = NULL;
		if (change ? change->flags & FLAG_SECRET : policy_is_secret(diff->policy, path))
			add_file(list, name, UNREVIEWED_SECRET);
		else if (!change)
			add_file(list, name,
				 view_has_file(diff, path) ? UNREVIEWED_UNCHANGED
							   : UNREVIEWED_DELETED);
		else if (change_is_disposable(change))
			add_file(list, name, UNREVIEWED_IGNORED);
		else if (!only || version_holes(diff->store, change->new) > HOLES_MAX)
			add_file(list, name, UNREVIEWED_OVERWRITTEN);
		else
			blobs_add(blobs, name, change->new, only->new);
	}
	int rc = blobs->len ? blobs_hash(gitdir, blobs, NULL) : 0;

	for (guint i = 0; i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (rc < 0 || strcmp(blob->tree_entry.id, blob->committed.id))
			add_file(list, blob->path, UNREVIEWED_OVERWRITTEN);
	}
	g_ptr_array_sort(list, compare);
	return list;
}

const char *unreviewed_name(enum unreviewed_reason reason)
{
	return reasons[reason].name;
}

GPtrArray *unreviewed_describe(const GPtrArray *unreviewed)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (enum unreviewed_reason reason = 0; reason < UNREVIEWED_REASONS; reason++) {
		g_autoptr(GString) line = g_string_new(reasons[reason].words);
		guint count = 0;

		for (guint i = 0; i < unreviewed->len; i++) {
			const struct unreviewed *file = unreviewed->pdata[i];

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
	g_ptr_array_unref(work->unreviewed);
	g_ptr_array_unref(work->unreviewed_in_refs);
	g_free(work);
}

/* Adds an empty entry for gitdir to list, and returns it. */
static struct gitstate_work *add_work(GPtrArray *list, const struct gitdir *gitdir)
{
	struct gitstate_work *work = g_new0(struct gitstate_work, 1);

	work->top = g_strdup(gitdir->repo->top);
	work->commits = g_ptr_array_new_with_free_func(commit_free);
	work->branches = g_ptr_array_new_with_free_func(g_free);
	work->tags = g_ptr_array_new_with_free_func(g_free);
	work->unreviewed = g_ptr_array_new();
	work->unreviewed_in_refs = g_ptr_array_new();
	g_ptr_array_add(list, work);
	return work;
}

/* Removes the branches that the real repository has at the same commit, as after apply --refs. */
static int drop_applied_branches(struct gitdir *gitdir, GPtrArray *branches, struct ws_error *err)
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

/* Replaces *out with unreviewed_find() of the commits that tips reach and known does not. */
static int find_unreviewed(struct gitdir *gitdir, const struct changes *changes,
			   const GString *tips, const GString *known, GPtrArray **out,
			   struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL;
	int rc = safe_repo_open(gitdir, err);

	if (rc < 0 || (rc = deltas_in_commits(gitdir->safe_repo, tips, known, &deltas, err)) < 0)
		return rc;
	g_ptr_array_unref(*out);
	*out = unreviewed_find(gitdir, changes, deltas);
	return 0;
}

/* Sets has_switched and unreviewed for the commits from base to view. */
static int inspect_commits(struct gitstate_work *work, struct gitdir *gitdir,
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
	id_lines_add(tips, view->id);
	id_lines_add(known, base);
	id_lines_add(known, pinned.id);
	id_lines_add(known, real.id);
	return find_unreviewed(gitdir, changes, tips, known, &work->unreviewed, err);
}

static void add_tips(GString *tips, GHashTable *refs, const char *prefix, const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = g_strconcat(prefix, names->pdata[i], NULL);

		id_lines_add(tips, g_hash_table_lookup(refs, name));
	}
}

/* Sets unreviewed_in_refs for the commits that apply --refs would take besides those of view. */
static int inspect_refs(struct gitstate_work *work, struct gitdir *gitdir,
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
	id_lines_add(known, view->id);
	return find_unreviewed(gitdir, changes, tips, known, &work->unreviewed_in_refs, err);
}

/* Adds the work in one pinned work tree, if any. with_shared adds branches, tags and stashes. */
static int add_pinned(GPtrArray *list, const struct changes *changes, struct gitdir *gitdir,
		      bool with_shared, struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	scoped_unapplied_refs unapplied = { 0 };
	scoped_head head = { 0 };
	int rc = applied_marks_load(gitdir->ws->store, &marks, err);

	if (rc < 0 || (rc = unapplied_refs(gitdir, marks, &unapplied, err)) < 0 ||
	    (rc = drop_applied_branches(gitdir, unapplied.branches, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_VIEW, &head, err)) < 0)
		return rc;
	if (!unapplied.commits->len &&
	    !(with_shared && (unapplied.branches->len || unapplied.tags->len || unapplied.stashes)))
		return 0;
	struct gitstate_work *work = add_work(list, gitdir);

	work->lacks_objects = object_links_are_incomplete(gitdir);
	work->branch = head.ref ? g_strdup(git_short_ref(head.ref)) : NULL;
	for (guint i = 0; i < unapplied.commits->len; i++) {
		const struct revision *revision = unapplied.commits->pdata[i];
		struct gitstate_commit commit = { g_strdup(revision->id),
						  message_subject(revision->message) };

		g_ptr_array_add(work->commits, g_memdup2(&commit, sizeof(commit)));
	}
	if (with_shared) {
		g_ptr_array_extend_and_steal(work->branches, g_steal_pointer(&unapplied.branches));
		g_ptr_array_extend_and_steal(work->tags, g_steal_pointer(&unapplied.tags));
		work->stashes = unapplied.stashes;
	}
	if (work->branches->len || work->tags->len)
		rc = inspect_refs(work, gitdir, changes, &head, err);
	if (rc < 0 || !unapplied.commits->len)
		return rc;
	const struct revision *first = unapplied.commits->pdata[0];

	return inspect_commits(work, gitdir, changes, &head, first->parents[0], err);
}

/*
 * Whether gitdir is the one work tree of its repository whose entry lists the shared refs. That is
 * the project if possible, and otherwise the first.
 */
static bool reports_shared(const GPtrArray *pinned, const struct gitdir *gitdir)
{
	const struct gitdir *reporter = NULL;

	for (guint i = 0; i < pinned->len; i++) {
		const struct gitdir *other = pinned->pdata[i];

		if (!strcmp(other->repo->common_dir, gitdir->repo->common_dir) &&
		    (!reporter || !strcmp(other->repo->top, other->ws->project)))
			reporter = other;
	}
	return reporter == gitdir;
}

int git_work_list(const struct changes *changes, GPtrArray **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(work_free);
	g_autoptr(GPtrArray) created = created_list(changes->ws, changes->diff);
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < pinned->len; i++)
		if (refs_touched(pinned->pdata[i]))
			rc = add_pinned(list, changes, pinned->pdata[i],
					reports_shared(pinned, pinned->pdata[i]), err);
	if (rc < 0)
		return rc;
	for (guint i = 0; i < created->len; i++)
		if (!created_is_disposable(created->pdata[i], changes))
			add_work(list, created->pdata[i])->created = true;
	*out = g_steal_pointer(&list);
	return 0;
}

char *git_work_describe_tags(const GPtrArray *tags)
{
	GString *text = g_string_new(tags->len == 1 ? "tag" : "tags");

	for (guint i = 0; i < MIN(tags->len, TAGS_SHOWN); i++)
		g_string_append_printf(text, "%s %s", i ? "," : "", (char *)tags->pdata[i]);
	if (tags->len > TAGS_SHOWN)
		g_string_append_printf(text, " and %u more", tags->len - TAGS_SHOWN);
	return g_string_free(text, false);
}

GHashTable *created_superseded(const struct changes *changes)
{
	g_autoptr(GPtrArray) created = created_list(changes->ws, changes->diff);
	GHashTable *paths = owning_table(NULL);

	for (guint i = 0; i < created->len; i++) {
		const struct git_repo *repo = ((struct gitdir *)created->pdata[i])->repo;

		g_hash_table_add(paths, path_join(repo->top, ".git"));
		g_hash_table_add(paths, path_join(repo->dir, "config"));
	}
	return paths;
}

bool created_is_disposable(const struct gitdir *gitdir, const struct changes *changes)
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

GPtrArray *index_list_pending(const struct changes *changes)
{
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	GPtrArray *pending = g_ptr_array_new_with_free_func(index_change_free);

	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *gitdir = pinned->pdata[i];
		g_autoptr(GPtrArray) entries = index_changes(gitdir);

		for (guint k = 0; k < entries->len; k++) {
			struct index_change entry = *(struct index_change *)entries->pdata[k];

			if (!entry_is_pending(&entry))
				continue;
			entry.path = path_join(gitdir->repo->top, entry.path);
			g_ptr_array_add(pending, g_memdup2(&entry, sizeof(entry)));
		}
	}
	return pending;
}
