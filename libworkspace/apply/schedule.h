#pragma once

#include "layer/moves.h"
#include "plan.h"

/*
 * A plan's steps come in four runs, which is why rename chains, cycles and swaps of files with
 * directories need no care of their own:
 *
 *   1. read-only directories are unlocked
 *   2. deepest first, what goes or moves is taken away     layout_clear(), by old paths
 *   3. top first, what comes is put in place               layout_fill(), by new paths
 *   4. deepest first, directories get their modes
 */
struct layout {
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
	guint depot;
	bool unlocked;
	uint32_t final_mode;
};

/* The real directory at an old path. */
int layout_folder(struct layout *layout, const char *path, struct folder **out);

/* Sees to it that its owner may rename in the directory, and move it. */
void layout_unlock(struct layout *layout, struct folder *folder);

/* Appends a step to a run. */
struct step *layout_step(struct layout *layout, GPtrArray *run, enum step_kind kind,
			 const char *path);

struct effect *layout_effect(struct layout *layout, const char *path);

/* Notes that step displaces real, which is at the old path, and keeps it for undo. */
void layout_displace(struct layout *layout, struct step *step, const char *path,
		     const struct version *real, bool hidden);

/* Whether the item's file could hold or join a secret. */
bool item_is_secret(const struct item *item);

int layout_clear(struct layout *layout);
int layout_fill(struct layout *layout);
