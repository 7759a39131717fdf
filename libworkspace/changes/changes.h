#pragma once

#include "git/git.h"
#include "layer/diff.h"
#include "session/workspace.h"

/* Net differences between base and view: what people review. */

enum change_kind {
	CHANGE_ADDED = 'A',
	CHANGE_MODIFIED = 'M',
	CHANGE_DELETED = 'D',
	CHANGE_RENAMED = 'R',
	CHANGE_RETYPED = 'T',
};

enum change_flag {
	FLAG_AUTORUN = 1 << 0,
	FLAG_SECRET = 1 << 1,
	FLAG_DESTROYS = 1 << 2,
	FLAG_CONFLICT = 1 << 3,
	FLAG_IGNORED = 1 << 4,
	FLAG_SCRATCH = 1 << 5,

	FLAGS_GUARDED = FLAG_AUTORUN | FLAG_SECRET, /* applied only when asked for */
	FLAGS_DANGEROUS = FLAGS_GUARDED | FLAG_DESTROYS | FLAG_CONFLICT,
	FLAGS_QUIET = FLAG_IGNORED | FLAG_SCRATCH,
};

/* The name of flag 1 << i. Ends in NULL. */
extern const char *const change_flag_names[];

/*
 * Both sides are directories or absent, or neither is a directory: a file that became a directory
 * is two changes with one path, the deletion first. A rename never crosses the project's edge, and
 * its two names agree in FLAGS_QUIET.
 */
struct change {
	enum change_kind kind;
	unsigned flags;
	const char *path;
	const char *old_path; /* of a rename, else NULL */
	const struct version *old, *new;

	/* A directory's coming or going that the changes below it tell, or its change of mode. */
	bool implied;

	/* It stands for a SQLite database with its side files, which are not listed. */
	bool is_database;

	/* With FLAG_IGNORED or FLAG_SCRATCH: the highest path on the way that has the flag. */
	const char *quiet_root;
	bool newly_ignored; /* only the sandbox's own edit to a .gitignore ignores it */
	bool may_be_work;   /* in a repository that is no tool's, so never dropped as stale */
	bool uncommitted;   /* its repository ignores it, even if it lacks FLAG_IGNORED */

	const char *git_dir;   /* the one that it is a part of, if that is not called .git */
	const char *why_stuck; /* why that cannot be applied, or NULL */

	/* The other half of a move that is no rename: moved_to on the deletion. See units.h. */
	struct change *moved_to, *moved_from;

	bool behind;                            /* the real file has changed since the base */
	const char *why_autorun, *why_conflict; /* a few words for people */
};

struct changes {
	struct ws_workspace *ws;
	struct layer_diff *diff;
	GPtrArray *list;  /* in path_compare() order. Below a .git, only hooks and config. */
	GSList *off_disk; /* the deletions that only a sparse checkout made: not in list */
	struct unit *units;
	GHashTable *logs; /* private */

	bool is_between;       /* old is an earlier view, and not the base */
	struct git_repo *repo; /* the project's, or NULL */
};

struct changes_query {
	int64_t at;    /* a generation; 0 is the present, flushed first */
	int64_t since; /* a generation; 0 is the base */
	bool quick;    /* leaves out the costly flags, destroys and conflict */
};

int changes_load(struct changes **out, struct ws_workspace *ws, const struct changes_query *query,
		 struct ws_error *err);
void changes_free(struct changes *changes);
DEFINE_SCOPED(changes, changes_free)

/* Adds the costly flags to some of the changes of a quick load. */
int changes_judge(struct changes *changes, GPtrArray *some, struct ws_error *err);

/*
 * Adds FLAG_DESTROYS to some changes, which need not be listed but must have behind set. written is
 * the set of paths that get the view's file; NULL stands for what a plain apply takes.
 */
void changes_flag_destroys(const struct changes *changes, GPtrArray *some, GHashTable *written);

/* The index in list of the first change at or after path. Those within path follow from there. */
guint changes_position(const struct changes *changes, const char *path);

/* The index of the first change after all those within dir. */
guint changes_end(const struct changes *changes, const char *dir);

/* The unlisted change to a database's -wal or -journal at path, or NULL. */
const struct change *changes_find_log(const struct changes *changes, const char *path);

/* Whether path is among a repository's hooks and config. */
bool changes_is_git_setting(const struct changes *changes, const char *path);

bool change_is_dir(const struct change *change);

/* Whether it is build output or a cache, which status only counts. */
bool change_is_quiet(const struct change *change);

/* How many of them status lists. */
guint changes_count_listed(const struct changes *changes);
