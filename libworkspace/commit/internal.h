#pragma once

#include "commit/commit.h"
#include "commit/worktree.h"
#include "gitstate/index.h"

/* One repository's share of an apply, on its way to a commit. Paths are relative to its top. */

/* A file as one repository sees it: a rename across repositories is a removal and an addition. */
struct share {
	struct commit_file *file;
	const char *from, *to; /* where base and taken are; NULL if not in this repository */
};

struct target {
	const struct commit_request *request;
	struct commits *commits; /* for warnings */
	struct git_repo *repo;   /* until site has it */
	const char *top;
	bool in_project; /* so it takes new files too */
	GArray *shares;
	struct gitdir *pin; /* the sandbox's git directory, or NULL */
	GPtrArray *own; /* struct revision: what the sandbox has committed; NULL without a pin */
	GPtrArray *entries; /* from index_changes(); NULL without a pin */
	GPtrArray *chosen;  /* those of them that this apply is asked for */

	struct site *site;
	char *ref, *old_id; /* the ref that moves */
	char *start;        /* the commit into which the change is merged */
	char *replayed;     /* as in struct commit_record */

	GHashTable *results;  /* the leaves that the last commit is to have */
	GHashTable *taken;    /* the leaves that the sandbox has, where they were hashed */
	GHashTable *renames;  /* from new path to old */
	GPtrArray *conflicts; /* the paths at which the change cannot be had alone */

	struct tree_builder *builder;
	char *tip;         /* old_id or start, then each of the sandbox's commits that is kept */
	guint kept;        /* how many those are */
	char *tree;        /* of the commit that is to follow tip, or NULL */
	char *index;       /* the prepared one, or NULL */
	GPtrArray *staged; /* as in struct commit_record */
};

/* The repositories that the request's files live in, or whose commits it keeps. */
GPtrArray *targets_find(const struct commit_request *request, const GPtrArray *pinned,
			struct commits *commits);

/* Whether a repository lies in what the user has asked for. */
bool request_covers(const struct commit_request *request, const char *top);

/* entries.c: fills in entries and chosen. */
void entries_choose(struct target *target, struct gitdir *pin);

/* entries.c: lets the chosen entries have the last word in results. */
int entries_merge(struct target *target, struct ws_error *err);

/* entries.c: once all targets are planned, refuses to record a commit that a submodule lacks. */
int entries_check_submodules(const struct target *target, const GPtrArray *targets,
			     struct ws_error *err);

/* filters.c: refuses a file that the sandbox's git filters otherwise than the user's. */
int filters_check(const struct target *target, struct ws_error *err);

/* squash.c: drops the shares that git is not to have. */
int squash_choose(struct target *target, struct ws_error *err);

/* squash.c: fills in results, taken, renames and clashes. */
int squash_merge(struct target *target, struct ws_error *err);

/* replay.c: brings the sandbox's commits over to tip, and leaves the rest in results. */
int replay_commits(struct target *target, struct ws_error *err);

/* aside.c: for --branch, fills in ref, old_id, start and replayed. *ours is our last tip there. */
int side_branch_open(struct target *target, char **ours, struct ws_error *err);

/* aside.c: merges results around what others have committed on the branch since ours. */
int side_branch_merge(struct target *target, const char *ours, struct ws_error *err);

struct commits *commits_new(void);
void commits_warn(struct commits *commits, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a record for repo, whose prepared files are in dir. */
struct commit_record *record_add(struct commits *commits, const struct git_repo *repo,
				 const char *dir);

struct git_repo *record_repo(const struct commit_record *record);

/*
 * Returns 1 if the user has worked in an imported repository since the apply, which ended at time.
 * undone is the time of the latest undo, or 0.
 */
int import_was_used(const struct commit_record *record, int64_t time, int64_t undone,
		    struct ws_error *err);

/* A new directory for one record, in parent. */
int record_make_dir(const char *parent, char **dir, struct ws_error *err);

/* "branch 'main'" or "the detached HEAD", as a new string. */
char *describe_ref(const char *ref);

/* "'a'", or "'a' and 2 more files", as a new string. */
char *describe_paths(const GPtrArray *paths);

/* As many digits of an id as people need. */
#define SHORT_ID "%.10s"

/*
 * A repository that was made in the sandbox arrives as a new git directory, built by the user's git
 * from checked objects, refs and remote URLs. No file of the sandbox's is copied into it.
 */

/* Adds a record for each that the request takes. One that cannot be read stays in the layer. */
void imports_prepare(const struct commit_request *request, struct commits *commits);

/* A checksum of a repository's refs. */
int arrival_sum_refs(const struct git_repo *repo, char **sum, struct ws_error *err);

/* apply --refs: the sandbox's branches and tags become the real repository's. */

/* In place of commits_prepare(). Writes objects, but changes no ref. */
int refs_prepare(struct commits **out, const struct commit_request *request, struct ws_error *err);

/* Adds a record that takes back done's updates, apart from the refs that the user has taken up. */
int refs_prepare_undo(struct commits *commits, const struct commit_record *done, const char *dir,
		      struct ws_error *err);

/*
 * Sees to the symlinks of request that lead to what only the sandbox's git directory has. The
 * content of git-annex is copied to the real or arriving repository. Anything else is refused.
 */
int links_carry(const struct commit_request *request, const struct commits *commits,
		struct ws_error *err);

/* Commit messages. */

/* One made from the sandbox's own commits (struct revision), or else from the files. */
char *message_compose(const GArray *files, const GPtrArray *revisions);

/* Replaces *message by what the user leaves in their editor. site may be NULL. */
int message_edit(const struct site *site, const struct commit_request *request, char **message,
		 struct ws_error *err);

/* A message goes to an editor or a hook in a file. Reading it back refuses an empty one. */
int message_save(const char *path, const char *message, struct ws_error *err);
int message_load(const char *path, bool drop_comments, char **message, struct ws_error *err);

/* A repository's commit hooks. They are always the real scripts, as they were before the apply. */

/*
 * NULL if it has none, in its directory of hooks or in config. Otherwise a new string, by which
 * commits_announce() tells that the post-commit hooks are unchanged.
 */
char *hooks_find(const struct site *site);

/* Runs those that judge a commit of tree. They may change *message. */
int hooks_verify(const struct site *site, const char *tree, char **message, struct ws_error *err);

/*
 * What the user had staged in the files of an apply. It may exist nowhere else once the sandbox's
 * side has won a conflict, and git prunes what no index names, so the journal keeps it as a pack.
 */

/* Copies deltas into the record, and their blobs into a file beside its directory. */
int staged_keep(struct commit_record *record, const GPtrArray *deltas, struct ws_error *err);

/* Gives the repository those blobs again. done_dir is where the journal's directory is now. */
int staged_fetch(const struct commit_record *done, const char *done_dir, struct ws_error *err);
