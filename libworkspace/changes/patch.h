#pragma once

#include "changes/compare.h"

/* A change as a git patch. */

/* git takes no larger patch, so a larger file is only named. */
#define PATCH_SIZE_MAX ((int64_t)1024 * 1024 * 1024)

struct patch_style {
	/* Not for git apply: ~/ paths, flags, and a summary in place of what is binary or huge. */
	bool for_people;
	bool as_text;       /* as for compare_change() */
	GChecksumType hash; /* of object ids, which people do not get */
};

/* Returns NULL, or why the content is missing from a patch that is not for people. */
const char *patch_render(const struct changes *changes, const struct change *change,
			 const struct patch_style *style, const struct line_sink *sink);
