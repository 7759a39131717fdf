#include "changes/git_conflicts.h"

#include "base/path.h"
#include "changes/internal.h"
#include "changes/merge.h"
#include "git/tree_builder.h"
#include "gitstate/blobs.h"
#include "gitstate/refs.h"
#include "gitstate/reverts.h"
#include "gitstate/safe_repo.h"

#define CHECKOUT "\tcheckout: moving from "

/* Appends the tips of the branches and tags that the sandbox moved, except for its HEAD. */
static int add_branches(struct gitdir *gitdir, GString *tips, struct ws_error *err)
{
	g_autoptr(GPtrArray) changed = NULL;
	scoped_head head = { 0 };
	int rc = refs_changed(gitdir, &changed, err) ?: refs_head(gitdir, SIDE_VIEW, &head, err);

	for (guint i = 0; rc == 0 && i < changed->len; i++) {
		const struct ref_update *ref = changed->pdata[i];

		if ((g_str_has_prefix(ref->name, "refs/heads/") ||
		     g_str_has_prefix(ref->name, "refs/tags/")) &&
		    g_strcmp0(ref->new_id, head.id))
			id_lines_add(tips, ref->new_id);
	}
	return rc;
}

/* Appends the commits that the sandbox made on a detached HEAD and then left, from the reflog. */
static int add_detached(struct gitdir *gitdir, GString *tips, struct ws_error *err)
{
	const char *dir = gitdir->repo->dir;
	g_autofree char *path = path_join(dir, "logs/HEAD");
	g_autoptr(GBytes) pinned = NULL;
	g_auto(GStrv) lines = NULL;

	if (!layer_diff_find(gitdir->diff, path))
		return 0;
	int rc = gitdir_read_lines(gitdir, SIDE_VIEW, dir, "logs/HEAD", &lines, err)
			 ?: gitdir_read(gitdir, SIDE_PINNED, dir, "logs/HEAD", &pinned, err);

	if (rc < 0)
		return rc;
	const char *users = pinned ? g_bytes_get_data(pinned, NULL) ?: "" : "";

	for (guint i = 1; lines[0] && lines[i]; i++) {
		const char *step = strstr(lines[i], CHECKOUT);
		const char *from = step ? step + strlen(CHECKOUT) : "";

		if (is_object_id(from, gitdir->digits) && strstr(lines[i - 1], "\tcommit") &&
		    !strstr(users, lines[i - 1]))
			g_string_append_printf(tips, "%.*s\n", (int)gitdir->digits, from);
	}
	return 0;
}

/* Lists the paths changed by the sandbox's stashes and left commits; NULL if there are none. */
static int list_stashed_paths(struct gitdir *gitdir, GPtrArray **paths, struct ws_error *err)
{
	g_autoptr(GString) revisions = g_string_new(NULL);
	const struct git_call call = {
		.args = GIT_ARGS("log", "--format=", "--name-only", "-z", "--no-renames",
				 "--diff-merges=first-parent", "--ignore-missing", "--stdin"),
		.text = revisions,
	};
	int rc = add_detached(gitdir, revisions, err);

	if (rc >= 0 && refs_touched(gitdir) && (rc = refs_new_stashes(gitdir, revisions, err)) >= 0)
		rc = add_branches(gitdir, revisions, err);
	if (rc < 0 || !revisions->len)
		return rc;
	for (enum gitdir_side side = 0; side < SIDES; side++) {
		scoped_head head = { 0 };

		if ((rc = refs_head(gitdir, side, &head, err)) < 0)
			return rc;
		if (head.id)
			g_string_append_printf(revisions, "^%s\n", head.id);
	}
	return safe_repo_open(gitdir, err) ?: git_run_fields(gitdir->safe_repo, &call, paths, err);
}

/* Whether the view still has the user's uncommitted edit: base->committed to base. */
static bool view_has_edit(const struct gitdir *gitdir, const struct blob *base,
			  const struct blob *view)
{
	struct store *store = gitdir->diff->store;
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), committed = NULL;
	g_autoptr(GBytes) users = NULL, now = NULL, merged = NULL;

	/* The user's edit is to have added or removed the file. */
	if (!base->committed.mode || !base->tree_entry.mode || !view->tree_entry.mode)
		return !base->tree_entry.mode == !view->tree_entry.mode;
	if (base->tree_entry.mode != base->committed.mode &&
	    base->tree_entry.mode != view->tree_entry.mode)
		return false;
	g_ptr_array_add(ids, (char *)base->committed.id);
	return objects_read(gitdir->repo, ids, &committed, NULL) == 0 &&
	       version_read(store, base->version, &users) == 0 &&
	       version_read(store, view->version, &now) == 0 &&
	       merge_text(committed->pdata[0], users, now, FAVOR_NONE, &merged) == MERGE_CLEAN &&
	       g_bytes_equal(merged, now);
}

/* Classifies one file. In both blobs, committed is what the real HEAD has. */
static enum stashed classify(const struct gitdir *gitdir, const struct blob *base,
			     const struct blob *view)
{
	if (tree_entry_equal(&base->tree_entry, &base->committed))
		return NOT_STASHED;
	if (tree_entry_equal(&view->tree_entry, &view->committed))
		return STASHED_ONLY;
	return view_has_edit(gitdir, base, view) ? NOT_STASHED : STASHED_AND_EDITED;
}

/* Whether the file can be hashed, and the user has not made the same change since. */
static bool is_at_stake(const struct layer_diff *diff, const struct diff_entry *entry)
{
	struct version real;

	return version_holes(diff->store, &entry->old) <= HOLES_MAX &&
	       version_holes(diff->store, &entry->new) <= HOLES_MAX &&
	       version_of_real(&real, entry->path, diff->strings) == 0 &&
	       !versions_agree(diff->store, &real, &entry->new);
}

/* Adds the state of each affected file of one work tree to the table, by absolute path. */
static int find_stashed_in(struct gitdir *gitdir, GHashTable *stashed, struct ws_error *err)
{
	g_autoptr(GArray) bases = g_array_new(false, true, sizeof(struct blob));
	g_autoptr(GArray) views = g_array_new(false, true, sizeof(struct blob));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) stashed_paths = NULL, paths = g_ptr_array_new();
	scoped_head real = { 0 };

	/* A damaged git directory must not block an apply. FLAG_DESTROYS still warns of losses. */
	if (list_stashed_paths(gitdir, &stashed_paths, NULL) < 0 || !stashed_paths)
		return 0;
	int rc = refs_head(gitdir, SIDE_REAL, &real, err);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < stashed_paths->len; i++) {
		const struct diff_entry *entry = gitdir_pending(gitdir, stashed_paths->pdata[i]);

		if (entry && g_hash_table_add(seen, (void *)entry) &&
		    is_at_stake(gitdir->diff, entry))
			g_ptr_array_add(paths, stashed_paths->pdata[i]);
	}
	scoped(tree_builder) committed = tree_builder_new(gitdir->repo, real.id, gitdir->digits);

	if (!paths->len || (rc = tree_builder_load(committed, paths, err)) < 0)
		return rc;
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		const struct diff_entry *entry = gitdir_pending(gitdir, path);

		blobs_add(bases, path, &entry->old, tree_builder_get(committed, path));
		blobs_add(views, path, &entry->new, tree_builder_get(committed, path));
	}
	rc = blobs_hash(gitdir, bases, err) ?: blobs_hash(gitdir, views, err);
	for (guint i = 0; rc >= 0 && i < paths->len; i++)
		g_hash_table_insert(
			stashed, path_join(gitdir->repo->top, paths->pdata[i]),
			GINT_TO_POINTER(classify(gitdir, &g_array_index(bases, struct blob, i),
						 &g_array_index(views, struct blob, i))));
	return rc;
}

int stashed_find(const struct changes *changes, GHashTable **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	int rc = 0;

	*out = owning_table(NULL);
	for (guint i = 0; rc >= 0 && changes->list->len && i < pinned->len; i++)
		rc = find_stashed_in(pinned->pdata[i], *out, err);
	return MIN(rc, 0);
}

enum stashed stashed_state(GHashTable *stashed, const struct change *change)
{
	enum stashed to = GPOINTER_TO_INT(g_hash_table_lookup(stashed, change->path));
	enum stashed from =
		GPOINTER_TO_INT(g_hash_table_lookup(stashed, change->old_path ?: change->path));

	return to == from ? to : STASHED_AND_EDITED;
}

int changes_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GPtrArray) entries = g_ptr_array_new();
	int rc = 0;

	for (guint i = 0; rc >= 0 && changes->list->len && i < pinned->len; i++)
		rc = reverts_find(pinned->pdata[i], entries, err);
	if (rc < 0)
		return rc;
	rc = reverts_load(changes->diff, entries);
	if (rc < 0)
		return store_fail(changes->diff->store, err, rc, "cannot read the workspace");
	*out = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < entries->len; i++) {
		const char *path = ((struct diff_entry *)entries->pdata[i])->path;
		struct change *change = changes_find(changes, path, false);

		if (change)
			g_hash_table_add(*out, change);
	}
	return 0;
}

static const char *state_after_switch(enum conflict conflict)
{
	switch (conflict) {
	case CONFLICT_LINES:
		return "the same lines differ";
	case CONFLICT_UNMERGEABLE:
	case CONFLICT_DELETED_EDITED:
		return "it differs";
	case CONFLICT_BOTH_ADDED:
	case CONFLICT_TARGET:
		return "it exists";
	case CONFLICT_EDITED_DELETED:
	case CONFLICT_MOVED_GONE:
	case CONFLICT_ORIGIN:
		return "it is missing";
	default:
		return NULL;
	}
}

const char *branch_describe_conflict(struct ws_workspace *ws, const char *path,
				     enum conflict conflict)
{
	const char *state = path_within(path, ws->project) ? state_after_switch(conflict) : NULL;
	g_autofree char *how = state ? branch_describe_switch(ws) : NULL;
	g_autofree char *why =
		how ? g_strdup_printf("you switched %s, and now %s", how, state) : NULL;

	return why ? g_intern_string(why) : conflict_describe(conflict);
}
