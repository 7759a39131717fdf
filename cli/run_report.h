#pragma once

#include "workspace.h"

/* What `run` tells people, on standard error. */

/* Says why the command could not be started. */
void report_not_run(const struct ws_run_result *result, const char *command);

/* Names the hosts and hidden files that the command was denied, and how to allow each. */
void report_blocked(const struct ws_workspace *ws, const struct ws_run_result *result);

/* Names what the sandbox withheld that a failed command may have needed. */
void report_suspects(const struct ws_run_result *result);

/* The stale callback of struct ws_run_options. */
void report_stale(const struct ws_workspace *ws, const GPtrArray *roots, int64_t checkpoint);

/* Names the kept files that were truncated after the event since, or were never reported. */
void report_cuts(struct ws_workspace *ws, int64_t since);
