#pragma once

#include "git/git.h"

/* A real repository's index. Paths are relative to its top. */
struct staging;

int staging_load(struct staging **out, const struct git_repo *repo, struct ws_error *err);
void staging_free(struct staging *index);
DEFINE_SCOPED(staging, staging_free)

/* The id of the object that is staged at path, in hex; NULL if path is untracked. */
const char *staging_id(const struct staging *index, const char *path);

/* Whether path, or anything below it, is tracked. */
bool staging_holds(const struct staging *index, const char *path);

/*
 * Of some tracked regular files, finds those whose real content is what is staged, filters and line
 * endings considered. size is their total. *clean is a set that borrows from paths.
 */
int staging_find_clean(const struct git_repo *repo, const struct staging *index, GPtrArray *paths,
		       int64_t size, GHashTable **clean, struct ws_error *err);

/* The contents of blobs, as GBytes in the order of ids; empty for one that is missing. */
int git_read_blobs(const struct git_repo *repo, GPtrArray *ids, GPtrArray **blobs,
		   struct ws_error *err);

/* The hash by which the repository names objects. Without a repository, git's default. */
GChecksumType git_object_hash(const struct git_repo *repo);
