#pragma once

#include "moves.h"
#include "rebase.h"

/* A settlement as both of its steps see it. */

/* An outcome's name in its real directory, which may itself move. */
struct spot {
	const struct outcome *outcome;
	char *before;        /* NULL if what was at after moves away */
	char *after;         /* NULL if a directory that moves takes the place */
	struct version seen; /* in the view, at after */
	bool is_settled;     /* the view is to follow the real file */
	uint32_t real_mode;

	struct spot *parent; /* if that is written too */
	guint whole_children;
	bool is_whole; /* settled, with all that the view has below it */
};

struct settling {
	struct layer *layer;
	const GArray *list; /* struct move */
	struct moves *moves;
	GArray *spots; /* parents first */
};

struct settling settling_of(struct layer *layer, const struct settlement *settlement);
void settling_clear(struct settling *settling);
#define scoped_settling __attribute__((cleanup(settling_clear))) struct settling

/* Whether the view has the very state that was taken, whose bytes were at origin if anywhere. */
bool spot_is_taken(const struct spot *spot, const char *origin);

static inline const struct move *move_at(const struct settling *settling, guint index)
{
	return &g_array_index(settling->list, struct move, index);
}

static inline struct spot *spot_at(const struct settling *settling, guint index)
{
	return &g_array_index(settling->spots, struct spot, index);
}

static inline bool is_removal(const struct spot *spot)
{
	return !spot->outcome->taken.mode;
}
