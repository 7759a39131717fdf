#pragma once

#include "gitstate/gitdir.h"

/* Versions of files as a repository would store them: after its filters and line-ending rules. */

struct blob {
	const char *path; /* relative to the repository's top */
	const struct version *version;
	struct tree_entry like; /* what is committed there: git leaves committed CRLFs alone */

	struct tree_entry tree_entry; /* the result; nothing for an absent version or a path that
					 git refuses */
};

struct blob_maker {
	const struct git_repo *repo;
	struct store *store;
	GHashTable *config;  /* from gitconfig_load() */
	size_t digits;       /* of an object id */
	const char *scratch; /* a directory */
	bool ids_only;       /* stores nothing in the repository */
};

/*
 * Fills in each struct blob. A .gitattributes among them counts in place of the real one, but the
 * filters that it picks are always the real programs.
 */
int blobs_make(const struct blob_maker *maker, GArray *blobs, struct ws_error *err);

int blobs_hash(struct gitdir *gitdir, GArray *blobs, struct ws_error *err);

/* Whether a leaf holds just the bytes of a version. Past MERGE_SIZE_MAX, it is taken not to. */
bool blob_is_verbatim(struct store *store, const struct version *version,
		      const struct tree_entry *tree_entry);

/* The mode that git gives a regular file or a symlink. */
uint32_t blob_mode(const struct version *version);
