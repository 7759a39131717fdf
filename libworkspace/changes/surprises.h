#pragma once

#include "changes/changes.h"

/* Picks out the changes of a command that the agent which ran it would not expect. */

/* The worst first. A change has only the first that fits. */
enum surprise {
	SURPRISE_LOST, /* content is gone of which git has no copy */
	SURPRISE_EMPTIED,
	SURPRISE_TRACKED, /* one of many deleted files that git has */
	SURPRISE_AUTORUN,
	SURPRISE_SECRET,
	SURPRISE_OUTSIDE, /* of the project */
	SURPRISES
};

struct surprises {
	GPtrArray *changes[SURPRISES]; /* struct change, borrowed, in path order */
};

/*
 * changes are those between two generations. expected is the set of the paths, with all below them,
 * that are known to have changed. command is the command line, or "".
 */
struct surprises *surprises_find(const struct changes *changes, GHashTable *expected,
				 const char *command);
void surprises_free(struct surprises *surprises);
DEFINE_SCOPED(surprises, surprises_free)
