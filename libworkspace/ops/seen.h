#pragma once

#include "apply/select.h"
#include "history.h"

/*
 * Discards changes that the user reviewed in an earlier generation, and nothing written later.
 * picks are struct pick of seen; a pick's part is the text that the file keeps. A change that was
 * written to since, or that would take others with it, stays and is added to spared.
 */
int discard_seen(const struct changes *seen, const GArray *picks, GPtrArray *spared,
		 struct ws_discard_result *report, struct ws_error *err);
