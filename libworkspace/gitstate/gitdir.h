#pragma once

#include "git/git.h"
#include "git/objects.h"
#include "layer/diff.h"
#include "session/workspace.h"

/*
 * A git directory in the layer: a real one that is pinned, or one that was made inside. All that
 * it holds is untrusted. It is read as data, and git sees it only through the shadow (shadow.h).
 */

enum side {
	SIDE_VIEW,
	SIDE_PINNED, /* the real state at the time of the pin */
	SIDE_REAL,
	SIDES
};

struct gitdir {
	struct ws_workspace *ws;
	const struct layer_diff *diff;
	struct git_repo *repo; /* for one that was made inside, only paths in the view */
	size_t digits;         /* of an object id */

	struct {
		char *head, *packed;
	} texts[SIDES];          /* private */
	char *scratch;           /* private */
	struct git_repo *shadow; /* private */
};

/* Takes over repo. */
struct gitdir *gitdir_new(struct ws_workspace *ws, const struct layer_diff *diff,
			  struct git_repo *repo);
void gitdir_free(struct gitdir *gitdir);
DEFINE_SCOPED(gitdir, gitdir_free)

/* The directories that have ever been pinned, or made inside and applied. */
GPtrArray *gitdir_candidates(struct store *store);

/* Adds dir to them. */
void gitdir_add_candidate(struct store *store, const char *dir);

/* Adds the places to which the view has moved any of them. */
void gitdir_add_moved(const struct layer_diff *diff);

/*
 * Whether dir is neither a .git nor the project's git directory. The sandbox's files in it are then
 * applied like any others, so git must never obey it.
 */
bool gitdir_is_plain(const struct ws_workspace *ws, const char *dir);

/* One for each work tree of a real repository that is pinned, and not plain. */
GPtrArray *gitdirs_pinned(struct ws_workspace *ws, const struct layer_diff *diff);

/* Whether the layer has its own HEAD in place of the real one of dir. */
bool gitdir_has_head(const struct layer_diff *diff, const char *dir);

/* Whether it has that, or refs or reflogs that have outlasted it (carry.h). */
bool gitdir_is_pinned(const struct layer_diff *diff, const char *dir);

/* Of a real repository. */
bool gitdir_uses_reftable(const struct git_repo *repo);

enum part {
	PART_STATE, /* has to follow the user's repository: HEAD, index, refs */
	PART_APART, /* hooks and config, which are listed as changes; submodules, which have pins */
	PART_DATA,  /* all else: objects, and what git's extensions store */
};

/* What a path is, relative to a git directory. */
enum part gitdir_part(const char *inside);

/* The touches below dir/name, which the scan still owns. */
GPtrArray *diff_entries_below(const struct layer_diff *diff, const char *dir, const char *name);

/* Whether the view has other bytes than the base, or cannot be compared with it. */
bool diff_entry_differs(const struct layer_diff *diff, const struct diff_entry *entry);

/* The touch at a path relative to the work tree, if git would see a change there; else NULL. */
const struct diff_entry *gitdir_pending(const struct gitdir *gitdir, const char *relative);

/* Opens the regular file dir/name on one side. -ENOENT if something else is there. */
int gitdir_open(const struct gitdir *gitdir, enum side side, const char *dir, const char *name);

/* Its bytes and a NUL. *out is NULL if there is no such file. */
int gitdir_read(const struct gitdir *gitdir, enum side side, const char *dir, const char *name,
		GBytes **out, struct ws_error *err);

/* A directory for temporary files, which goes with gitdir. NULL after a failure. */
const char *gitdir_scratch(struct gitdir *gitdir, struct ws_error *err);

/* Repositories that were cloned or initialised in the sandbox. */

/* Whether the view has a .git in dir where the real files had none. */
bool created_at(const struct layer_diff *diff, const char *dir);

/* The one whose work tree is top, or NULL. */
struct gitdir *created_open(struct ws_workspace *ws, const struct layer_diff *diff,
			    const char *top);

/* All of them, in the order of their paths. */
GPtrArray *created_list(struct ws_workspace *ws, const struct layer_diff *diff);

/* A checksum of its place and its refs, by which an apply notes that it has arrived. */
int created_mark(struct gitdir *gitdir, char **mark, struct ws_error *err);
