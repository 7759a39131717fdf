#pragma once

#include "apply/plan.h"
#include "layer/moves.h"

/*
 * Orders a plan's steps in four phases. All that moves goes through a slot, so rename chains,
 * cycles and swaps of files with directories need no special cases.
 *
 *   1. make read-only directories writable
 *   2. deepest first, take away what goes or moves     schedule_clear(), by old paths
 *   3. parents first, put in place what comes          schedule_fill(), by new paths
 *   4. deepest first, give directories their modes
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
	const char *path; /* its old path; NULL if a step creates it */
	uint64_t ino;
	uint32_t mode;
	gid_t group;         /* that new files inherit by setgid, or -1 */
	guint work_dir;      /* the work directory on its mount */
	bool is_writable;    /* phase 1 has nothing more to do for it */
	uint32_t final_mode; /* for phase 4, or 0 */
};

/* Looks up the real directory at an old path, and caches it. */
int schedule_find_dir(struct schedule *schedule, const char *path, struct schedule_dir **out);

/* If the directory's owner lacks rwx, schedules chmods that grant it and take it back. */
void schedule_make_writable(struct schedule *schedule, struct schedule_dir *dir);

/* Appends a step with a new slot to the list of a phase. */
struct step *schedule_step(struct schedule *schedule, GPtrArray *phase, enum step_kind kind,
			   const char *path);

/* Returns the journal's effect for path, which it creates if needed. */
struct file_effect *schedule_effect(struct schedule *schedule, const char *path);

/* Records that step takes real from the old path into its slot, where an undo will find it. */
void schedule_displace(struct schedule *schedule, struct step *step, const char *path,
		       const struct version *real, bool hidden);

/* Returns the real file that the item was reconciled with at the old path, or NULL. */
const struct version *item_real_at(const struct plan_item *item, const char *path);

/* Returns a new array of the table's keys, in path order. */
GPtrArray *schedule_sorted_paths(GHashTable *table);

int schedule_clear(struct schedule *schedule);
int schedule_fill(struct schedule *schedule);
