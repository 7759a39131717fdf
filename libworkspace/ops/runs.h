#pragma once

#include "checkpoint.h"

/* Runs in the log. Their event has "command" and "checkpoint", then "exit", "ended", "changes". */

struct run_record {
	int64_t event; /* 0 until it is in the log */
	int64_t start; /* the generation that the run met */
};

/* Makes the checkpoint at the start of a run, and logs it. */
int run_record_start(struct ws_workspace *ws, const char *command, struct run_record *record,
		     struct ws_error *err);

/* Logs the end of a run, and makes what it wrote durable, apart from build output and caches. */
int run_record_end(struct ws_workspace *ws, const struct run_record *record, int exit_code,
		   struct ws_error *err);

/* Finds the start of the latest run that made a listed change. Returns 1, or 0 if there is none. */
int run_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **command,
		    struct ws_error *err);

/* The number of that checkpoint as far as the log alone tells, or 0. */
int64_t run_latest_counted(struct store *store);
