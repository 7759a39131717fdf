#pragma once

#include "changes/groups.h"

/* Private to this folder. First the steps of changes_load(), in their order. */

/* A new scope for a query between generations, or else for one about paths. */
struct diff_scope *changes_scope(struct ws_workspace *ws, const struct changes_query *query,
				 const GPtrArray *paths);

/* Sets FLAG_IGNORED on the changes in the project that a repository ignores. */
int flag_ignored(struct changes *changes, struct ws_error *err);

/* Sets FLAG_AUTORUN on the files that a nested repository's config makes git run. */
void flag_git_places(struct changes *changes, const struct git_repo *repo);

/* Sets FLAG_AUTORUN, FLAG_SECRET and FLAG_SCRATCH. */
void flag_by_policy(struct changes *changes);

/* Sets FLAG_AUTORUN on a move's target that is scratch inside an autorun directory. */
void flag_if_moved_into_state(const struct changes *changes, struct change *to);

bool adds_empty_file(const struct version *before, const struct version *after);

/* Whether the change is a file that cowfs or an agent adds as it starts, exactly as it does. */
bool is_installed_at_start(const struct changes *changes, const struct change *change);

/* Whether a change to an autorun path is harmless. Its FLAGS_DISPOSABLE must be set already. */
bool runs_nothing(const struct changes *changes, const struct change *change);

/* Whether the change is a tool's upkeep of git_dir, a repository in a cache outside the project. */
bool is_in_cached_repository(const struct changes *changes, const struct change *change,
			     const char *git_dir);

/* Sets FLAG_SCRATCH on what agents write in every run, where no pattern can tell it from work. */
void flag_agents_state(struct changes *changes);

/* Sets FLAG_AUTORUN and git_dir on the changes to bare repositories. */
void flag_bare_repositories(struct changes *changes);

/*
 * Clears FLAGS_DISPOSABLE on new files that the sandbox has added to an index, and moves the
 * deletions made by its sparse checkouts from list to off_disk.
 */
void correct_by_index(struct changes *changes);

/* Replaces the deletion and the addition of one file with a CHANGE_RENAMED. */
void find_renames(struct changes *changes);

/* These make the groups (groups.h) of their kinds. */
void group_moves(struct changes *changes);
void group_packages(struct changes *changes);
void group_bare_repositories(struct changes *changes);

/* Whether the changes that the specs match are the same as in the whole list. */
bool changes_scope_suffices(const struct changes *changes);

/* Makes a group of the count changes in members, if there are two or more. */
void changes_add_group(struct changes *changes, enum group_kind kind, void *const *members,
		       guint count);

/* The first change at exactly path, or NULL. With want_new, a deletion does not count. */
struct change *changes_find(const struct changes *changes, const char *path, bool want_new);

/* An index of texts that finds the one most like another in constant time, for rename detection. */
struct similar;

/* Larger files are not worth comparing. */
#define SIMILAR_FILE_MAX ((int64_t)1024 * 1024)

struct similar *similar_new(void);
void similar_free(struct similar *similar);
DEFINE_SCOPED(similar, similar_free)

/* Indexes text. owner, which must not be NULL, is what similar_take() returns for it. */
void similar_add(struct similar *similar, GBytes *text, void *owner);

/* Removes the indexed text most like text and returns its owner. NULL if none is 50% alike. */
void *similar_take(struct similar *similar, GBytes *text);
