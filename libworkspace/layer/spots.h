#pragma once

#include "moves.h"
#include "rebase.h"

/* A settlement as both of its steps see it. */

/* An outcome's name in its real directory, which may itself move. */
struct rebase_item {
	const struct rebase_outcome *outcome;
	char *before;        /* NULL if what was at after moves away */
	char *after;         /* NULL if a directory that moves takes the place */
	struct version seen; /* in the view, at after */
	bool is_settled;     /* the view is to follow the real file */
	uint32_t real_mode;

	struct rebase_item *parent; /* if that is written too */
	guint whole_children;
	bool is_whole; /* settled, with all that the view has below it */
};

struct rebase_state {
	struct layer *layer;
	const GArray *list; /* struct move */
	struct moves *moves;
	GArray *items; /* parents first */
};

struct rebase_state rebase_state_of(struct layer *layer, const struct rebase *rebase);
void rebase_state_clear(struct rebase_state *state);
#define scoped_rebase_state __attribute__((cleanup(rebase_state_clear))) struct rebase_state

/* Whether the view has the very state that was taken, whose bytes were at origin if anywhere. */
bool item_is_taken(const struct rebase_item *item, const char *origin);

static inline const struct move *move_at(const struct rebase_state *state, guint index)
{
	return &g_array_index(state->list, struct move, index);
}

static inline struct rebase_item *item_at(const struct rebase_state *state, guint index)
{
	return &g_array_index(state->items, struct rebase_item, index);
}

static inline bool is_removal(const struct rebase_item *item)
{
	return !item->outcome->taken.mode;
}
