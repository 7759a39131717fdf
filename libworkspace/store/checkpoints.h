#pragma once

#include "store/store.h"

/* A checkpoint numbers a frozen generation and keeps it. Writing one needs no pause. */

/* Who made a checkpoint. The values are stored. */
enum checkpoint_kind {
	CHECKPOINT_USER = 0,
	CHECKPOINT_RUN = 1,     /* the start of a run */
	CHECKPOINT_EDIT = 2,    /* the state before a discard, sync or rollback */
	CHECKPOINT_INSIDE = 3,  /* a program in the sandbox; in format 1, also for a prompt */
	CHECKPOINT_REVIEW = 4,  /* what a review showed */
	CHECKPOINT_PROMPT = 5,  /* an agent's hook, before it acts on a prompt */
	CHECKPOINT_COMMAND = 6, /* a report, after a command */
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

/* Also removes its "checkpoint" event from the log. */
int checkpoint_remove(struct store *store, int64_t id);

/* Skips the count newest checkpoints of a kind, and returns the next one's number, or 0. */
int64_t checkpoint_beyond(struct store *store, enum checkpoint_kind kind, int count);

/* Records which "checkpoint" event belongs to it. */
int checkpoint_set_event(struct store *store, int64_t id, int64_t event);
