#pragma once

#include "policy/policy.h"

#include <glib.h>

/*
 * Where new files wait for their place and old ones go. A rename cannot leave its mount, so there
 * is a depot on each: number 0 is the journal's directory, and the others are hidden directories
 * among the real files, each named by a symlink in number 0.
 */
struct depots;

struct depots *depots_load(const char *dir);
void depots_free(struct depots *depots);

/* The number of the depot for the entries of a real directory. Creates nothing. */
int depots_choose(struct depots *depots, const char *dir, const struct policy *policy);

/* Creates those that were chosen. */
int depots_create(struct depots *depots, struct ws_error *err);

const char *depot_path(const struct depots *depots, guint number);

/* A descriptor that the depots own, or a negative errno. */
int depot_fd(struct depots *depots, guint number);

/* Makes the depots' entries durable, and the paths of a sync batch, which lie on their mounts. */
int depots_sync(struct depots *depots, GHashTable *batch);

/* Removes all but number 0. */
int depots_remove(const struct depots *depots);

/* The name of a slot in a depot. */
struct slot_name {
	char text[16];
};
struct slot_name slot_name(guint slot);
