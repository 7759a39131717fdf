#pragma once

#include "git/index.h"
#include "gitstate/gitdir.h"

/*
 * The sandbox's index against the pinned one. It says what is tracked, and with which mode. Content
 * always comes from the files, so a commit gets no bytes that diff did not show.
 */

/* What an entry tells that its file does not. */
enum entry_kind {
	ENTRY_FOLLOWS_FILE, /* nothing, or only what the real HEAD has already */

	/* These are pending changes. */
	ENTRY_UNTRACKED,
	ENTRY_MODE,
	ENTRY_SUBMODULE,
	ENTRY_RENORMALISED,
	ENTRY_OFF_DISK, /* new content outside a sparse checkout */

	/* Only --commits carries these. */
	ENTRY_USERS,      /* adds a file of the user's that was untracked */
	ENTRY_SUPERSEDED, /* the file, or the user's newer commit, says otherwise */
};

struct index_change {
	char *path; /* relative to the work tree */
	struct tree_entry old, new;
	bool skipped, was_skipped, assumed; /* skip-worktree and assume-unchanged */
	bool is_taken_back;                 /* old is what an apply has committed since the pin */
	enum entry_kind kind;
	struct version file; /* the view's, unless the entry follows it */
};

/* The entries that differ, in strcmp() order. A wrecked index has none. The array owns them. */
GPtrArray *index_changes(struct gitdir *gitdir);

/* entries may be NULL. */
const struct index_change *index_find(const GPtrArray *entries, const char *path);

bool entry_is_pending(const struct index_change *entry);

/* A few words for people, on a pending one. */
const char *entry_describe(const struct index_change *entry);

/* Whether the pin has to stay: for a pending entry, or for files that are left off the disk. */
bool index_holds_work(struct gitdir *gitdir);

/*
 * index is the view's next one, which has followed the user's commits from one to another. Marks
 * their new files that lie outside the sandbox's sparse checkout, or git would miss them there.
 */
int index_skip_new_files(struct gitdir *gitdir, const char *index, const char *from, const char *to,
			 struct ws_error *err);

void index_change_free(void *entry);

void index_find_corrections(struct gitdir *gitdir, GHashTable *tracked, GHashTable *off_disk);
