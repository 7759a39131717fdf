#pragma once

#include "apply/select.h"
#include "discard.h"

/*
 * Discards changes as they were seen in an earlier generation, and nothing that came later.
 *
 * picks are struct pick of seen; a part is the text that the file keeps. One that has been written
 * since, or that would take other changes with it, is left and added to spared. Hold ws_lock().
 */
int discard_seen(const struct changes *seen, const GArray *picks, GPtrArray *spared,
		 struct ws_discard_result *report, struct ws_error *err);
