#pragma once

#include "apply/apply.h"
#include "apply/journal.h"

/*
 * Carries out a journal whose files are staged: all of it or, on failure, nothing. Either way the
 * journal's directory is no longer the caller's to discard.
 */
int transaction_run(struct ws_workspace *ws, struct journal *journal,
		    const struct progress *progress, struct apply_report *report,
		    struct ws_error *err);
