#pragma once

#include "session/workspace.h"
#include "store/log.h"

/* What follows an event's type in its line, as a new string that is not yet escaped. */
char *event_words(const struct ws_workspace *ws, const struct event *event);

/* The commits of an apply or undo, each with "repository", "ref" and "id". */
json_t *event_commits(const struct event *event);
