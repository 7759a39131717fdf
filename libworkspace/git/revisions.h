#pragma once

#include "git/objects.h"

/* Lists commits, compares trees, and reads what HEAD has. */

/* A commit, as "git rev-list" describes it. */
struct revision {
	char *id;
	char **parents;
	char *author, *email, *date;
	char *message;
};

/*
 * Lists the first-parent history of tip that is not reachable from known, oldest first. known has
 * one id on each line, and may name missing objects. The array owns its struct revision.
 */
int revisions_list(const struct git_repo *repo, const char *tip, const GString *known,
		   GPtrArray **out, struct ws_error *err);

/* A message's first line, as a new string. */
char *message_subject(const char *message);

/* One line of a raw diff: a path's entry before and after. */
struct delta {
	char *path;
	struct tree_entry old, new;
};

/* An empty array that owns its struct delta. */
GPtrArray *deltas_new(void);
struct delta *deltas_add(GPtrArray *deltas, const char *path, struct tree_entry old,
			 struct tree_entry new);

/* A new array of the deltas' paths, which it borrows. */
GPtrArray *deltas_paths(const GPtrArray *deltas);

/* A new table from each delta's path to its new entry. */
GHashTable *deltas_results(const GPtrArray *deltas);

/* Diffs one commit or tree against another. NULL means the empty tree. */
int deltas_between(const struct git_repo *repo, const char *from, const char *to, GPtrArray **out,
		   struct ws_error *err);

/*
 * Diffs each commit that is reachable from tips but not from known, newest first. A merge gives the
 * paths where it differs from all its parents. tips and known have one id on each line.
 */
int deltas_in_commits(const struct git_repo *repo, const GString *tips, const GString *known,
		      GPtrArray **out, struct ws_error *err);

/* Diffs a commit, or for NULL the empty tree, against an index file. */
int deltas_staged(const struct git_repo *repo, const char *commit, const char *index, size_t digits,
		  GPtrArray **out, struct ws_error *err);

/* A new table of HEAD's entries at paths, and possibly more. It is empty if git fails. */
GHashTable *committed_entries(const struct git_repo *repo, const GPtrArray *paths);

/*
 * Returns the set of paths whose real files are known to match HEAD, after filters and line-ending
 * conversion. paths are regular files in tree_entries, and size is their total size. The set
 * borrows its strings from paths.
 */
GHashTable *committed_find_clean(const struct git_repo *repo, GHashTable *tree_entries,
				 const GPtrArray *paths, int64_t size);
