#pragma once

#include "git/git.h"

/* What a real repository tracks. Paths are relative to its top. */
struct git_index;

int git_index_load(struct git_index **out, const struct git_repo *repo, struct ws_error *err);
void git_index_release(struct git_index *index);

/* The id of the object that is staged at path, in hex; NULL if path is untracked. */
const char *git_index_id(const struct git_index *index, const char *path);

/* Whether path, or anything below it, is tracked. */
bool git_index_holds(const struct git_index *index, const char *path);

/*
 * Of some tracked regular files, finds those whose real content is what is staged, filters and line
 * endings considered. size is their total. *clean is a set that borrows from paths.
 */
int git_index_find_clean(const struct git_repo *repo, const struct git_index *index,
			 GPtrArray *paths, int64_t size, GHashTable **clean, struct ws_error *err);

/* The contents of blobs, as GBytes in the order of ids; empty for one that is missing. */
int git_read_blobs(const struct git_repo *repo, GPtrArray *ids, GPtrArray **blobs,
		   struct ws_error *err);

/* The hash by which the repository names objects. Without a repository, git's default. */
GChecksumType git_object_hash(const struct git_repo *repo);
