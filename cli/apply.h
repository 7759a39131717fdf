#pragma once

#include "verb.h"

#include "apply/apply.h"

/* The parts of apply that review shares. */

/* Reads those of apply's options that were given. Returns 0, or EXIT_USAGE after saying why. */
int read_commit_options(struct commit_options *options, const struct args *args);

/* ws_lock(), which says so if it has to wait. */
int lock_workspace(struct ws_workspace *ws, struct ws_error *err);

/* Applies and reports. Returns the exit code; *is_done tells a failure from markers. */
int apply_picks(const struct changes *changes, const GArray *picks,
		const struct apply_options *options, bool *is_done);
