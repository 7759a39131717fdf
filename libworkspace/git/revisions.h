#pragma once

#include "git/objects.h"

/* Commits, and the differences between them. */

struct revision {
	char *id;
	char **parents;
	char *author, *email, *date;
	char *message;
};

/*
 * The first-parent line that leads to tip and that none of known reaches, oldest first. known is
 * lines of ids, which may name lost objects. The array owns its struct revision.
 */
int revisions_list(const struct git_repo *repo, const char *tip, const GString *known,
		   GPtrArray **out, struct ws_error *err);

/* A message's first line, as a new string. */
char *message_subject(const char *message);

/* What becomes of one path. */
struct delta {
	char *path;
	struct tree_entry old, new;
};

/* An empty array that owns its struct delta. */
GPtrArray *deltas_new(void);
struct delta *deltas_add(GPtrArray *deltas, const char *path, struct tree_entry old,
			 struct tree_entry new);

/* Their paths, which the deltas still own. */
GPtrArray *deltas_paths(const GPtrArray *deltas);

/* Their new leaves, as a table from tree_entries_new(). */
GHashTable *deltas_results(const GPtrArray *deltas);

/* From one commit or tree to another. NULL stands for the empty tree. */
int deltas_between(const struct git_repo *repo, const char *from, const char *to, GPtrArray **out,
		   struct ws_error *err);

/*
 * What each commit changes that tips reach and known ones do not, by way of any parent, newest
 * first. Of a merge, that is where it differs from all its parents. Both are lines of ids.
 */
int deltas_in_commits(const struct git_repo *repo, const GString *tips, const GString *known,
		      GPtrArray **out, struct ws_error *err);

/* From a commit, or for NULL the empty tree, to an index file. */
int deltas_staged(const struct git_repo *repo, const char *commit, const char *index, size_t digits,
		  GPtrArray **out, struct ws_error *err);

/* What a real repository's HEAD has. What git cannot read, it does not have. */

/* The leaves of at least these paths, in a table from tree_entries_new(). */
GHashTable *committed_entries(const struct git_repo *repo, const GPtrArray *paths);

/*
 * Of some committed regular files, those whose real content is known to be what is committed,
 * filters and line endings considered. size is their total. The set borrows from paths.
 */
GHashTable *committed_find_clean(const struct git_repo *repo, GHashTable *tree_entries,
				 const GPtrArray *paths, int64_t size);
