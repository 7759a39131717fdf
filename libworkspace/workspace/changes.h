#pragma once

#include "base/sinks.h"
#include "workspace/open.h"

/* Listing changes, and showing them as patches. */

enum change_kind {
	CHANGE_ADDED = 'A',
	CHANGE_MODIFIED = 'M',
	CHANGE_DELETED = 'D',
	CHANGE_RENAMED = 'R',
	CHANGE_RETYPED = 'T',
};

enum change_flag {
	FLAG_AUTORUN = 1 << 0,  /* the file would run by itself, as a git hook does */
	FLAG_SECRET = 1 << 1,   /* it is among the files that are hidden from the sandbox */
	FLAG_DESTROYS = 1 << 2, /* applying it removes content of which git has no copy */
	FLAG_CONFLICT = 1 << 3,
	FLAG_IGNORED = 1 << 4,
	FLAG_SCRATCH = 1 << 5,                      /* a cache or the like */
	FLAGS_GUARDED = FLAG_AUTORUN | FLAG_SECRET, /* applied only when asked for */
	FLAGS_DANGEROUS = FLAGS_GUARDED | FLAG_DESTROYS | FLAG_CONFLICT,
	FLAGS_DISPOSABLE = FLAG_IGNORED | FLAG_SCRATCH, /* by default, only counted */
};
extern const char *const change_flag_names[]; /* of flag 1 << i; ends in NULL */

struct change {
	enum change_kind kind;
	unsigned flags;
	const char *path, *old_path;          /* absolute; only a rename has old_path */
	const struct version *old, *new;      /* the file in the base, and in the view */
	struct change *moved_to, *moved_from; /* the other half, if a move is two changes */
	const char *why_autorun, *why_conflict;
	const char *disposable_root; /* the topmost ignored or scratch path that holds it */
	bool newly_ignored;          /* only the sandbox's edit to a .gitignore ignores it */
	bool behind;                 /* the real file has changed since the base */
	bool is_system;              /* in a system directory: scratch, and never applied */
	bool implied, is_database, may_be_work, repo_ignores; /* private: see changes/changes.h */
	const char *git_dir, *why_blocked;                    /* private */
};

bool change_is_dir(const struct change *change);
bool change_is_in_git_dir(const struct change *change); /* then it is applied only if named */
const char *change_why_inapplicable(const struct change *change); /* NULL if it can be applied */
char *change_warning(const struct change *change); /* explains its dangerous flags; may be "" */
char *ws_path_label(const struct ws_workspace *ws, const char *path); /* "src/a.c", "~/b" */
uint32_t version_mode(const struct version *version);                 /* 0 if nothing is there */
int64_t version_size(const struct version *version);
const char *version_target(const struct version *symlink);

struct disposable_tree {
	const char *root;
	guint files;
	bool is_dir;
};

struct disposable_total {
	guint files, deleted;
	int64_t size;
	GArray *trees; /* struct disposable_tree, the largest first */
};

struct ws_listing {
	struct ws_workspace *ws; /* must stay open */
	struct changes *changes; /* opaque: all differences between base and view, which it owns */
	GPtrArray *shown;        /* the struct change that were asked for, by path */
	struct disposable_total scratch, ignored, newly_ignored, already_ignored; /* left out */
	bool is_between, is_sparse; /* compared with another view; a sparse checkout omits paths */
	guint system_changes;       /* how many the paths match, whether shown or not */
	guint sparse_files;         /* how many files it omits */
	GPtrArray *specs;           /* private */
	int64_t checkpoint;         /* of a review */
};

struct ws_status_options {
	const char *const *paths;    /* files, directories or globs; NULL or none for all */
	const char *at, *since;      /* checkpoints to use in place of the view and the base */
	bool with_disposable, quick; /* quick omits FLAG_DESTROYS and FLAG_CONFLICT */
	bool whole; /* loads the changes outside paths too, as ws_git_work() needs */

	/* In place of since: this one's view is the old side. It must stay open. */
	struct ws_workspace *against;
};

int ws_status(struct ws_listing **out, struct ws_workspace *ws,
	      const struct ws_status_options *options, struct ws_error *err);
void ws_listing_free(struct ws_listing *listing);
DEFINE_SCOPED(ws_listing, ws_listing_free)
GPtrArray *listing_for_people(const struct ws_listing *listing); /* shown, each move a rename */
bool ws_is_running(struct ws_workspace *ws);

/* To show a directory as one line: whether that is allowed; the topmost new or deleted ones. */
bool listing_may_fold(const struct ws_listing *listing, const char *dir);
GPtrArray *listing_whole_dirs(const struct ws_listing *listing, bool are_new);

/* A listing's system changes, in short. The arrays are never NULL. */
struct ws_system_changes {
	GPtrArray *installed, *removed; /* names of packages; an upgrade counts as installed */
	GPtrArray *others;              /* struct change: the files that no package accounts for */
	char *command;                  /* does the same to the real system's packages; or NULL */
};

struct ws_system_changes *ws_system_changes(const struct ws_listing *listing);
void ws_system_changes_free(struct ws_system_changes *found);
DEFINE_SCOPED(ws_system_changes, ws_system_changes_free)

struct gitstate_commit {
	char *id, *subject;
};

/* What the sandbox has done in the repository at top, beyond changing files. */
struct gitstate_work {
	char *top, *branch;                   /* branch is NULL if HEAD is detached */
	GPtrArray *commits, *branches, *tags; /* struct gitstate_commit, oldest first; names */
	GPtrArray *unreviewed, *unreviewed_in_refs; /* files that commits hold but no diff shows */
	int stashes;
	bool created, has_switched; /* cloned or made inside; not on the user's branch */
	bool lacks_objects;         /* not all of the user's objects are safe from git gc */
};

struct ws_git_path {
	char *path;
	const char *kind, *description; /* a word for scripts; words for people, or NULL */
};

GPtrArray *ws_git_work(const struct changes *changes); /* struct gitstate_work; warns on failure */
GArray *ws_git_index(const struct ws_listing *listing, bool ignore_paths); /* struct ws_git_path */
GArray *ws_git_unreviewed(const GPtrArray *unreviewed);                    /* likewise */
GPtrArray *unreviewed_describe(const GPtrArray *unreviewed);               /* as lines */
char *git_work_describe_tags(const GPtrArray *tags);   /* "tags v1, v2, v3 and 4 more" */
char *ws_git_leftovers(const struct changes *changes); /* what no apply takes from .git, or NULL */
char *branch_describe_switch(struct ws_workspace *ws); /* NULL if the user has kept the branch */
char *ws_git_pager(const struct changes *changes); /* git's pager command; changes may be NULL */

struct ws_diff_options {
	bool for_people, as_text; /* git cannot apply a patch for people */
	bool by_words;            /* gives LINE_WORDS in place of removed and added lines */
	bool ignores_space;       /* lines that differ only in white space are equal */
	bool has_context;         /* or else 3 lines are shown around each change */
	guint context;
};

struct ws_diffstat {
	guint added, removed;
	bool is_uncounted; /* the content differs, but was not compared as text */
	bool is_binary, is_huge, is_unreadable;
};

void ws_diff(const struct ws_listing *listing, const struct ws_diff_options *options,
	     const struct line_sink *sink);
void ws_diff_one(const struct changes *changes, const struct change *change,
		 const struct line_sink *sink); /* for people */
struct ws_diffstat ws_diffstat(const struct changes *changes, const struct change *change);
struct ws_diffstat ws_diffstat_with(const struct changes *changes, const struct change *change,
				    const struct ws_diff_options *options);
int64_t ws_diffstat_cost(const struct change *change); /* about how many bytes that reads */
const char *version_why_lost(const struct changes *changes, const struct version *version);

/* Takes the files out of shown in which nothing but white space has changed. */
void listing_drop_space_changes(struct ws_listing *listing, const struct ws_diff_options *options);

/*
 * Runs the user's git difftool, or the named one, on this process's streams. It gets two
 * directories of copies, which are removed afterwards. A warning names each file that has no copy.
 */
int ws_diff_tool(const struct ws_listing *listing, const char *tool, struct ws_error *err);

/* The marks that a review saved for a change, as a new string; NULL if it has changed since. */
char *ws_review_load_marks(const struct ws_listing *listing, const struct change *change);

/*
 * marks maps each struct change of a review to any text, or to NULL for none. Unless the review is
 * of a past checkpoint, this also forgets the marks of paths that are no longer pending.
 */
int ws_review_save_marks(const struct ws_listing *listing, GHashTable *marks, bool is_past,
			 struct ws_error *err);

/*
 * Returns NULL unless both sides are text files. At first no hunk is chosen. Rendered lines tell
 * which of their words have changed.
 */
struct hunks *ws_hunks(const struct changes *changes, const struct change *change);
void hunks_free(struct hunks *hunks);
DEFINE_SCOPED(hunks, hunks_free)
guint hunks_count(const struct hunks *hunks);
guint hunks_parts(const struct hunks *hunks, guint index); /* how many a split would give */
bool hunks_can_split(const struct hunks *hunks, guint index);
guint hunks_split(struct hunks *hunks, guint index); /* returns how many hunks replace it */
void hunks_render(const struct hunks *hunks, guint index, const struct line_sink *sink);
void hunks_choose(struct hunks *hunks, guint index, bool chosen);
GBytes *hunks_build(const struct hunks *hunks); /* the old text with the chosen hunks applied */
