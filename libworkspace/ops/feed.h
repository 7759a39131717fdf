#pragma once

#include "session/workspace.h"

/* What a watch shows: new events of the log, and the changes that are worth a look. */
struct feed;

/* Starts from the present. The arguments must outlive the result. */
int feed_open(struct feed **out, struct ws_workspace *ws,
	      const struct ws_watch_callbacks *callbacks, struct ws_error *err);

/* Passes what is new to the callbacks. Costs one query if nothing is. */
void feed_update(struct feed *feed);

void feed_free(struct feed *feed);
DEFINE_SCOPED(feed, feed_free)
