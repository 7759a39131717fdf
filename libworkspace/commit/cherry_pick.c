#include "commit/internal.h"

/* Three-way merges of tree entries and blobs, in memory, and a cherry-pick built on them. */

enum trivial_merge {
	MERGED,
	NEEDS_TEXT_MERGE,
	CONFLICTS,
};

/* Merges delta into *tree_entry as far as ids and modes allow, without reading any blob. */
static enum trivial_merge merge_trivially(const struct delta *delta, struct tree_entry *tree_entry)
{
	const struct tree_entry *base = &delta->old, *theirs = &delta->new;

	if (tree_entry_equal(tree_entry, theirs) || tree_entry_equal(base, theirs))
		return MERGED;
	if (tree_entry_equal(tree_entry, base)) {
		*tree_entry = *theirs;
		return MERGED;
	}
	if (!S_ISREG(tree_entry->mode) || !S_ISREG(theirs->mode) ||
	    (base->mode && !S_ISREG(base->mode)))
		return CONFLICTS;
	if (theirs->mode != base->mode)
		tree_entry->mode = theirs->mode;
	if (!strcmp(tree_entry->id, base->id))
		*tree_entry = tree_entry_make(tree_entry->mode, theirs->id);
	return strcmp(tree_entry->id, theirs->id) && strcmp(base->id, theirs->id) ? NEEDS_TEXT_MERGE
										  : MERGED;
}

static void resolve_conflict(const struct delta *delta, GHashTable *tree_entries,
			     enum merge_favor favor, GPtrArray *conflicts)
{
	if (favor == FAVOR_AGENT)
		tree_entries_put(tree_entries, delta->path, delta->new);
	else if (favor != FAVOR_MINE)
		g_ptr_array_add(conflicts, delta->path);
}

/* Merges the blobs of deltas line by line into tree_entries, and stores the merged blobs. */
static int merge_texts(const struct worktree *wt, const GPtrArray *deltas, GHashTable *tree_entries,
		       enum merge_favor favor, GPtrArray *conflicts, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), contents = NULL, merged = contents_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		struct tree_entry *ours = g_hash_table_lookup(tree_entries, delta->path);

		g_ptr_array_add(ids, delta->old.mode ? delta->old.id : delta->new.id);
		g_ptr_array_add(ids, ours->id);
		g_ptr_array_add(ids, delta->new.id);
	}
	int rc = objects_read(wt->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		GBytes **sides = (GBytes **)contents->pdata + 3 * i, *result = NULL;
		struct tree_entry tree_entry = tree_entries_get(tree_entries, delta->path);

		merge_text(delta->old.mode ? sides[0] : NULL, sides[1], sides[2],
			   favor == FAVOR_MARKERS ? FAVOR_NONE : favor, &result);
		if (!result) {
			resolve_conflict(delta, tree_entries, favor, conflicts);
			continue;
		}
		g_autofree char *id = object_id("blob", result, wt->digits);

		g_ptr_array_add(merged, result);
		merge_trivially(delta, &tree_entry);
		tree_entries_put(tree_entries, delta->path, tree_entry_make(tree_entry.mode, id));
	}
	return rc < 0 ? rc : objects_write(wt->repo, "blob", merged, wt->dir, err);
}

int cherry_pick(const struct worktree *wt, const GPtrArray *deltas, GHashTable *tree_entries,
		enum merge_favor favor, GPtrArray *conflicts, struct ws_error *err)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		struct tree_entry tree_entry = tree_entries_get(tree_entries, delta->path);
		enum trivial_merge outcome = merge_trivially(delta, &tree_entry);

		if (outcome == MERGED)
			tree_entries_put(tree_entries, delta->path, tree_entry);
		else if (outcome == NEEDS_TEXT_MERGE)
			g_ptr_array_add(texts, delta);
		else
			resolve_conflict(delta, tree_entries, favor, conflicts);
	}
	return merge_texts(wt, texts, tree_entries, favor, conflicts, err);
}

int entries_to_builder(GHashTable *tree_entries, struct tree_builder *builder, GPtrArray *conflicts,
		       struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	GHashTableIter iter;
	char *path;
	struct tree_entry *tree_entry;
	bool changed = false;

	for (int removals = 1; removals >= 0; removals--) {
		g_hash_table_iter_init(&iter, tree_entries);
		while (g_hash_table_iter_next(&iter, (void **)&path, (void **)&tree_entry))
			if ((tree_entry->mode == 0) == removals)
				g_ptr_array_add(paths, path);
	}
	int rc = tree_builder_load(builder, paths, err);

	for (guint i = 0; rc >= 0 && i < paths->len; i++) {
		struct tree_entry before = tree_builder_get(builder, paths->pdata[i]);
		struct tree_entry after = tree_entries_get(tree_entries, paths->pdata[i]);

		if (tree_entry_equal(&before, &after))
			continue;
		changed = true;
		if (!tree_builder_set(builder, paths->pdata[i], after))
			g_ptr_array_add(conflicts, paths->pdata[i]);
	}
	return rc < 0 ? rc : changed;
}

int cherry_pick_to_builder(const struct worktree *wt, const GPtrArray *deltas,
			   struct tree_builder *builder, enum merge_favor favor, char **conflict,
			   struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = deltas_paths(deltas), conflicts = g_ptr_array_new();
	g_autoptr(GHashTable) tree_entries = tree_entries_new();
	int rc = tree_builder_load(builder, paths, err);

	for (guint i = 0; rc >= 0 && i < paths->len; i++)
		tree_entries_put(tree_entries, paths->pdata[i],
				 tree_builder_get(builder, paths->pdata[i]));
	if (rc >= 0)
		rc = cherry_pick(wt, deltas, tree_entries, favor, conflicts, err);
	if (rc >= 0)
		rc = entries_to_builder(tree_entries, builder, conflicts, err);
	*conflict = conflicts->len ? describe_paths(conflicts) : NULL;
	return rc;
}

int cherry_pick_commit(const struct worktree *wt, const struct revision *commit,
		       struct tree_builder *builder, enum merge_favor favor, char **tip,
		       char **conflict, struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL;
	g_autofree char *tree = NULL, *parent = NULL;
	int rc = deltas_between(wt->repo, commit->parents[0], commit->id, &deltas, err);

	if (rc >= 0)
		rc = cherry_pick_to_builder(wt, deltas, builder, favor, conflict, err);
	if (rc < 0 || *conflict || (rc == 0 && deltas->len) ||
	    (rc = tree_builder_write(builder, wt->dir, &tree, err)) < 0)
		return MIN(rc, 0);
	parent = g_steal_pointer(tip);
	return worktree_commit(wt, tree, parent, commit->message, commit, tip, err) ?: 1;
}
