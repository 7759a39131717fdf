#include "apply/commit/transplant.h"

enum outcome {
	SETTLED,
	NEEDS_TEXT_MERGE,
	CLASHES,
};

/* Decides as much as ids and modes can. */
static enum outcome merge_items(const struct delta *delta, struct item *item)
{
	const struct item *base = &delta->old, *theirs = &delta->new;

	if (item_equal(item, theirs) || item_equal(base, theirs))
		return SETTLED;
	if (item_equal(item, base)) {
		*item = *theirs;
		return SETTLED;
	}
	if (!S_ISREG(item->mode) || !S_ISREG(theirs->mode) || (base->mode && !S_ISREG(base->mode)))
		return CLASHES;
	if (theirs->mode != base->mode)
		item->mode = theirs->mode;
	if (!strcmp(item->id, base->id))
		*item = item_make(item->mode, theirs->id);
	return strcmp(item->id, theirs->id) && strcmp(base->id, theirs->id) ? NEEDS_TEXT_MERGE
									    : SETTLED;
}

static void settle_clash(const struct delta *delta, GHashTable *items, enum merge_favor favor,
			 GPtrArray *clashes)
{
	if (favor == FAVOR_AGENT)
		items_put(items, delta->path, delta->new);
	else if (favor != FAVOR_MINE)
		g_ptr_array_add(clashes, delta->path);
}

static int merge_texts(const struct site *site, const GPtrArray *deltas, GHashTable *items,
		       enum merge_favor favor, GPtrArray *clashes, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), contents = NULL, merged = contents_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];

		g_ptr_array_add(ids, delta->old.mode ? delta->old.id : delta->new.id);
		g_ptr_array_add(ids, ((struct item *)g_hash_table_lookup(items, delta->path))->id);
		g_ptr_array_add(ids, delta->new.id);
	}
	int rc = objects_read(site->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		GBytes **sides = (GBytes **)contents->pdata + 3 * i, *result = NULL;
		struct item item = item_at(items, delta->path);

		merge_text(delta->old.mode ? sides[0] : NULL, sides[1], sides[2],
			   favor == FAVOR_MARKERS ? FAVOR_NONE : favor, &result);
		if (!result) {
			settle_clash(delta, items, favor, clashes);
			continue;
		}
		g_autofree char *id = object_id("blob", result, site->digits);

		g_ptr_array_add(merged, result);
		merge_items(delta, &item);
		items_put(items, delta->path, item_make(item.mode, id));
	}
	return rc < 0 ? rc : objects_write(site->repo, "blob", merged, site->dir, err);
}

int transplant(const struct site *site, const GPtrArray *deltas, GHashTable *items,
	       enum merge_favor favor, GPtrArray *clashes, struct ws_error *err)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		struct item item = item_at(items, delta->path);
		enum outcome outcome = merge_items(delta, &item);

		if (outcome == SETTLED)
			items_put(items, delta->path, item);
		else if (outcome == NEEDS_TEXT_MERGE)
			g_ptr_array_add(texts, delta);
		else
			settle_clash(delta, items, favor, clashes);
	}
	return merge_texts(site, texts, items, favor, clashes, err);
}

int items_of_draft(struct draft *draft, const GPtrArray *paths, GHashTable **items,
		   struct ws_error *err)
{
	int rc = draft_load(draft, paths, err);

	if (rc < 0)
		return rc;
	*items = items_new();
	for (guint i = 0; i < paths->len; i++)
		items_put(*items, paths->pdata[i], draft_get(draft, paths->pdata[i]));
	return 0;
}

int items_to_draft(GHashTable *items, struct draft *draft, GPtrArray *clashes, struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	GHashTableIter iter;
	char *path;
	struct item *item;
	bool changed = false;

	for (int removals = 1; removals >= 0; removals--) {
		g_hash_table_iter_init(&iter, items);
		while (g_hash_table_iter_next(&iter, (void **)&path, (void **)&item))
			if ((item->mode == 0) == removals)
				g_ptr_array_add(paths, path);
	}
	int rc = draft_load(draft, paths, err);

	for (guint i = 0; rc >= 0 && i < paths->len; i++) {
		struct item before = draft_get(draft, paths->pdata[i]);
		struct item after = item_at(items, paths->pdata[i]);

		if (item_equal(&before, &after))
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
	g_autoptr(GHashTable) items = NULL;
	int rc = items_of_draft(draft, paths, &items, err);

	if (rc >= 0)
		rc = transplant(site, deltas, items, favor, clashes, err);
	if (rc >= 0)
		rc = items_to_draft(items, draft, clashes, err);
	*clash = clashes->len ? describe_paths(clashes) : NULL;
	return rc;
}

char *describe_paths(const GPtrArray *paths)
{
	const char *first = paths->pdata[0];
	guint more = paths->len - 1;

	return more ? g_strdup_printf("'%s' and %u more file%s", first, more, more == 1 ? "" : "s")
		    : g_strdup_printf("'%s'", first);
}
