#pragma once

#include "base/real.h"
#include "policy/policy.h"

#include <glib.h>

/*
 * The steps by which an apply changes real files, and the work directories that they use.
 *
 * As in overlayfs, new files are prepared in a work directory and renamed into place. Old files are
 * renamed into it. A rename cannot cross mounts, so each mount has one: number 0 is the journal's
 * directory, and the others are hidden among the real files, each recorded by a symlink in number
 * 0.
 */
struct work_dirs;

/* Makes dir number 0, and reads the symlinks in it to find the others. */
struct work_dirs *work_dirs_load(const char *dir);
void work_dirs_free(struct work_dirs *work_dirs);

/* Returns the number of the work directory on the mount of the real dir. Creates nothing. */
int work_dirs_choose(struct work_dirs *work_dirs, const char *dir, const struct policy *policy);

/* Creates the work directories that were chosen. */
int work_dirs_create(struct work_dirs *work_dirs, struct ws_error *err);

const char *work_dir_path(const struct work_dirs *work_dirs, guint number);

/* Returns a descriptor that work_dirs owns, or a negative errno. */
int work_dir_fd(struct work_dirs *work_dirs, guint number);

/* Syncs the work directories, and the paths of a sync batch, which must lie on their mounts. */
int work_dirs_sync(struct work_dirs *work_dirs, GHashTable *batch);

/* Removes all but number 0. */
int work_dirs_remove(const struct work_dirs *work_dirs);

/*
 * A step is a rename between a real path and a slot, a numbered name in a work directory, or a
 * chmod of a directory. The inode numbers at both ends tell whether it was done. The kinds are
 * stored.
 */

enum step_kind {
	STEP_REMOVE,   /* path to slot: a file, or a directory that must be empty */
	STEP_MOVE_OUT, /* path to slot: a directory that moves, with all in it */
	STEP_INSTALL,  /* slot to path: a staged file or empty directory */
	STEP_MOVE_IN,  /* slot to path: a lifted directory */
	STEP_SWAP,     /* exchanges a staged file with the one at path */
	STEP_CHMOD,    /* from old_mode to new_mode */
};

struct step {
	enum step_kind kind;
	const char *path; /* as it is after the earlier steps */
	guint work_dir, slot;

	/* The file that the step expects at path, and the one that it puts there. */
	uint32_t old_mode, new_mode;
	struct fingerprint old, new;

	/* The rest is not stored. It tells plan_stage() what to make for a put or a swap. */
	struct plan_item *item; /* NULL for a directory */
	const char *model;      /* the real file whose owner and xattrs it gets, or NULL */
	gid_t group;            /* of a setgid parent, or -1 */
	struct step *chmod;     /* the later step that sets a directory's mode, or NULL */
};

/* A step's slot, as the *at() calls take it. dir is from work_dir_fd(), and may be an error. */
struct slot {
	int dir;
	char name[16];
};

struct slot step_slot(struct work_dirs *work_dirs, const struct step *step);

/*
 * Carries out a step. Returns -ESTALE if the real file is not the expected one, and -ETXTBSY if a
 * program has it open. A step that fails may be half done, and must be reverted too.
 */
int step_do(const struct step *step, struct work_dirs *work_dirs);

/*
 * Reverts a step if it was done, and may be repeated. Revert later steps first. Returns 1 if
 * someone has changed the path since, so that the old file stays in its slot.
 */
int step_revert(const struct step *step, struct work_dirs *work_dirs);
