#pragma once

#include "changes/changes.h"
#include "changes/merge.h"

#include <jansson.h>

/*
 * The git side of an apply or undo: commits, refs and indexes in the user's repositories. In order:
 *
 *   commits_prepare() or commits_prepare_undo()   may run an editor, hooks and signing
 *   commits_to_json(), into the journal
 *   commits_publish()                             moves the refs
 *   the caller writes the real files
 *   commits_finish(), or after the files were put back, commits_roll_back()
 *   commits_run_post_commit()
 *
 * After a crash: commits_from_json(), then finish, or commits_clear_locks() and roll back. These
 * may be repeated. Once commits_finish() has begun, rolling back is no longer possible.
 */

/* One change that is applied. Directories, and paths below a .git, are never committed. */
struct commit_file {
	const char *path;
	const char *old_path;       /* of a rename, else NULL; base is then that path's */
	struct version base, taken; /* before and after; taken lacks the user's later edits */
	bool partial;               /* taken has only some hunks of the sandbox's file */
	bool skip_commit;           /* ignored, scratch, hidden or in conflict */
	bool in_conflict;           /* left as it is, or given conflict markers; not committed */

	/* Set by commits_prepare(). */
	bool committed;               /* a repository took it */
	const char *from, *to;        /* paths of base and taken in that repository; NULL: none */
	struct commit_file *original; /* see copies in struct target */
};

struct commit_request {
	const struct changes *changes; /* all that is pending, applied or not */
	GArray *files;                 /* struct commit_file; may be empty */
	const char *const *scope;      /* the directories that the user asked for; NULL: all */
	const char *dir;               /* for prepared files; must last as long as the journal */
	struct commit_options options;
};

/* Whether path lies in a request's scope. */
bool scope_covers(const char *const *scope, const char *path);

/*
 * What happens to one repository: it gets commits (ref), is imported from the sandbox (import_dir),
 * is removed by an undo (removal), or gets branches and tags (updates).
 */
struct commit_record {
	char *top, *git_dir, *common_dir;
	char *dir;     /* for this record's prepared files */
	char *summary; /* a line for people */

	char *ref;             /* the branch, or "HEAD" if that is detached */
	char *old_id, *new_id; /* NULL: the ref does not exist. Equal: it does not move. */
	char *index;           /* the prepared index, or NULL to leave the real one alone */
	GPtrArray *staged; /* struct delta: index changes at paths where the user had staged work */
	char *hooks;       /* from hooks_fingerprint(), with --verify */
	bool side_branch;  /* made for --branch */
	char *start;       /* the commit to merge into: HEAD, or where the side branch began */
	char *replayed;    /* the last of the sandbox's commits that the branch has got */

	char *import_dir; /* the prepared git directory of a repository made in the sandbox */
	char *refs_sum;   /* a checksum of the refs with which it was imported */
	bool stays;       /* an undo must keep it: see import_was_used(). Not stored. */
	char *removal;    /* where an undo moves such a git directory */

	GPtrArray *updates; /* struct ref_update, for --refs */
};

struct commits {
	GPtrArray *records;  /* struct commit_record; empty if no repository changes */
	GPtrArray *warnings; /* lines for people, not yet escaped */
	char *message;       /* as given, composed or edited; also for the private history */

	/* The part of the sandbox's own git state that is applied: see gitstate/unapplied.h. */
	GPtrArray *marks;   /* commit ids and checksums that identify it */
	GPtrArray *sources; /* the paths in the layer that hold it */
	int64_t generation; /* of the layer when it was read */
};

/* Makes the commits and next indexes. Writes objects, but changes no ref, index or work tree. */
int commits_prepare(struct commits **out, const struct commit_request *request,
		    struct ws_error *err);

/* The same for --refs, which fetches the sandbox's branches and tags and nothing else. */
int refs_prepare(struct commits **out, const struct commit_request *request, struct ws_error *err);

/*
 * The same for the undo of done: drops each commit that is still an unpushed tip, and reverts the
 * others. done_dir is where the directory of done's request is now, and dir is for prepared files.
 */
int commits_prepare_undo(struct commits **out, const struct commits *done, const char *done_dir,
			 const char *dir, struct ws_error *err);

/*
 * Returns 1 if the user has worked in an imported repository since the apply, which ended at time.
 * undone is the time of the latest undo, or 0.
 */
int import_was_used(const struct commit_record *record, int64_t time, int64_t undone,
		    struct ws_error *err);

void commits_free(struct commits *commits);
DEFINE_SCOPED(commits, commits_free)

/* For the journal, and for the key "commits" of the log's "apply" event. */
json_t *commits_to_json(const struct commits *commits);
int commits_from_json(struct commits **out, const json_t *json, struct ws_error *err);

/* Rewrites the paths of the repositories at and below from, which the user has moved. */
void commits_move(struct commits *commits, const char *from, const char *to);

/* Locks each index and moves each ref. Fails if a ref has moved since it was prepared. */
int commits_publish(const struct commits *commits, struct ws_error *err);

/* Renames the locked indexes and the imported repositories into place. */
int commits_finish(const struct commits *commits, struct ws_error *err);

/* Reverses as much of commits_publish() as was done. */
int commits_roll_back(const struct commits *commits, struct ws_error *err);

/* Removes the ref locks that our own killed git provably left, and warns of any other locks. */
void commits_clear_locks(struct commits *commits);

/* Runs the post-commit hooks, if --verify was given. */
void commits_run_post_commit(const struct commits *commits, GPtrArray *warnings);

/*
 * Restores in the sandbox the commits, staged changes and new repositories that the apply done took
 * from it. Call it once the undo of done is in the log, and outside any ws_edit().
 */
int commits_restore_sandbox(struct ws_workspace *ws, const struct commits *done,
			    struct ws_error *err);

/* "'a'", or "'a' and 2 more files", as a new string. paths must not be empty. */
char *describe_paths(const GPtrArray *paths);
