#pragma once

#include <stddef.h>
#include <stdint.h>

/* How far a long apply or undo has got. Each progress may be NULL. */
struct progress {
	/* done is 0 only before a long stretch that cannot be counted, and total at the end. */
	void (*tell)(const char *activity, size_t done, size_t total, void *context); /* or NULL */
	void *context;
};

void progress_tell(const struct progress *progress, const char *activity, size_t done,
		   size_t total);

/* Announces a stretch that cannot be counted, if that many files and bytes make it a long one. */
void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes);

/* Ends such a stretch. */
void progress_pause(const struct progress *progress);
