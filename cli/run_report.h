#pragma once

#include "ops/stale.h"
#include "session/workspace.h"

/* What `run` tells people, on standard error. */

/* That a run which joins others shows them more than they saw, and unless quiet, the reverse. */
void report_revealed(const struct policy *joined, const struct policy *joining, bool quiet);

/* Why the command could not be run; code is the errno. */
void report_not_run(const struct policy *policy, const char *command, int code);

/* The hidden files and hosts that were asked for after the event since, and what allows each. */
void report_blocked(struct ws_workspace *ws, const struct policy *policy, int64_t since);

/* What the sandbox took away that a failed command may have missed. */
void report_suspects(const struct policy *policy, const GPtrArray *removed_variables);

/* The ignored and scratch trees that gave way to the user's. */
void report_stale(const struct ws_workspace *ws, const struct stale_report *report);

/* The kept files that were cut short after the event since, if not 0, or were never reported. */
void report_cuts(struct ws_workspace *ws, int64_t since);
