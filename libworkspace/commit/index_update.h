#pragma once

#include "changes/merge.h"
#include "repository.h"

/* The real index follows the branch, and what the user has staged stays staged. */

struct following {
	const char *from, *to; /* commits or trees; NULL is the empty one */
	GHashTable *renames;   /* from new path to old; may be NULL */
	enum merge_favor favor;

	const GPtrArray *instead; /* struct delta that replace the commits' own; may be NULL */
	GPtrArray *staged;        /* gets those of struct commit_record; may be NULL */
};

/* Writes the next index to path. The real one, as it was then, is kept beside it. */
int follow_prepare(const struct site *site, const struct following *following, const char *path,
		   struct ws_error *err);

/* Whether the real index in git_dir has other entries than when path was prepared. */
bool follow_is_stale(const char *git_dir, const char *path, size_t digits);

/* Copies an index with its mode and its time, by which git knows which entries to distrust. */
int follow_copy_index(const char *from, const char *to);
