#pragma once

#include "view.h"

/* The keys that decide. */

/* Marks the hunk, file or directory at the cursor. Returns whether all of it took the mark. */
bool mark_here(struct view *view, enum mark mark);
enum mark mark_at_cursor(const struct view *view);

/* MARK_NONE clears all. The others go to what is undecided; MARK_APPLY only in the project. */
void mark_rest(struct view *view, enum mark mark);

void split_hunk(struct view *view);
