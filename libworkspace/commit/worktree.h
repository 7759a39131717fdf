#pragma once

#include "changes/merge.h"
#include "git/revisions.h"
#include "git/tree_builder.h"

/* A real repository in which a commit is being prepared. */
struct site {
	struct git_repo *repo;
	GHashTable *config;            /* from gitconfig_load() */
	size_t digits;                 /* of an object id */
	char *ref;                     /* the current branch's, or "HEAD" if that is detached */
	char *head;                    /* NULL before the first commit */
	char *dir;                     /* for prepared files */
	bool dry_run;                  /* objects go to dir, and nothing is signed */
	struct quarantine *quarantine; /* or NULL */
};

/* Takes over repo. Its directory is made in parent. */
int site_open(struct site **out, struct git_repo *repo, const char *parent, bool dry_run,
	      struct ws_error *err);
void site_close(struct site *site);
DEFINE_SCOPED(site, site_close)

/* From the first to the second, new objects are kept apart, so that a refusal leaves none. */
int site_hold_objects(struct site *site, struct ws_error *err);
int site_add_objects(struct site *site, struct ws_error *err);

/* Refuses in the middle of a merge, a rebase or the like, and while the index is locked. */
int site_check_idle(const struct site *site, struct ws_error *err);

int site_check_identity(const struct site *site, struct ws_error *err);

/* Refuses if a work tree has ref checked out, which moving the ref would leave behind. */
int site_check_not_checked_out(const struct site *site, const char *ref, struct ws_error *err);

/* Whether the user has each commit signed. */
bool site_signs(const struct site *site);

/* Makes a commit. One that is like another keeps that one's author and further parents. */
int site_commit(const struct site *site, const char *tree, const char *parent, const char *message,
		const struct revision *like, char **id, struct ws_error *err);

/* The refusal for an index.lock that is someone else's. */
int refuse_locked(const char *top, const char *lock, struct ws_error *err);

/* Makes a change somewhere else than where it was made: a three-way merge of blobs. */

/*
 * Merges each delta into what leaves has at its path, in place. Where they clash and favor does not
 * settle it, the leaf stays, and the path, which the delta owns, is added to clashes.
 */
int cherry_pick(const struct site *site, const GPtrArray *deltas, GHashTable *tree_entries,
		enum merge_favor favor, GPtrArray *conflicts, struct ws_error *err);

/* Puts leaves into a draft. A path at which a file and a directory collide is added to clashes. */
int entries_to_builder(GHashTable *tree_entries, struct tree_builder *builder, GPtrArray *conflicts,
		       struct ws_error *err);

/* Both in one, on the draft's leaves. *clash is a new string or NULL. Returns whether the draft has
 * changed. */
int cherry_pick_to_builder(const struct site *site, const GPtrArray *deltas,
			   struct tree_builder *builder, enum merge_favor favor, char **conflict,
			   struct ws_error *err);

/*
 * Makes a commit again on *tip, whose tree the draft has, and advances both. Returns 1 if it did:
 * not after a clash, nor, as in a rebase, if *tip has all of the commit's change already.
 */
int cherry_pick_commit(const struct site *site, const struct revision *commit,
		       struct tree_builder *builder, enum merge_favor favor, char **tip,
		       char **conflict, struct ws_error *err);

/* The real index follows the branch, and what the user has staged stays staged. */

struct following {
	const char *from, *to; /* commits or trees; NULL is the empty one */
	GHashTable *renames;   /* from new path to old; may be NULL */
	enum merge_favor favor;

	const GPtrArray *instead; /* struct delta that replace the commits' own; may be NULL */
	GPtrArray *staged;        /* gets those of struct commit_record; may be NULL */
};

/* Writes the next index to path. The real one, as it was then, is kept beside it. */
int follow_prepare(const struct site *site, const struct following *following, const char *path,
		   struct ws_error *err);

/* Whether the real index in git_dir has other entries than when path was prepared. */
bool follow_is_stale(const char *git_dir, const char *path, size_t digits);

/* Copies an index with its mode and its time, by which git knows which entries to distrust. */
int follow_copy_index(const char *from, const char *to);
