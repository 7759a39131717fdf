#pragma once

#include "base/event.h"
#include "store/store.h"

/* What happened in a workspace. Writing here needs no pause. */

/* Takes over detail, which may be NULL. Returns the event's id. */
int64_t log_add(struct store *store, const char *type, int64_t generation, json_t *detail);

/* Adds the keys of detail, which it takes over, to an event. */
int log_extend(struct store *store, int64_t id, json_t *detail);

int log_mark_undone(struct store *store, int64_t id);

/* Events of one type, or of all for NULL, oldest first. The array owns them. */
int log_read(struct store *store, const char *type, GPtrArray **events);

/* The same, for those that came after the event id. */
int log_read_after(struct store *store, const char *type, int64_t id, GPtrArray **events);

/* The time of the latest event of a type, or 0. */
int64_t log_latest_time(struct store *store, const char *type);

struct event *event_copy(const struct event *event);
void event_free(void *pointer);
