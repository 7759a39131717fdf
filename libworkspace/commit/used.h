#pragma once

#include "apply/journal.h"

/*
 * Before the undo of an apply that ended at time: finds the repositories that arrived with it and
 * in which the user has done anything since. Marks their records, and takes the files that arrived
 * in them out of done, so that the undo leaves both. undone is the time of the latest undo, or 0.
 */
int used_leave_out(struct journal *done, int64_t time, int64_t undone, struct ws_error *err);
