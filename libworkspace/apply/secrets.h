#pragma once

#include "apply/journal.h"

/*
 * Rules go by paths, so a hidden file would show once a directory above it is moved, or the symlink
 * through which its rule found it is gone. See policy/carried.h.
 */

/*
 * Before the journal's steps, and outside a pause: has such files stay hidden, also from what is
 * running. Adds a line to notes for them.
 */
int secrets_keep_hidden(struct ws_workspace *ws, const struct journal *journal, GPtrArray *notes,
			struct ws_error *err);

/* Once the steps are all done or all taken back: forgets the places that they have left empty. */
void secrets_tidy(const struct ws_workspace *ws, const struct journal *journal);
