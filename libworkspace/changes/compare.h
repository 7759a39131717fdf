#pragma once

#include "changes/changes.h"
#include "changes/hunks.h"

/* What a change does to a file's content. No .gitattributes has a say. */

enum body {
	BODY_SAME, /* also directories and special files, which have no content */
	BODY_TEXT,
	BODY_BINARY,
	BODY_HUGE,   /* past MERGE_SIZE_MAX, and not read */
	BODY_LOST,   /* one side cannot be read, or was only in a real file that has changed */
	BODY_HIDDEN, /* the old side is hidden from the sandbox, and not read */
};

struct comparison {
	enum body body;
	struct hunks *hunks; /* of BODY_TEXT */
};

/* With as_text, nothing is BODY_BINARY. */
struct comparison compare_change(const struct changes *changes, const struct change *change,
				 bool as_text);

void comparison_clear(struct comparison *comparison);
#define scoped_comparison __attribute__((cleanup(comparison_clear))) struct comparison
