#pragma once

#include "base/path.h"
#include "commit/commit.h"
#include "commit/worktree.h"
#include "gitstate/index_changes.h"

#include <assert.h>

/* What the files of commit/ share. commits_prepare() in prepare.c shows the order of the steps. */

#define SHORT_ID "%.10s"

/* One real repository while its commits are prepared. Paths are relative to its top. */
struct target {
	const struct commit_request *request;
	const struct commit_options *options; /* the request's */
	struct store *store;
	struct commits *commits; /* the result of the whole request */
	struct git_repo *repo;   /* until wt takes it over */
	const char *top;
	bool in_project;   /* new files are committed even if no index has them */
	GPtrArray *files;  /* struct commit_file */
	GPtrArray *copies; /* owns the removal halves of renames into other repositories */

	struct gitdir *pin;         /* the sandbox's git directory, or NULL */
	GPtrArray *sandbox_commits; /* struct revision, oldest first; may be NULL */
	GPtrArray *entries;         /* struct index_change, of the sandbox's index; may be NULL */
	GPtrArray *selected;        /* the entries that this apply takes */

	struct worktree *wt;
	struct commit_record *record; /* filled in step by step, then moved to commits */

	GHashTable *taken;    /* the sandbox's tree entries, for the files that were hashed */
	GHashTable *results;  /* the tree entries to set in the final commit */
	GHashTable *renames;  /* from new path to old */
	GPtrArray *conflicts; /* the paths whose change does not merge with what is committed */

	struct tree_builder *builder;
	char *tip;  /* the parent of the final commit; each replayed commit advances it */
	guint kept; /* how many commits were replayed */
	char *tree; /* of the final commit, or NULL if none is needed */
};

static inline struct commit_file *request_file(const struct commit_request *request, guint i)
{
	return &g_array_index(request->files, struct commit_file, i);
}

/* target.c */

/* One target for each real repository that holds a file of request, or is in pinned. */
GPtrArray *targets_find(const struct commit_request *request, const GPtrArray *pinned,
			struct commits *commits);

/* blobs_make() in the target's repository. */
int target_make_blobs(const struct target *target, GArray *blobs, bool ids_only,
		      struct ws_error *err);

/* Unless paths is empty, adds a warning that names them between two texts. */
void warn_of_paths(const struct target *target, const char *before, const GPtrArray *paths,
		   const char *after);

/* The steps of a target, in order. Each is in the file that its name starts with. */

/* Fills in entries and selected. */
void sandbox_index_select(struct target *target, struct gitdir *pin);

/* For --branch, fills in the record. *ours is the tip that an earlier apply left there, or NULL. */
int side_branch_open(struct target *target, char **ours, struct ws_error *err);

/* Creates builder, and drops from files those that are not to be committed, as untracked ones. */
int squash_select(struct target *target, struct ws_error *err);

/* Refuses a file that the sandbox's git would filter differently from the user's. */
int filters_check(const struct target *target, struct ws_error *err);

/* Merges files into the commit record->start. Fills in taken, results, renames and conflicts. */
int squash_merge(struct target *target, struct ws_error *err);

/* Restarts builder at tip, and merges into results what others committed on top of ours. */
int side_branch_merge(struct target *target, const char *ours, struct ws_error *err);

/* For --commits, rebases the sandbox's commits onto tip. Leaves in results what they lack. */
int replay_commits(struct target *target, struct ws_error *err);

/* Applies the selected entries to results, overriding what the files gave. */
int sandbox_index_merge(struct target *target, struct ws_error *err);

/* Once all targets have their trees, refuses a gitlink to a commit that its submodule will lack. */
int sandbox_index_check_submodules(const struct target *target, const GPtrArray *targets,
				   struct ws_error *err);

/* record.c */

struct commits *commits_new(void);
void commits_warn(struct commits *commits, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A record for repo, whose prepared files are in dir. record_add() also adds it to commits. */
struct commit_record *record_new(const struct git_repo *repo, const char *dir);
struct commit_record *record_add(struct commits *commits, const struct git_repo *repo,
				 const char *dir);
void record_free(struct commit_record *record);

/* The record's repository, which the caller frees. */
struct git_repo *record_repo(const struct commit_record *record);

/* Creates a directory in parent for one record's prepared files. */
int record_make_dir(const char *parent, char **dir, struct ws_error *err);

/* Reads from the log the records for repo of all applies that were not undone, oldest first. */
int records_load_applied(const struct commit_request *request, const struct git_repo *repo,
			 GPtrArray **records, struct ws_error *err);

/* "branch 'main'" or "the detached HEAD", as a new string. */
char *describe_ref(const char *ref);

/* index_merge.c */

/* Runs index_merge_write() into wt->dir, and sets record->index if that gave a file. */
int record_prepare_index(struct commit_record *record, const struct worktree *wt,
			 const struct index_merge *merge, struct ws_error *err);

/*
 * Saves the blobs of record->staged in a pack beside record->dir, for an undo. Once the sandbox's
 * side has won a conflict, no index names what the user had staged, and git may prune it.
 */
int staged_pack(const struct commit_record *record, struct ws_error *err);

/* Unpacks those blobs into the repository. done_dir is where the journal's directory is now. */
int staged_unpack(const struct commit_record *done, const char *done_dir, struct ws_error *err);

/* message.c */

/* Composes a message from the sandbox's commits (struct revision), or else from the files. */
char *message_compose(const struct commit_request *request, const GPtrArray *revisions);

/* Lets the user edit *message. wt, which supplies core.editor, may be NULL. */
int message_edit(const struct worktree *wt, const struct commit_request *request, char **message,
		 struct ws_error *err);

/* Pass a message to an editor or a hook in a file. Loading refuses an empty message. */
int message_save(const char *path, const char *message, struct ws_error *err);
int message_load(const char *path, bool drop_comments, char **message, struct ws_error *err);

/* hooks.c */

/* A new checksum of the post-commit hooks, or NULL if there is no commit hook of any kind. */
char *hooks_fingerprint(const struct worktree *wt);

/* Runs pre-commit, prepare-commit-msg and commit-msg for tree. They may change *message. */
int hooks_verify(const struct worktree *wt, const char *tree, char **message, struct ws_error *err);

/* placeholders.c: refuses deltas in repo that give a hidden real file placeholders. */
int placeholders_refuse(const struct git_repo *repo, const struct policy *policy,
			const GPtrArray *deltas, struct ws_error *err);

/* import.c: adds a record for each new repository that request takes; a failure only warns. */
void imports_prepare(const struct commit_request *request, struct commits *commits);

/* annex.c: copies the git-annex content that request's symlinks point to, or refuses them. */
int annex_copy_linked(const struct commit_request *request, const struct commits *commits,
		      struct ws_error *err);

/* refs.c: adds a record that reverses done's updates, except for refs that the user now uses. */
int refs_prepare_undo(struct commits *commits, const struct commit_record *done, const char *dir,
		      struct ws_error *err);
