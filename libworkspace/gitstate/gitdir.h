#pragma once

#include "git/git.h"
#include "git/objects.h"
#include "layer/diff.h"
#include "session/workspace.h"

/*
 * Reads the git directories in the layer: real ones that are pinned, and ones created in the
 * sandbox. Their content is untrusted, so git sees it only through a safe repo (safe_repo.h).
 *
 * A pin is a copy of a repository's HEAD, refs and index in the layer. It hides the user's later
 * changes to them from the sandbox. overlay/pin.c makes it, and unpin.h drops it.
 */

/* The three states of a git directory that can be read. */
enum gitdir_side {
	SIDE_VIEW,
	SIDE_PINNED, /* the real state at the time of the pin */
	SIDE_REAL,
	SIDES
};

struct gitdir {
	struct ws_workspace *ws;
	const struct layer_diff *diff;
	struct git_repo *repo; /* if created in the sandbox, its paths exist only in the view */
	size_t digits;         /* of an object id */

	struct {
		char *head, *packed;
	} texts[SIDES];             /* private */
	char *scratch;              /* private */
	struct git_repo *safe_repo; /* NULL until safe_repo_open() */
};

/* Takes ownership of repo. diff must outlive the result. */
struct gitdir *gitdir_new(struct ws_workspace *ws, const struct layer_diff *diff,
			  struct git_repo *repo);
void gitdir_free(struct gitdir *gitdir);
DEFINE_SCOPED(gitdir, gitdir_free)

/* The paths of all git directories that were ever pinned or imported, in a new array. */
GPtrArray *gitdir_list_known(struct store *store);

/* A new scope with the known git directories: enough of a layer diff for all in this folder. */
struct diff_scope *gitdirs_scope(struct store *store);

/* Adds dir to the known git directories in the store. */
void gitdir_add_known(struct store *store, const char *dir);

/* Adds the new path of each known git directory that the sandbox has moved. */
void gitdir_add_moved(const struct layer_diff *diff);

/*
 * Whether dir is neither within a .git nor the project's git directory. Apply treats what the
 * sandbox writes there as ordinary files, so cowfs must never run git on it.
 */
bool gitdir_is_bare(const struct ws_workspace *ws, const char *dir);

/* A new array with a struct gitdir for each work tree of each pinned, non-bare repository. */
GPtrArray *gitdirs_pinned(struct ws_workspace *ws, const struct layer_diff *diff);

/* Whether the layer covers the real HEAD of dir with a copy, which marks a full pin. */
bool gitdir_has_head(const struct layer_diff *diff, const char *dir);

/* Whether dir has a full pin, or refs or reflogs preserved from an earlier one (preserve.h). */
bool gitdir_is_pinned(const struct layer_diff *diff, const char *dir);

/* Whether a real repository stores its refs in a reftable. */
bool gitdir_uses_reftable(const struct git_repo *repo);

enum gitdir_content {
	GITDIR_STATE,    /* HEAD, index, refs and the like: dropped with the pin */
	GITDIR_SEPARATE, /* hooks and config, which are changes; submodules, which have pins */
	GITDIR_DATA,     /* all else: objects, and what git's extensions store */
};

/* Classifies a path that is relative to a git directory. */
enum gitdir_content gitdir_classify(const char *inside);

/* A new array of the diff's entries at and below dir/name. name may be "". */
GPtrArray *diff_entries_below(const struct layer_diff *diff, const char *dir, const char *name);

/* Whether the view has other bytes than the base, or the two cannot be compared. */
bool diff_entry_differs(const struct layer_diff *diff, const struct diff_entry *entry);

/* The diff entry at a path in the work tree, if git would see a change there; else NULL. */
const struct diff_entry *gitdir_pending(const struct gitdir *gitdir, const char *relative);

/* Opens dir/name on one side, and returns the descriptor. -ENOENT if it is no regular file. */
int gitdir_open(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		const char *name);

/* Reads dir/name on one side, and adds a NUL. *out is NULL if there is no such file. */
int gitdir_read(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		const char *name, GBytes **out, struct ws_error *err);

/* The same, split at newlines. Also after a failure *lines is set, and is then empty. */
int gitdir_read_lines(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		      const char *name, char ***lines, struct ws_error *err);

/* A directory for temporary files, which gitdir_free() removes. NULL on failure. */
const char *gitdir_scratch(struct gitdir *gitdir, struct ws_error *err);

/* Repositories created in the sandbox, by git clone or git init. Apply imports them. */

/* Whether the view has a .git in dir where the real files had none. */
bool created_at(const struct layer_diff *diff, const char *dir);

/* Opens the created repository whose work tree is top. NULL if there is none. */
struct gitdir *created_open(struct ws_workspace *ws, const struct layer_diff *diff,
			    const char *top);

/* A new array with a struct gitdir for each created repository, in path order. */
GPtrArray *created_list(struct ws_workspace *ws, const struct layer_diff *diff);

/*
 * Computes a checksum of the repository's path and refs. An apply logs it as a mark (unapplied.h)
 * when it imports the repository.
 */
int created_mark(struct gitdir *gitdir, char **mark, struct ws_error *err);
