#pragma once

#include "apply/apply.h"

/* What discard, sync and rollback leave in the log, and how long that can be undone. */

#define NS_PER_DAY (NS_PER_SECOND * 24 * 60 * 60)

/*
 * In an edit: makes a checkpoint of the state that it met, and logs it with that number under
 * "checkpoint". Takes over detail. Returns the number.
 */
int64_t record_edit(struct store *store, const char *verb, int64_t generation, json_t *detail);

/* The NULL-terminated paths, which may be any bytes, as an array. */
json_t *record_paths(const char *const *paths);

int64_t event_number(const struct event *event, const char *key);
bool event_flag(const struct event *event, const char *key);

/* Whether a time lies further back than undo reaches. */
bool is_expired(int64_t time);

/* The events that undo has yet to pass, oldest first. The array owns them. */
int undoable_events(struct store *store, GPtrArray **out);
