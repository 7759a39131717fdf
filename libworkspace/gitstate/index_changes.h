#pragma once

#include "git/index.h"
#include "gitstate/gitdir.h"

/*
 * Compares the sandbox's index with the pinned one. The index decides what is tracked, and with
 * which mode. Content always comes from the files, so a commit gets no bytes that diff did not
 * show.
 */

/* What a changed index entry says that the file in the work tree does not. */
enum entry_kind {
	ENTRY_FOLLOWS_FILE, /* nothing, or only what the real HEAD has already */

	/* These are pending changes, which status lists and apply commits. */
	ENTRY_UNTRACKED,
	ENTRY_MODE,
	ENTRY_SUBMODULE,
	ENTRY_RENORMALISED,
	ENTRY_OFF_DISK, /* new content outside a sparse checkout */

	/* Only apply --commits takes these, as part of the sandbox's commits. */
	ENTRY_USERS,      /* adds a file of the user's that was untracked */
	ENTRY_SUPERSEDED, /* the file, or the user's newer commit, says otherwise */
};

struct index_change {
	char *path; /* relative to the work tree */
	struct tree_entry old, new;
	bool skipped, was_skipped, assumed; /* skip-worktree and assume-unchanged */
	bool undoes_applied;                /* old is what an apply has committed since the pin */
	enum entry_kind kind;
	struct version file; /* the file in the view; may be unset for ENTRY_FOLLOWS_FILE */
};

/* A new array of struct index_change, in strcmp() order. Empty if the index is damaged. */
GPtrArray *index_changes(struct gitdir *gitdir);

/* Looks path up in the result of index_changes(). entries may be NULL. */
const struct index_change *index_find(const GPtrArray *entries, const char *path);

bool entry_is_pending(const struct index_change *entry);

/* Describes a pending entry in a few words for people. */
const char *entry_describe(const struct index_change *entry);

/* Whether the pin must stay: an entry is pending, or a sparse checkout has removed files. */
bool index_holds_work(struct gitdir *gitdir);

/*
 * For a sync that moves the index file at index from one of the user's commits to another. If the
 * sandbox has a sparse checkout, sets skip-worktree on each new file that the view lacks, so that
 * git does not take the file for deleted.
 */
int index_skip_new_files(struct gitdir *gitdir, const char *index, const char *from, const char *to,
			 struct ws_error *err);

void index_change_free(void *entry);

/*
 * Adds to the set tracked the new files that the sandbox has added to the index, and to off_disk
 * the files that its sparse checkout removed. Both get absolute paths, with parent directories.
 */
void index_find_corrections(struct gitdir *gitdir, GHashTable *tracked, GHashTable *off_disk);
