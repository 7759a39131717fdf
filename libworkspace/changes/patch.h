#pragma once

#include "changes/changes.h"
#include "changes/hunks.h"

/* Compares the two sides of a change, and renders it as a git patch. .gitattributes are ignored. */

/* How the contents differ, or why that cannot be shown. */
enum body {
	BODY_SAME, /* also directories and special files, which have no content */
	BODY_TEXT,
	BODY_BINARY,
	BODY_HUGE,   /* past MERGE_SIZE_MAX, and not read */
	BODY_LOST,   /* one side cannot be read, or was only in a real file that has changed */
	BODY_HIDDEN, /* the old side is hidden from the sandbox, and not read */
};

struct file_comparison {
	enum body body;
	struct hunks *hunks; /* of BODY_TEXT */
};

/* Whether the policy hides the old file, as it may have since the sandbox changed it. */
bool change_has_hidden_base(const struct changes *changes, const struct change *change);

/* With as_text, nothing is BODY_BINARY. */
struct file_comparison compare_change(const struct changes *changes, const struct change *change,
				      const struct ws_diff_options *options);

void file_comparison_clear(struct file_comparison *comparison);
#define scoped_file_comparison                                                                     \
	__attribute__((cleanup(file_comparison_clear))) struct file_comparison

/* git takes no larger patch, so a larger file is only named. */
#define PATCH_SIZE_MAX ((int64_t)1024 * 1024 * 1024)

struct patch_style {
	/* People get ~/ paths, flags, and a summary in place of what is binary or huge. */
	struct ws_diff_options options;
	GChecksumType hash; /* of object ids, which people do not get */
};

/*
 * Sends the lines of the change's patch to sink. Returns NULL, or why the content is missing from a
 * patch that is not for people.
 */
const char *patch_render(const struct changes *changes, const struct change *change,
			 const struct patch_style *style, const struct line_sink *sink);
