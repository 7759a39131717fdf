#include "cherry_pick.h"

#include "record.h"

enum outcome {
	SETTLED,
	NEEDS_TEXT_MERGE,
	CLASHES,
};

/* Decides as much as ids and modes can. */
static enum outcome merge_leaves(const struct delta *delta, struct leaf *leaf)
{
	const struct leaf *base = &delta->old, *theirs = &delta->new;

	if (leaf_equal(leaf, theirs) || leaf_equal(base, theirs))
		return SETTLED;
	if (leaf_equal(leaf, base)) {
		*leaf = *theirs;
		return SETTLED;
	}
	if (!S_ISREG(leaf->mode) || !S_ISREG(theirs->mode) || (base->mode && !S_ISREG(base->mode)))
		return CLASHES;
	if (theirs->mode != base->mode)
		leaf->mode = theirs->mode;
	if (!strcmp(leaf->id, base->id))
		*leaf = leaf_make(leaf->mode, theirs->id);
	return strcmp(leaf->id, theirs->id) && strcmp(base->id, theirs->id) ? NEEDS_TEXT_MERGE
									    : SETTLED;
}

static void settle_clash(const struct delta *delta, GHashTable *leaves, enum merge_favor favor,
			 GPtrArray *clashes)
{
	if (favor == FAVOR_AGENT)
		leaves_put(leaves, delta->path, delta->new);
	else if (favor != FAVOR_MINE)
		g_ptr_array_add(clashes, delta->path);
}

static int merge_texts(const struct site *site, const GPtrArray *deltas, GHashTable *leaves,
		       enum merge_favor favor, GPtrArray *clashes, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), contents = NULL, merged = contents_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];

		g_ptr_array_add(ids, delta->old.mode ? delta->old.id : delta->new.id);
		g_ptr_array_add(ids, ((struct leaf *)g_hash_table_lookup(leaves, delta->path))->id);
		g_ptr_array_add(ids, delta->new.id);
	}
	int rc = objects_read(site->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		GBytes **sides = (GBytes **)contents->pdata + 3 * i, *result = NULL;
		struct leaf leaf = leaf_at(leaves, delta->path);

		merge_text(delta->old.mode ? sides[0] : NULL, sides[1], sides[2],
			   favor == FAVOR_MARKERS ? FAVOR_NONE : favor, &result);
		if (!result) {
			settle_clash(delta, leaves, favor, clashes);
			continue;
		}
		g_autofree char *id = object_id("blob", result, site->digits);

		g_ptr_array_add(merged, result);
		merge_leaves(delta, &leaf);
		leaves_put(leaves, delta->path, leaf_make(leaf.mode, id));
	}
	return rc < 0 ? rc : objects_write(site->repo, "blob", merged, site->dir, err);
}

int transplant(const struct site *site, const GPtrArray *deltas, GHashTable *leaves,
	       enum merge_favor favor, GPtrArray *clashes, struct ws_error *err)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		struct leaf leaf = leaf_at(leaves, delta->path);
		enum outcome outcome = merge_leaves(delta, &leaf);

		if (outcome == SETTLED)
			leaves_put(leaves, delta->path, leaf);
		else if (outcome == NEEDS_TEXT_MERGE)
			g_ptr_array_add(texts, delta);
		else
			settle_clash(delta, leaves, favor, clashes);
	}
	return merge_texts(site, texts, leaves, favor, clashes, err);
}

/* What a draft has at paths, as a table from leaves_new(). */
static int leaves_of_draft(struct draft *draft, const GPtrArray *paths, GHashTable **leaves,
			   struct ws_error *err)
{
	int rc = draft_load(draft, paths, err);

	if (rc < 0)
		return rc;
	*leaves = leaves_new();
	for (guint i = 0; i < paths->len; i++)
		leaves_put(*leaves, paths->pdata[i], draft_get(draft, paths->pdata[i]));
	return 0;
}

int leaves_to_draft(GHashTable *leaves, struct draft *draft, GPtrArray *clashes,
		    struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	GHashTableIter iter;
	char *path;
	struct leaf *leaf;
	bool changed = false;

	for (int removals = 1; removals >= 0; removals--) {
		g_hash_table_iter_init(&iter, leaves);
		while (g_hash_table_iter_next(&iter, (void **)&path, (void **)&leaf))
			if ((leaf->mode == 0) == removals)
				g_ptr_array_add(paths, path);
	}
	int rc = draft_load(draft, paths, err);

	for (guint i = 0; rc >= 0 && i < paths->len; i++) {
		struct leaf before = draft_get(draft, paths->pdata[i]);
		struct leaf after = leaf_at(leaves, paths->pdata[i]);

		if (leaf_equal(&before, &after))
			continue;
		changed = true;
		if (!draft_set(draft, paths->pdata[i], after))
			g_ptr_array_add(clashes, paths->pdata[i]);
	}
	return rc < 0 ? rc : changed;
}

int transplant_to_draft(const struct site *site, const GPtrArray *deltas, struct draft *draft,
			enum merge_favor favor, char **clash, struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = deltas_paths(deltas), clashes = g_ptr_array_new();
	g_autoptr(GHashTable) leaves = NULL;
	int rc = leaves_of_draft(draft, paths, &leaves, err);

	if (rc >= 0)
		rc = transplant(site, deltas, leaves, favor, clashes, err);
	if (rc >= 0)
		rc = leaves_to_draft(leaves, draft, clashes, err);
	*clash = clashes->len ? describe_paths(clashes) : NULL;
	return rc;
}

int transplant_commit(const struct site *site, const struct revision *commit, struct draft *draft,
		      enum merge_favor favor, char **tip, char **clash, struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL;
	g_autofree char *tree = NULL, *parent = NULL;
	int rc = deltas_between(site->repo, commit->parents[0], commit->id, &deltas, err);

	if (rc >= 0)
		rc = transplant_to_draft(site, deltas, draft, favor, clash, err);
	if (rc < 0 || *clash || (rc == 0 && deltas->len) ||
	    (rc = draft_write(draft, site->dir, &tree, err)) < 0)
		return MIN(rc, 0);
	parent = g_steal_pointer(tip);
	return site_commit(site, tree, parent, commit->message, commit, tip, err) ?: 1;
}
