#pragma once

#include "policy/policy.h"
#include "store/rows.h"
#include "version.h"

/*
 * Resolves paths of the view directly from the store. It caches the directories of the last path,
 * so lookups in path order are cheap.
 */

/* One directory on the walk's current path. */
struct walk_step {
	bool exists;
	int64_t node;  /* 0 if the layer has no row for it */
	char *origin;  /* the real directory that it is merged with, or NULL */
	size_t length; /* of its path */
};

struct path_walk {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	GStringChunk *strings; /* holds the strings of returned versions; not owned */
	GString *path;
	GArray *steps; /* struct walk_step, from "/" to path */
};

struct path_walk *path_walk_new(struct store *store, const struct policy *policy,
				int64_t generation, GStringChunk *strings);
void path_walk_free(struct path_walk *walk);

/* Walks to dir, which becomes the last step even if the view lacks it. */
int path_walk_to(struct path_walk *walk, const char *dir);

struct walk_step *path_walk_step(const struct path_walk *walk, guint index);
struct walk_step *path_walk_last(const struct path_walk *walk);

/* Returns the path of a step, as a new string. */
char *path_walk_path(const struct path_walk *walk, guint index);

/* Counts the steps, "/" included, whose path has at most length bytes. */
guint path_walk_steps_to(const struct path_walk *walk, size_t length);
/* Drops all but the first count steps. Their directories must not have changed. */
void path_walk_truncate(struct path_walk *walk, guint count);

/* Looks up path in the view; mode 0 if nothing is there. Leaves the walk at the parent. */
int path_walk_view(struct path_walk *walk, const char *path, struct version *out);

/* Looks up the real file at path; mode 0 if there is none or the policy hides it. */
int path_walk_real(const struct path_walk *walk, const char *path, struct version *out);

/* Whether a confined policy leaves out row at path; see policy_conceals(). */
bool path_walk_conceals(const struct path_walk *walk, const char *path, const struct node_row *row);

/*
 * Fills out with what the view shows for row at path. That is mode 0 for a metacopy at its origin's
 * own path if the real file is gone.
 */
int path_walk_node(const struct path_walk *walk, const char *path, const struct node_row *row,
		   struct version *out);

/*
 * Returns the real directory that a merged directory at path shows. That is origin, or path if the
 * user has made the same rename among the real files.
 */
const char *origin_in_effect(const char *origin, const char *path);
/*
 * Whether real looks like row's origin after a rename: it has the same size and mtime, and is not
 * the file that base records for its path. base may be empty.
 */
bool is_renamed_origin(const struct node_row *row, const struct base_row *base,
		       const struct file_info *real);
