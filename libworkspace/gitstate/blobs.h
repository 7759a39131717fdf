#pragma once

#include "gitstate/gitdir.h"

/* Turns versions of files into git blobs, by the repository's filters and line-ending rules. */

struct blob {
	const char *path; /* relative to the repository's top */
	const struct version *version;
	struct tree_entry committed; /* at path; autocrlf spares a file committed with CRLF */

	struct tree_entry tree_entry; /* the result; mode 0 if absent, or refused by git */
};

/* Appends a struct blob to an array of them. It borrows path and version. */
void blobs_add(GArray *blobs, const char *path, const struct version *version,
	       struct tree_entry committed);

struct blob_maker {
	const struct git_repo *repo;
	struct store *store;
	GHashTable *config;  /* from gitconfig_load() */
	size_t digits;       /* of an object id */
	const char *scratch; /* a directory for temporary files */
	bool ids_only;       /* compute the ids, but write no objects */
};

/*
 * Fills in the tree_entry of each struct blob. A .gitattributes among the blobs replaces the real
 * one, but the filters that it selects are always the real programs.
 */
int blobs_make(const struct blob_maker *maker, GArray *blobs, struct ws_error *err);

/* blobs_make() with ids_only, for the real repository of gitdir. */
int blobs_hash(struct gitdir *gitdir, GArray *blobs, struct ws_error *err);

/* Whether tree_entry's blob has exactly the version's bytes. False past MERGE_SIZE_MAX. */
bool blob_is_verbatim(struct store *store, const struct version *version,
		      const struct tree_entry *tree_entry);

/* The mode that git gives a regular file or a symlink. */
uint32_t blob_mode(const struct version *version);
