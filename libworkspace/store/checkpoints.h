#pragma once

#include "store/store.h"

/* Generations that have a number, and are kept. Writing here needs no pause. */

/* Who made a checkpoint. The values are stored. */
enum checkpoint_kind {
	CHECKPOINT_USER = 0,
	CHECKPOINT_RUN = 1,    /* the start of a run */
	CHECKPOINT_EDIT = 2,   /* what a discard, sync or rollback met */
	CHECKPOINT_INSIDE = 3, /* a program in the sandbox */
	CHECKPOINT_REVIEW = 4, /* what a review showed */
};

struct checkpoint {
	int64_t id, generation, time;
	enum checkpoint_kind kind;
	char *label; /* or NULL */
};

void checkpoint_clear(struct checkpoint *checkpoint);
#define scoped_checkpoint __attribute__((cleanup(checkpoint_clear))) struct checkpoint

/* Returns the number. -ESTALE if the generation's rows may have been dropped already. */
int64_t checkpoint_insert(struct store *store, int64_t generation, enum checkpoint_kind kind,
			  const char *label);

/* These return 1, or 0 if there is none. */
int checkpoint_get(struct store *store, int64_t id, struct checkpoint *out);

/* The newest with that label. The sandbox cannot take over the user's label, or a review's. */
int checkpoint_get_labelled(struct store *store, const char *label, struct checkpoint *out);

/* All struct checkpoint, oldest first. */
int checkpoints_read(struct store *store, GArray **out);

/* Also removes the "checkpoint" event that tells of it. */
int checkpoint_remove(struct store *store, int64_t id);

/* The number of the newest one of a kind that has count newer ones of that kind, or 0. */
int64_t checkpoint_beyond(struct store *store, enum checkpoint_kind kind, int count);

/* Ties the "checkpoint" event to it. */
int checkpoint_set_event(struct store *store, int64_t id, int64_t event);
