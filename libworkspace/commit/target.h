#pragma once

#include "commit.h"
#include "git/tree_builder.h"
#include "gitstate/index.h"
#include "repository.h"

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
