#pragma once

#include "checkpoint.h"
#include "effect.h"

/* Returns the layer to a checkpoint. The "rollback" event has "to", "paths" and "checkpoint". */

struct rollback_report {
	struct checkpoint target; /* all zero if no run has made a change */
	char *command; /* of the run that the target is the start of, if that was looked for */
	int64_t saved; /* the checkpoint of the state before; 0 if that was the same */
	int applies;   /* how many lie between, and stay in the real files */
	struct effects effects;
};

void rollback_report_clear(struct rollback_report *report);
#define scoped_rollback_report                                                                     \
	__attribute__((cleanup(rollback_report_clear))) struct rollback_report

/*
 * A NULL name is the start of the latest run that made a listed change. paths are as typed, and
 * NULL-terminated; without any, it is the whole layer. report must start zeroed.
 */
int history_rollback(struct ws_workspace *ws, const char *name, const char *const *paths,
		     struct rollback_report *report, struct ws_error *err);
