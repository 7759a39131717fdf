#pragma once

#include "apply/plan.h"
#include "layer/moves.h"

/*
 * A plan's steps come in four runs, which is why rename chains, cycles and swaps of files with
 * directories need no care of their own:
 *
 *   1. read-only directories are is_writable
 *   2. deepest first, what goes or moves is taken away     schedule_clear(), by old paths
 *   3. top first, what comes is put in place               schedule_fill(), by new paths
 *   4. deepest first, directories get their modes
 */
struct schedule {
	struct plan *plan;
	struct moves *moves;
	struct ws_error *err;

	GHashTable *wanted;  /* maps a new path to the item that is written there */
	GHashTable *gone;    /* maps an old path to the step that takes it away */
	GHashTable *dirs;    /* maps an old path to its struct schedule_dir, which it owns */
	GHashTable *present; /* maps a new path to its struct schedule_dir */
	GPtrArray *made;     /* owns the struct schedule_dir that the steps create */

	GPtrArray *openings, *renames, *modes; /* the steps of phase 1, of 2 and 3, and of 4 */
	guint slots;                           /* how many slot numbers are in use */
};

/* A directory that steps work in. */
struct schedule_dir {
	const char *path; /* the old one; NULL for a directory that is made */
	uint64_t ino;
	uint32_t mode;
	gid_t group;
	guint work_dir;
	bool is_writable;
	uint32_t final_mode;
};

/* The real directory at an old path. */
int schedule_find_dir(struct schedule *schedule, const char *path, struct schedule_dir **out);

/* Sees to it that its owner may rename in the directory, and move it. */
void schedule_make_writable(struct schedule *schedule, struct schedule_dir *dir);

/* Appends a step to a run. */
struct step *schedule_step(struct schedule *schedule, GPtrArray *run, enum step_kind kind,
			   const char *path);

struct file_effect *schedule_effect(struct schedule *schedule, const char *path);

/* Notes that step displaces real, which is at the old path, and keeps it for undo. */
void schedule_displace(struct schedule *schedule, struct step *step, const char *path,
		       const struct version *real, bool hidden);

/* Returns the real file that the item was reconciled with at the old path, or NULL. */
const struct version *item_real_at(const struct plan_item *item, const char *path);

/* Returns a new array of the table's keys, in path order. */
GPtrArray *schedule_sorted_paths(GHashTable *table);

int schedule_clear(struct schedule *schedule);
int schedule_fill(struct schedule *schedule);
