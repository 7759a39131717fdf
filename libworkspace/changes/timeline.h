#pragma once

#include "store/checkpoints.h"
#include "store/log.h"

/* Divides a workspace's generations into periods, and says from the log who wrote in each. */

/*
 * A run, with the prompt that it was acting on and its command. Those two are "checkpoint" events,
 * or NULL. Until a run has had a prompt, the labels that it gives its checkpoints count as prompts.
 */
struct author {
	const struct event *run, *prompt, *command;
};

/* The generations after from, up to and including to. */
struct period {
	int64_t from, to;
	const struct event *edit; /* the verb that wrote them, or NULL */
	GArray *authors;          /* struct author; none for a verb or a mount */
	bool is_uncertain;        /* runs overlapped, and the layer does not say which one wrote */
	bool lacks_checkpoint;    /* one that may have divided it has expired */
};

struct timeline {
	GPtrArray *events;   /* the whole log */
	GArray *checkpoints; /* struct checkpoint, oldest first */
	GArray *periods;     /* struct period, from the empty layer to GENERATION_NOW */
};

int timeline_load(struct timeline **out, struct store *store);
void timeline_free(struct timeline *timeline);
DEFINE_SCOPED(timeline, timeline_free)

struct period *timeline_period(const struct timeline *timeline, guint index);

/* The index of the period that has generation. */
guint timeline_position(const struct timeline *timeline, int64_t generation);

/* The generation of a checkpoint, or 0 if that has expired. */
int64_t timeline_generation(const struct timeline *timeline, int64_t checkpoint);

/* Whether it is a rollback or discard of the whole layer. */
bool edit_is_whole(const struct event *edit);
