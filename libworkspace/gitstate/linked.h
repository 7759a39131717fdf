#pragma once

#include "gitstate/preserve.h"

/*
 * What becomes of the links to real objects (tree/live/objects.c) when a pin goes. They stay while
 * carried refs may need them. Once the user's gc has removed the real files, the links take space,
 * so one small pack takes their place.
 */
struct linked;

struct linked *linked_new(void);
void linked_free(struct linked *linked);
DEFINE_SCOPED(linked, linked_free)

/* Decides for one repository. gitdir must last until linked_put(). */
void linked_add(struct linked *linked, struct gitdir *gitdir, const struct carry *carry);

bool linked_stays(const struct linked *linked, const char *path);

/* Writes the new packs. */
int linked_put(const struct linked *linked, struct layer *layer);

/* Whether the real objects are past a limit, so that the layer does not keep all of them. */
bool linked_falls_short(const struct gitdir *gitdir);
