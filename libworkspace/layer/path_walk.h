#pragma once

#include "policy/policy.h"
#include "store/rows.h"
#include "version.h"

/* Resolves paths of the view straight from the store, remembering the way to the latest one. */

/* One directory of the view. */
struct step {
	bool exists;
	int64_t node;  /* 0 if the layer has no row for it */
	char *origin;  /* the real directory whose names show through it, or NULL */
	size_t length; /* of its path */
};

struct trail {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	GStringChunk *strings; /* for versions; not owned */
	GString *path;
	GArray *steps; /* from "/" to path */
};

struct trail *trail_new(struct store *store, const struct policy *policy, int64_t generation,
			GStringChunk *strings);
void trail_free(struct trail *trail);

/* Makes dir the last step. */
int trail_go(struct trail *trail, const char *dir);

struct step *trail_step(const struct trail *trail, guint index);
struct step *trail_last(const struct trail *trail);

/* The path of a step, as a new string. */
char *trail_path(const struct trail *trail, guint index);

/* How many steps, "/" included, have a path of at most length bytes. */
guint trail_steps_to(const struct trail *trail, size_t length);
/* Forgets all but the first count steps, whose directories must be as they were. */
void trail_cut(struct trail *trail, guint count);

/* What the view has at path. It leaves the trail at the parent. */
int trail_view(struct trail *trail, const char *path, struct version *out);

/* The real file at path, or nothing if the sandbox may not see it. */
int trail_real(const struct trail *trail, const char *path, struct version *out);

/* What a node is when it stands at path; nothing if it only stood for a real file that is gone. */
int trail_node(const struct trail *trail, const char *path, const struct node_row *row,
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
