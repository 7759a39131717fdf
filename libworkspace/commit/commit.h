#pragma once

#include "changes/changes.h"
#include "changes/merge.h"

#include <jansson.h>

/*
 * The side of an apply or undo that lies in the user's repositories. In order:
 *
 *   commits_prepare() or commits_prepare_undo()   may run an editor, hooks and signing
 *   commits_to_json(), into the journal
 *   commits_advance()                             the last step that runs git
 *   the real files are written
 *   commits_finish(), or after the files were put back, commits_retreat()
 *   commits_announce()                            may run hooks
 *
 * After a kill: commits_from_json(), then finish, or commits_clear_locks() and retreat.
 * Each of those may be repeated. Once commits_finish() has begun, the only way is forward.
 */

/* One file or symlink that is applied. Directories, and paths below a .git, are passed over. */
struct commit_file {
	const char *path;
	const char *old_path;       /* of a rename, else NULL; base is then that path's */
	struct version base, taken; /* taken is without the user's edits */
	bool partial;               /* taken is only some hunks of the view's file */
	bool uncommitted;           /* written only: it is ignored or scratch */
	bool in_conflict;           /* left as it is, or given markers: git gets nothing of it */

	bool committed; /* set by commits_prepare() if a repository took it */
};

struct commit_request {
	const struct changes *changes; /* all that is pending, taken or not */
	GArray *files;                 /* struct commit_file; may be empty */
	const char *const *scope;      /* where new repositories arrive from; NULL: anywhere */
	const char *dir;               /* for prepared files; must last as long as the journal */
	struct commit_options options;
};

/* Whether path lies in a request's scope. */
bool scope_covers(const char *const *scope, const char *path);

/* What happens to one repository. */
struct commit_record {
	char *top, *git_dir, *common_dir;
	char *ref;             /* "HEAD" if that is detached */
	char *old_id, *new_id; /* NULL: the ref does not exist. Equal: it stays. */
	char *summary;         /* a line for people, naming commit and branch */

	char *dir;   /* for this record's prepared files */
	char *index; /* the prepared index, or NULL to leave the real one alone */

	/* struct delta: where the user's staged work makes the index change otherwise than the ref.
	 */
	GPtrArray *staged;

	char *arrival; /* the prepared git directory of a repository made in the sandbox */
	char *removal; /* where such a git directory goes when it is undone */
	char *refs;    /* a checksum of the refs with which it arrived */
	bool stays;    /* not stored: see used.h */

	bool aside;     /* made for --branch */
	char *start;    /* the commit at which that branch began */
	char *replayed; /* the last of the sandbox's commits that is on it */

	GPtrArray *updates; /* struct ref_update, made for --refs; ref is then NULL */

	char *hooks; /* from hooks_find(), if --verify asked for them */
};

struct commits {
	GPtrArray *records;  /* struct commit_record; empty if no repository changes */
	GPtrArray *warnings; /* lines for people, not yet escaped */
	char *message;       /* as given, composed or edited; also for the private history */

	/* What is taken of the sandbox's own git state: see changes/inner/own.h. */
	GPtrArray *marks;
	GPtrArray *sources; /* the paths in the layer that hold it */
	int64_t generation;
};

/* Writes objects, but changes no ref, index or work tree. */
int commits_prepare(struct commits **out, const struct commit_request *request,
		    struct ws_error *err);

/*
 * Drops each commit of done that is still an unpushed tip, and reverts the others. done_dir is
 * where the directory of its request is now.
 */
int commits_prepare_undo(struct commits **out, const struct commits *done, const char *done_dir,
			 const char *dir, struct ws_error *err);

void commits_free(struct commits *commits);
DEFINE_SCOPED(commits, commits_free)

/* For the journal, and for the key "commits" of the log's "apply" event. */
json_t *commits_to_json(const struct commits *commits);
int commits_from_json(struct commits **out, const json_t *json, struct ws_error *err);

/* Locks each index and moves each ref. Fails if a ref has moved since it was prepared. */
int commits_advance(const struct commits *commits, struct ws_error *err);

/* Renames indexes and new repositories into place. */
int commits_finish(const struct commits *commits, struct ws_error *err);

/* Takes back as much as commits_advance() did. */
int commits_retreat(const struct commits *commits, struct ws_error *err);

/*
 * Removes the ref locks that can be shown to be of our git, killed while advancing or retreating.
 * Adds a warning for each other lock that it finds.
 */
void commits_clear_locks(struct commits *commits);

/* Runs the post-commit hooks that --verify asked for. */
void commits_announce(const struct commits *commits, GPtrArray *warnings);

/*
 * Once the undo of done is in the log: gives the sandbox back the commits, staged changes and new
 * repositories that it gave up with that apply. It makes its own ws_edit().
 */
int commits_give_back(struct ws_workspace *ws, const struct commits *done, struct ws_error *err);
