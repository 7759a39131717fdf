#include "spots.h"

#include "base/path.h"

static struct spot spot_of(const struct moves *moves, const struct outcome *outcome)
{
	struct spot spot = { .outcome = outcome };

	if (outcome->taken.mode) {
		spot.before = moves_source(moves, outcome->path);
		spot.after = g_strdup(outcome->path);
	} else {
		spot.before = g_strdup(outcome->path);
		spot.after = moves_destination(moves, outcome->path);
		if (!moves_carry(moves, spot.before, spot.after))
			g_clear_pointer(&spot.after, g_free);
	}
	return spot;
}

static void spot_clear(void *spot)
{
	g_free(((struct spot *)spot)->before);
	g_free(((struct spot *)spot)->after);
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return path_compare(a->outcome->path, b->outcome->path);
}

static void add_spots(struct settling *settling, const GArray *outcomes)
{
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < outcomes->len; i++) {
		const struct outcome *outcome = &g_array_index(outcomes, struct outcome, i);

		if (outcome->taken.mode)
			g_hash_table_add(written, (void *)outcome->path);
	}
	for (guint i = 0; i < outcomes->len; i++) {
		struct spot spot =
			spot_of(settling->moves, &g_array_index(outcomes, struct outcome, i));

		if (is_removal(&spot) && spot.after && g_hash_table_contains(written, spot.after))
			spot_clear(&spot);
		else
			g_array_append_val(settling->spots, spot);
	}
	g_array_sort(settling->spots, compare_spots);
}

static void find_parents(const struct settling *settling)
{
	struct spot *above = NULL;

	for (guint i = 0; i < settling->spots->len; i++) {
		struct spot *spot = spot_at(settling, i);
		const char *below = NULL;

		if (is_removal(spot))
			continue;
		while (above && !(below = path_below(spot->after, above->after)))
			above = above->parent;
		spot->parent = below && *below && !strchr(below, '/') ? above : NULL;
		above = spot;
	}
}

struct settling settling_of(struct layer *layer, const struct settlement *settlement)
{
	struct settling settling = {
		.layer = layer,
		.list = settlement->moves,
		.moves = moves_index(settlement->moves),
		.spots = g_array_new(false, false, sizeof(struct spot)),
	};

	g_array_set_clear_func(settling.spots, spot_clear);
	add_spots(&settling, settlement->outcomes);
	find_parents(&settling);
	return settling;
}

void settling_clear(struct settling *settling)
{
	moves_free(settling->moves);
	g_array_unref(settling->spots);
}

bool spot_is_taken(const struct spot *spot, const char *origin)
{
	const struct version *seen = &spot->seen, *taken = &spot->outcome->taken;

	if (seen->mode != taken->mode)
		return false;
	if (S_ISREG(seen->mode) && !seen->content && !taken->content && seen->origin)
		return g_strcmp0(seen->origin, origin) == 0;
	return S_ISDIR(seen->mode) || version_identical(seen, taken);
}
