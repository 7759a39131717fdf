#pragma once

#include "base/real.h"
#include "work_dirs.h"

/*
 * One change to the real files: a rename between a path and a slot in a depot, or a directory's
 * change of mode. The inode numbers at the two places tell whether it was done.
 */

enum step_kind {
	STEP_TAKE,  /* path to slot: a file, or a directory that must be empty */
	STEP_LIFT,  /* path to slot: a directory that moves, with all in it */
	STEP_PUT,   /* slot to path: a staged file or empty directory */
	STEP_DROP,  /* slot to path: a lifted directory */
	STEP_SWAP,  /* a staged file for the one at path */
	STEP_CHMOD, /* from old_mode to new_mode */
};

struct step {
	enum step_kind kind;
	const char *path; /* as it is called when the step's turn comes */
	guint work_dir, slot;

	/* What is expected at path, and what comes there. */
	uint32_t old_mode, new_mode;
	struct fingerprint old, new;
};

/*
 * -ESTALE if the real file is not the one expected, -ETXTBSY if a program is using it. Revert a
 * step that failed, too.
 */
int step_do(const struct step *step, struct work_dirs *work_dirs);

/*
 * Takes a step back if it was done; later steps must be reverted first. It may be repeated.
 * Returns 1 if someone has changed the path since, so that the old file stays in its slot.
 */
int step_revert(const struct step *step, struct work_dirs *work_dirs);
