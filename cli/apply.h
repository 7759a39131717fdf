#pragma once

#include "verb.h"

#include "apply/apply.h"

/* The parts of apply that review shares. */

/* Reads those of apply's options that were given. Returns 0, or EXIT_USAGE after saying why. */
int read_commit_options(struct commit_options *options, const struct args *args);

/* Drops from picks made by hand each half of a move whose other half is missing, and says so. */
void leave_partial(const struct changes *changes, GArray *picks);

/*
 * Applies and reports; if may_ask, it asks before it destroys anything. Returns the exit code;
 * *is_done tells a failure from markers.
 */
int apply_picks(const struct changes *changes, const GArray *picks,
		const struct apply_options *options, bool may_ask, bool *is_done);
