#pragma once

#include "changes/merge.h"
#include "git/revisions.h"
#include "git/tree_builder.h"

/* Makes commits and indexes for a work tree without touching its files, refs or real index. */

struct worktree {
	struct git_repo *repo;
	GHashTable *config;            /* from gitconfig_load() */
	size_t digits;                 /* of an object id */
	char *ref;                     /* the current branch, or "HEAD" if that is detached */
	char *head;                    /* HEAD's commit; NULL on an unborn branch */
	char *dir;                     /* for prepared files */
	bool dry_run;                  /* objects go to dir, and nothing is signed */
	struct quarantine *quarantine; /* or NULL */
};

/* Reads the config and HEAD of repo, and creates dir in parent. Consumes repo, even on failure. */
int worktree_open(struct worktree **out, struct git_repo *repo, const char *parent, bool dry_run,
		  struct ws_error *err);
void worktree_close(struct worktree *wt);
DEFINE_SCOPED(worktree, worktree_close)

/* Between these calls new objects go to a quarantine, so that a refused apply leaves none. */
int worktree_begin_quarantine(struct worktree *wt, struct ws_error *err);
int worktree_end_quarantine(struct worktree *wt, struct ws_error *err);

/* Refuses in the middle of a merge, a rebase or the like, and while the index is locked. */
int worktree_check_idle(const struct worktree *wt, struct ws_error *err);

/* Refuses if git knows no author or no committer. */
int worktree_check_identity(const struct worktree *wt, struct ws_error *err);

/* Refuses if any work tree has ref checked out, since its files would not follow the ref. */
int worktree_check_not_checked_out(const struct worktree *wt, const char *ref,
				   struct ws_error *err);

/* Whether commit.gpgSign is set. */
bool worktree_signs(const struct worktree *wt);

/* Writes a commit object. like, unless NULL, supplies the author and any further parents. */
int worktree_commit(const struct worktree *wt, const char *tree, const char *parent,
		    const char *message, const struct revision *like, char **id,
		    struct ws_error *err);

/* Fills in err for an index.lock that another git holds. */
int refuse_locked(const char *top, const char *lock, struct ws_error *err);

/* cherry_pick.c */

/*
 * Three-way merges each delta into tree_entries. After a conflict that favor does not resolve, the
 * entry is unchanged, and the path, borrowed from the delta, is added to conflicts.
 */
int cherry_pick(const struct worktree *wt, const GPtrArray *deltas, GHashTable *tree_entries,
		enum merge_favor favor, GPtrArray *conflicts, struct ws_error *err);

/* Sets tree_entries in builder, adding directory/file conflicts to conflicts. 1 if any differed. */
int entries_to_builder(GHashTable *tree_entries, struct tree_builder *builder, GPtrArray *conflicts,
		       struct ws_error *err);

/* Merges deltas into builder; 1 if that changed it. *conflict names the conflicts, or is NULL. */
int cherry_pick_to_builder(const struct worktree *wt, const GPtrArray *deltas,
			   struct tree_builder *builder, enum merge_favor favor, char **conflict,
			   struct ws_error *err);

/*
 * Cherry-picks commit onto *tip, whose tree is in builder, advances both, and returns 1. Returns 0
 * after a conflict, or if *tip has the whole change already.
 */
int cherry_pick_commit(const struct worktree *wt, const struct revision *commit,
		       struct tree_builder *builder, enum merge_favor favor, char **tip,
		       char **conflict, struct ws_error *err);

/* index_merge.c */

/* Moves an index from one commit to another, keeping what is staged, like "git read-tree -m". */
struct index_merge {
	const char *from, *to; /* commits or trees; NULL is the empty tree */
	GHashTable *renames;   /* from new path to old; may be NULL */
	enum merge_favor favor;
	const GPtrArray *overrides; /* struct delta to use instead at their paths; may be NULL */
	GPtrArray *staged;          /* output, as in struct commit_record; may be NULL */
};

/* Writes the merged index to path, and a copy of the real one to PATH.before. -EBUSY: conflict. */
int index_merge_write(const struct worktree *wt, const struct index_merge *merge, const char *path,
		      struct ws_error *err);

/* Copies an index with its mode and its mtime, by which git finds racily clean entries. */
int index_copy(const char *from, const char *to);
