#pragma once

#include "apply/apply.h"
#include "effect.h"
#include "revert.h"

/* Reverses the latest apply, discard, sync or rollback that is not undone. */

struct undo_report {
	char *what;          /* the verb, or NULL if there was nothing to undo */
	int64_t checkpoint;  /* of the state before it; 0 for an apply */
	GPtrArray *warnings; /* of git state that was dropped first, also if it then fails */
	struct apply_report applied;
	struct effects effects;
	struct revert_report reverted;
};

void undo_report_clear(struct undo_report *report);
#define scoped_undo_report __attribute__((cleanup(undo_report_clear))) struct undo_report

/* report must start zeroed; it names the conflicts of a refusal. progress may be NULL. */
int history_undo(struct ws_workspace *ws, const struct progress *progress,
		 struct undo_report *report, struct ws_error *err);
