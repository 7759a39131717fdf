#pragma once

#include "gitstate/gitdir.h"
#include "layer/layer.h"

/*
 * The refs and reflog entries that the sandbox made outlast its pin: they are written as loose
 * files over the real ones. The user's version wins where both have moved a ref.
 */
struct carry {
	GPtrArray *files;   /* private */
	GPtrArray *dropped; /* a sentence for each thing that cannot be carried */
	bool is_stale;      /* the user has changed a ref or reflog that the sandbox changed too */
	bool needs_objects; /* not all of a new repository's have arrived */
};

struct carry *carry_new(void);
void carry_free(struct carry *carry);
DEFINE_SCOPED(carry, carry_free)

/*
 * Adds what the sandbox made in one repository, given as the struct gitdir of its work trees.
 * marks are those of own_load_marks().
 */
int carry_add_pinned(struct carry *carry, const GPtrArray *work_trees, GHashTable *marks,
		     struct ws_error *err);

/* The same for a repository that was made inside, and has arrived as real. */
int carry_add_arrived(struct carry *carry, struct gitdir *gitdir, const struct git_repo *real,
		      struct ws_error *err);

/* Adds HEAD's branch and the refs that the sandbox moved, whatever the user has done to them. */
int carry_add_forced(struct carry *carry, struct gitdir *gitdir, struct ws_error *err);

/* The ids in the sandbox's own refs and reflog entries, one a line. */
GString *carry_tips(const struct carry *carry, size_t digits);

/* Writes the files, except where the layer has one. */
int carry_put(const struct carry *carry, struct layer *layer);

/*
 * What becomes of the links to real objects (tree/live/objects.c) when a pin goes. They stay while
 * carried refs may need them. Once the user's gc has removed the real files, the links take space,
 * so one small pack takes their place.
 */
struct linked {
	GHashTable *staying; /* the set of the links' paths that stay; the layer diff owns them */
	GHashTable *packs;   /* new packs: from the path in the view to the temporary file */
};

/* Decides for one repository. gitdir must last until linked_put(). */
void linked_add(struct linked *linked, struct gitdir *gitdir, const struct carry *carry);

/* Writes the new packs. */
int linked_put(const struct linked *linked, struct layer *layer);

/* Whether the real objects are past a limit, so that the layer does not keep all of them. */
bool linked_falls_short(const struct gitdir *gitdir);
