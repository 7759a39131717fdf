#include "apply/plan.h"

/* Finds the real files of which a plan would destroy content that git has no copy of. */

struct assessment {
	struct plan *plan;
	GHashTable *written;   /* the paths that get the view's file */
	GPtrArray *candidates; /* struct change: each real file that goes, and what replaces it */
};

/* Whether the item had a conflict, so that writing it overrides the user's version. */
static bool overrides(const struct plan_item *item)
{
	return item->merge.verdict == REAL_CONFLICTS;
}

/* Adds a copy of change. A deletion counts as a move only if the new name is written too. */
static struct change *add_candidate(const struct assessment *assessment, struct change change)
{
	struct change *copy = g_memdup2(&change, sizeof(change));

	copy->flags &= ~FLAG_DESTROYS;
	if (copy->moved_to && !g_hash_table_contains(assessment->written, copy->moved_to->path))
		copy->moved_to = NULL;
	g_ptr_array_add(assessment->candidates, copy);
	return copy;
}

/* Adds a real file that is overwritten. A hidden file or a directory counts as lost, unread. */
static void add_replaced(const struct assessment *assessment, struct change change, bool hidden)
{
	bool is_lost = hidden || (S_ISDIR(change.old->mode) && S_ISREG(change.new->mode));

	if (!change.old->mode)
		return;
	if (is_lost)
		change.old = &no_version;
	add_candidate(assessment, change)->flags |= is_lost ? FLAG_DESTROYS : 0;
}

/* Adds the real files that an item replaces or deletes. */
static int assess(const struct assessment *assessment, struct plan_item *item, struct ws_error *err)
{
	const struct reconciled *merge = &item->merge;
	struct change change = item->change;
	struct version result = merge->result;

	if (change.old_path && merge->real_target.mode && merge->verdict != REAL_EQUAL) {
		struct change target = { .path = change.path,
					 .old = &merge->real_target,
					 .new = change.new };

		add_replaced(assessment, target, change.flags & FLAG_SECRET);
	}
	if (!overrides(item) && !merge->hidden) {
		change.behind = merge->verdict != REAL_UNCHANGED;
		add_candidate(assessment, change);
		return 0;
	}

	int rc = merge->bytes ? journal_save(assessment->plan->journal, merge->bytes, &result, err)
			      : 0;
	change.old = &merge->real;
	change.new = arena_copy(&assessment->plan->changes->diff->arena, &result, sizeof(result));
	change.behind = false;
	add_replaced(assessment, change, merge->hidden);
	return rc;
}

int plan_find_losses(struct plan *plan, GArray *losses, struct ws_error *err)
{
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
	const struct assessment assessment = { plan, written, candidates };

	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];

		if (item->change.new->mode &&
		    !(overrides(item) && plan->options.commit.favor == FAVOR_MINE))
			g_hash_table_add(written, (void *)item->change.path);
	}
	for (guint i = 0; i < plan->items->len; i++) {
		struct plan_item *item = plan->items->pdata[i];
		bool writes = item->listed && item->merge.resolution == RESOLVE_WRITE;
		int rc = writes ? assess(&assessment, item, err) : 0;

		if (rc < 0)
			return rc;
	}
	changes_flag_destroys(plan->changes, candidates, written);
	for (guint i = 0; i < candidates->len; i++) {
		const struct change *change = candidates->pdata[i];
		struct plan_loss loss = { change->old_path ?: change->path,
					  !change->new->mode && !change->moved_to };

		if (change->flags & FLAG_DESTROYS)
			g_array_append_val(losses, loss);
	}
	return 0;
}
