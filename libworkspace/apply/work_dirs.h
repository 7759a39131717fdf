#pragma once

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

/* The name of a slot in a depot. */
struct slot_name {
	char text[16];
};
struct slot_name slot_name(guint slot);
