#pragma once

#include "changes/changes.h"
#include "layer/layer.h"

/*
 * The git half of a sync. It moves the sandbox's commits onto the user's HEAD, and renews the pin
 * as if it had been made now. Git works in the shadow, and what it writes goes into the layer.
 */

struct rebase_report {
	GArray *trees; /* struct rebased */
	guint moved;   /* commits, in all of them */
	bool edited;

	/* Sets of the paths that the user's new commits change. */
	GHashTable *waiting; /* git in the sandbox has yet to merge them */
	GHashTable *merged;  /* it has done so, and the real file is as committed */
};

/* Call it in an edit. mountpoint is NULL if nothing is mounted. report must start zeroed. */
int rebase_all(const struct changes *changes, struct layer *layer, const char *mountpoint,
	       struct rebase_report *report, struct ws_error *err);
void rebase_report_clear(struct rebase_report *report);
