#include "spots.h"

#include "base/path.h"

static struct rebase_item item_of(const struct moves *moves, const struct rebase_outcome *outcome)
{
	struct rebase_item item = { .outcome = outcome };

	if (outcome->taken.mode) {
		item.before = moves_source(moves, outcome->path);
		item.after = g_strdup(outcome->path);
	} else {
		item.before = g_strdup(outcome->path);
		item.after = moves_destination(moves, outcome->path);
		if (!moves_carry(moves, item.before, item.after))
			g_clear_pointer(&item.after, g_free);
	}
	return item;
}

static void item_clear(void *item)
{
	g_free(((struct rebase_item *)item)->before);
	g_free(((struct rebase_item *)item)->after);
}

static int compare_spots(const void *left, const void *right)
{
	const struct rebase_item *a = left, *b = right;

	return path_compare(a->outcome->path, b->outcome->path);
}

static void add_spots(struct rebase_state *state, const GArray *outcomes)
{
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < outcomes->len; i++) {
		const struct rebase_outcome *outcome =
			&g_array_index(outcomes, struct rebase_outcome, i);

		if (outcome->taken.mode)
			g_hash_table_add(written, (void *)outcome->path);
	}
	for (guint i = 0; i < outcomes->len; i++) {
		struct rebase_item item =
			item_of(state->moves, &g_array_index(outcomes, struct rebase_outcome, i));

		if (is_removal(&item) && item.after && g_hash_table_contains(written, item.after))
			item_clear(&item);
		else
			g_array_append_val(state->items, item);
	}
	g_array_sort(state->items, compare_spots);
}

static void find_parents(const struct rebase_state *state)
{
	struct rebase_item *above = NULL;

	for (guint i = 0; i < state->items->len; i++) {
		struct rebase_item *item = item_at(state, i);
		const char *below = NULL;

		if (is_removal(item))
			continue;
		while (above && !(below = path_below(item->after, above->after)))
			above = above->parent;
		item->parent = below && *below && !strchr(below, '/') ? above : NULL;
		above = item;
	}
}

struct rebase_state rebase_state_of(struct layer *layer, const struct rebase *rebase)
{
	struct rebase_state state = {
		.layer = layer,
		.list = rebase->moves,
		.moves = moves_index(rebase->moves),
		.items = g_array_new(false, false, sizeof(struct rebase_item)),
	};

	g_array_set_clear_func(state.items, item_clear);
	add_spots(&state, rebase->outcomes);
	find_parents(&state);
	return state;
}

void rebase_state_clear(struct rebase_state *state)
{
	moves_free(state->moves);
	g_array_unref(state->items);
}

bool item_is_taken(const struct rebase_item *item, const char *origin)
{
	const struct version *seen = &item->seen, *taken = &item->outcome->taken;

	if (seen->mode != taken->mode)
		return false;
	if (S_ISREG(seen->mode) && !seen->content && !taken->content && seen->origin)
		return g_strcmp0(seen->origin, origin) == 0;
	return S_ISDIR(seen->mode) || version_identical(seen, taken);
}
