#pragma once

#include "git/git.h"
#include "layer/diff.h"
#include "session/workspace.h"

/* The net differences between base and view, with their flags: what people review and apply. */

/*
 * More about struct change, which workspace.h defines. Both sides are directories or absent, or
 * neither is a directory. A rename never crosses the project's edge, and its two names agree in
 * FLAGS_DISPOSABLE. moved_to is set on the deletion: see groups.h.
 *
 * implied      a directory's creation or deletion that follows from changes below it, or its chmod
 * is_database  it covers a SQLite database and its sidecar files, which are not listed
 * may_be_work  it is in a repository that no tool made, so it is never dropped as stale
 * repo_ignores its repository ignores it, even if it lacks FLAG_IGNORED
 * git_dir      the git directory that it is part of, if that is not called .git
 * why_blocked    why that git directory cannot be applied, or NULL
 */

struct changes {
	struct ws_workspace *ws;
	struct layer_diff *diff;
	GPtrArray *list;  /* in path_compare() order. Below a .git, only hooks and config. */
	GSList *off_disk; /* the deletions that only a sparse checkout made: not in list */
	struct change_group *groups;
	GHashTable *logs; /* private */
	GPtrArray *specs; /* struct pathspec, of the query's paths */

	bool is_between;       /* old is an earlier view, and not the base */
	bool is_against;       /* it is another workspace's view; is_between is set too */
	struct git_repo *repo; /* the project's, or NULL */
};

struct changes_query {
	int64_t at;                   /* a generation; 0 is the present, flushed first */
	int64_t since;                /* a generation; 0 is the base */
	struct ws_workspace *against; /* in place of since: its present view, flushed first */
	bool quick;                   /* skips changes_check_real(), which is slow */
	bool whole; /* loads every entry of the layer diff, whatever since and paths would need */

	/*
	 * Pathspecs as typed, ending in NULL; NULL or none for all. The list may then lack new
	 * files that they do not match, and only the changes that they match have reliable flags.
	 */
	const char *const *paths;
};

/* Lists the workspace's changes, flags them, and detects renames. ws must outlive the result. */
int changes_load(struct changes **out, struct ws_workspace *ws, const struct changes_query *query,
		 struct ws_error *err);
void changes_free(struct changes *changes);
DEFINE_SCOPED(changes, changes_free)

/* Whether the list may lack new files, because the query named paths. */
bool changes_are_partial(const struct changes *changes);

/* Sets behind, FLAG_CONFLICT and FLAG_DESTROYS on some changes, by reading the real files. */
int changes_check_real(struct changes *changes, GPtrArray *some, struct ws_error *err);

/*
 * Sets FLAG_DESTROYS on those of some that lose content. They need not be listed, but behind must
 * be set. written is the set of paths that get the view's file; NULL means those of a plain apply.
 */
void changes_flag_destroys(const struct changes *changes, GPtrArray *some, GHashTable *written);

/* The index in list of the first change at or after path. Those within path follow from there. */
guint changes_position(const struct changes *changes, const char *path);

/* The index of the first change after all those within dir. */
guint changes_end(const struct changes *changes, const char *dir);

/* The unlisted change to a database's -wal or -journal at path, or NULL. */
const struct change *changes_find_log(const struct changes *changes, const char *path);

/* The part of path below a git directory: "" for the directory itself, NULL outside any. */
const char *changes_below_git(const struct changes *changes, const char *path);

/* Whether a path relative to a git directory is among its hooks and config, or a submodule's. */
bool is_git_setting(const char *inside);

/* The same for an absolute path. */
bool changes_is_git_setting(const struct changes *changes, const char *path);

/* Whether it is ignored or scratch and has no FLAGS_GUARDED, so that status only counts it. */
bool change_is_disposable(const struct change *change);

/* How many changes status lists: those that are neither implied nor disposable. */
guint changes_count_listed(const struct changes *changes);

/* An object that the diff of an undo removes although newer refs may need it; else NULL. */
const char *bare_find_needed_object(const struct layer_diff *diff);

/*
 * Fills touched with one flagged change for each entry of the layer diff, even an unchanged one, in
 * the same order. touched borrows the diff and the repository: free only its list.
 */
int changes_of_all_entries(struct changes *touched, const struct changes *changes,
			   struct ws_error *err);

/*
 * Makes the set of the directories that are not ignored themselves, but hold ignored entries of
 * touched and would ignore any new name, as with a final star. The project is never among them.
 */
int changes_find_ignoring_dirs(const struct changes *touched, GHashTable **dirs,
			       struct ws_error *err);
