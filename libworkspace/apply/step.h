#pragma once

#include "base/real.h"
#include "policy/policy.h"

#include <glib.h>

/*
 * Where new files wait for their place and old ones go. A rename cannot leave its mount, so there
 * is a depot on each: number 0 is the journal's directory, and the others are hidden directories
 * among the real files, each named by a symlink in number 0.
 */
struct work_dirs;

struct work_dirs *work_dirs_load(const char *dir);
void work_dirs_free(struct work_dirs *work_dirs);

/* The number of the depot for the entries of a real directory. Creates nothing. */
int work_dirs_choose(struct work_dirs *work_dirs, const char *dir, const struct policy *policy);

/* Creates those that were chosen. */
int work_dirs_create(struct work_dirs *work_dirs, struct ws_error *err);

const char *work_dir_path(const struct work_dirs *work_dirs, guint number);

/* A descriptor that the depots own, or a negative errno. */
int work_dir_fd(struct work_dirs *work_dirs, guint number);

/* Makes the depots' entries durable, and the paths of a sync batch, which lie on their mounts. */
int work_dirs_sync(struct work_dirs *work_dirs, GHashTable *batch);

/* Removes all but number 0. */
int work_dirs_remove(const struct work_dirs *work_dirs);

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
 * -ESTALE if the real file is not the one expected, -ETXTBSY if a program is using it. Revert a
 * step that failed, too.
 */
int step_do(const struct step *step, struct work_dirs *work_dirs);

/*
 * Takes a step back if it was done; later steps must be reverted first. It may be repeated.
 * Returns 1 if someone has changed the path since, so that the old file stays in its slot.
 */
int step_revert(const struct step *step, struct work_dirs *work_dirs);
