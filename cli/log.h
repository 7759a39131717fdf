#pragma once

#include "output.h"

/* The text that follows the event's type in its line, as a new string that is not yet escaped. */
char *describe_event(const struct ws_workspace *ws, const struct event *event);

enum colour colour_of_event(const struct event *event);
