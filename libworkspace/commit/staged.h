#pragma once

#include "commit.h"

/*
 * What the user had staged in the files of an apply. It may exist nowhere else once the sandbox's
 * side has won a conflict, and git prunes what no index names, so the journal keeps it as a pack.
 */

/* Copies deltas into the record, and their blobs into a file beside its directory. */
int staged_keep(struct commit_record *record, const GPtrArray *deltas, struct ws_error *err);

/* Gives the repository those blobs again. done_dir is where the journal's directory is now. */
int staged_fetch(const struct commit_record *done, const char *done_dir, struct ws_error *err);
