#pragma once

#include <workspace.h>

/* Reports how far a long apply or undo has got. Each progress may be NULL. */

void progress_tell(const struct progress *progress, const char *activity, size_t done,
		   size_t total);

/* Announces a stretch that cannot be counted, if that many files and bytes make it a long one. */
void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes);

/* Ends such a stretch. */
void progress_pause(const struct progress *progress);
