#pragma once

#include "apply/plan.h"
#include "layer/moves.h"

/*
 * A plan's steps come in four runs, which is why rename chains, cycles and swaps of files with
 * directories need no care of their own:
 *
 *   1. read-only directories are unlocked
 *   2. deepest first, what goes or moves is taken away     schedule_clear(), by old paths
 *   3. top first, what comes is put in place               schedule_fill(), by new paths
 *   4. deepest first, directories get their modes
 */
struct schedule {
	struct plan *plan;
	struct moves *moves;
	struct ws_error *err;

	GHashTable *wanted;  /* new path to the item that is written there */
	GHashTable *gone;    /* old path to the step that takes it away */
	GHashTable *folders; /* old path to struct folder */

	GPtrArray *unlocks, *renames, *modes; /* the steps of runs 1, 2 and 3, and 4 */
	guint slots;
};

/* A directory that steps work in. */
struct folder {
	const char *path; /* the old one; NULL for a directory that is made */
	uint64_t ino;
	uint32_t mode;
	gid_t group;
	guint work_dir;
	bool unlocked;
	uint32_t final_mode;
};

/* The real directory at an old path. */
int schedule_folder(struct schedule *schedule, const char *path, struct folder **out);

/* Sees to it that its owner may rename in the directory, and move it. */
void schedule_unlock(struct schedule *schedule, struct folder *folder);

/* Appends a step to a run. */
struct step *schedule_step(struct schedule *schedule, GPtrArray *run, enum step_kind kind,
			   const char *path);

struct effect *schedule_effect(struct schedule *schedule, const char *path);

/* Notes that step displaces real, which is at the old path, and keeps it for undo. */
void schedule_displace(struct schedule *schedule, struct step *step, const char *path,
		       const struct version *real, bool hidden);

/* Whether the item's file could hold or join a secret. */
bool item_is_secret(const struct item *item);

int schedule_clear(struct schedule *schedule);
int schedule_fill(struct schedule *schedule);
