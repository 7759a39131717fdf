#pragma once

#include "policy/policy.h"
#include "store/rows.h"
#include "version.h"

/* Resolves paths of the view straight from the store, remembering the way to the latest one. */

/* One directory of the view. */
struct walk_step {
	bool exists;
	int64_t node;  /* 0 if the layer has no row for it */
	char *origin;  /* the real directory whose names show through it, or NULL */
	size_t length; /* of its path */
};

struct path_walk {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	GStringChunk *strings; /* for versions; not owned */
	GString *path;
	GArray *steps; /* from "/" to path */
};

struct path_walk *path_walk_new(struct store *store, const struct policy *policy,
				int64_t generation, GStringChunk *strings);
void path_walk_free(struct path_walk *walk);

/* Makes dir the last step. */
int path_walk_go(struct path_walk *walk, const char *dir);

struct walk_step *path_walk_step(const struct path_walk *walk, guint index);
struct walk_step *path_walk_last(const struct path_walk *walk);

/* The path of a step, as a new string. */
char *path_walk_path(const struct path_walk *walk, guint index);

/* How many steps, "/" included, have a path of at most length bytes. */
guint path_walk_steps_to(const struct path_walk *walk, size_t length);
/* Forgets all but the first count steps, whose directories must be as they were. */
void path_walk_cut(struct path_walk *walk, guint count);

/* What the view has at path. It leaves the trail at the parent. */
int path_walk_view(struct path_walk *walk, const char *path, struct version *out);

/* The real file at path, or nothing if the sandbox may not see it. */
int path_walk_real(const struct path_walk *walk, const char *path, struct version *out);

/* What a node is when it stands at path; nothing if it only stood for a real file that is gone. */
int path_walk_node(const struct path_walk *walk, const char *path, const struct node_row *row,
		   struct version *out);

/*
 * The real directory that a following directory at path shows. That is its origin, unless the
 * real one has made the same move.
 */
const char *origin_in_effect(const char *origin, const char *path);
/*
 * Whether a real file looks as the origin of a file's row would after a mere rename, and is not the
 * one that was in its place before. base is that of the place, and may be empty.
 */
bool is_renamed_origin(const struct node_row *row, const struct base_row *base,
		       const struct file_info *real);
