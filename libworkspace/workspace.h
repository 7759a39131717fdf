#pragma once

#include "base/error.h"
#include "base/places.h"
#include "base/scoped.h"
#include "base/sinks.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The library's public interface. A call that can fail returns a negative errno and fills err.
 * Arguments are borrowed for the call, and the caller frees what comes back through a pointer.
 * The library never prints: lines for people go to callbacks or into results.
 */

/* Opening a workspace */

struct ws_workspace;

enum ws_open_mode {
	WS_EXISTING, /* an unknown name is -ENOENT; a missing default workspace opens as empty */
	WS_CREATE,
};

/* How the library talks to the user. Any of these may be NULL. */
struct ws_callbacks {
	void (*notify)(const char *line); /* a warning, or the reason for a wait */
	void (*hint)(const char *line);   /* what to do about the line before it */

	/* Called if the workspace belongs to a project other than the current directory's. */
	void (*foreign)(const struct ws_workspace *ws, enum ws_open_mode mode);

	/*
	 * Called before an interrupted apply is recovered. After a power cut, the paths in reverted
	 * lost their latest writes (reported once), those in damaged their data (until replaced).
	 */
	void (*opened)(const struct ws_workspace *ws, bool project_is_missing,
		       const GPtrArray *reverted, const GPtrArray *damaged);
};

/*
 * Opens the named workspace, or for NULL the current project's default one, and recovers an
 * interrupted apply.
 */
int ws_open(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	    const struct ws_callbacks *callbacks, struct ws_error *err);
void ws_close(struct ws_workspace *ws);
DEFINE_SCOPED(ws_workspace, ws_close)

/*
 * Finds the workspaces with these names, each once, without opening their stores, so a damaged one
 * can still be discarded. A NULL name means the default one. The array closes its handles.
 */
int ws_locate_all(GPtrArray **out, const GPtrArray *names, const struct ws_callbacks *callbacks,
		  struct ws_error *err);

/* Opens and recovers a workspace that ws_locate_all() found. */
int ws_open_located(struct ws_workspace **out, const struct ws_workspace *located,
		    const struct ws_callbacks *callbacks, struct ws_error *err);

/* A workspace's names and paths. They are valid until ws_close(). */
struct ws_info {
	const char *name;
	const char *address; /* what to give to -w in the current directory */
	const char *project;
	const struct places *places;
	bool exists; /* false if the project has no workspace yet, and the handle is an empty one */
};

struct ws_info ws_info(const struct ws_workspace *ws);

/* Whether the current directory is in the workspace's project, and whether in another project. */
bool ws_is_here(const struct ws_workspace *ws);
bool ws_is_foreign(const struct ws_workspace *ws);

/* Whether this process runs in a sandbox, where no workspace can be opened. */
bool ws_is_in_sandbox(void);

/* Running commands */

/* An option of 'cowfs run', such as { "net", "none" }. Lists end in an empty element. */
struct ws_option_value {
	const char *name;
	const char *value; /* NULL for a switch */
};

struct ws_option {
	const char *name;
	const char *value; /* what its argument is called; NULL for a switch */
	const char *help;
	bool repeats; /* each value adds to the earlier ones */
};

/* The options that shape a sandbox, in a static list that ends in an empty element. */
const struct ws_option *ws_sandbox_options(void);

/* Checks the names of the settings and the syntax of their values, without reading any file. */
bool ws_settings_are_valid(const struct ws_option_value *settings);

struct ws_run_options {
	const char *const *argv;
	const struct ws_option_value *settings; /* may be NULL */
	const char *cowfs; /* the sandbox's cowfs command; NULL for this program */
	bool quiet;        /* leaves blocked and changed_nothing unset */

	/*
	 * Called with the ignored trees whose real files are newer than the layer's. They were
	 * dropped and saved in checkpoint; if that is 0, another run prevented it. May be NULL.
	 */
	void (*stale)(const struct ws_workspace *ws, const GPtrArray *roots, int64_t checkpoint);
};

/* A host or a hidden file that the command was denied. */
struct ws_blocked {
	char *host, *path; /* one is NULL */
	char *remedy;      /* what to type to allow it */
};

#define WS_EXIT_NO_SANDBOX 125 /* exit_code if ws_run() fails */
#define WS_SMALL_RUN_FILES 1000

struct ws_run_result {
	int exit_code;    /* 128+N after signal N; 126 or 127 if it could not be started */
	bool interrupted; /* it died of Ctrl-C */
	int start_error;  /* the errno with which it could not be started, or 0 */
	char *start_hint; /* what to do about that, or NULL */
	bool ask_doctor;  /* ws_run() failed for a reason that ws_doctor() may know */
	int64_t event;    /* the run's entry in the log; 0 if it did not get that far */
	int64_t since;    /* its checkpoint, if it was a small run in a layer too large to sum up */
	bool was_full;    /* max-size has refused a write */
	bool changed_nothing, net_filtered, net_off;
	GPtrArray *removed_variables; /* names */
	GPtrArray *blocked;           /* struct ws_blocked */
};

/*
 * Runs a command in a sandbox and waits for it, forwarding signals. Leaves SIGPIPE ignored.
 * Fills result even if it fails. The helper programs must be beside this program, or in
 * ../libexec/cowfs from it.
 */
int ws_run(struct ws_workspace *ws, const struct ws_run_options *options,
	   struct ws_run_result *result, struct ws_error *err);
void ws_run_result_clear(struct ws_run_result *result);

/* Mounts the view at dir, or for NULL in the runtime directory, until ws_unmount(). */
int ws_mount(struct ws_workspace *ws, const char *dir, bool allow_other, char **mountpoint,
	     struct ws_error *err);

/* Undoes ws_mount() and flushes the layer. A run in progress keeps the view until it ends. */
int ws_unmount(struct ws_workspace *ws, struct ws_error *err);

/*
 * Makes a checkpoint and returns its number. A NULL ws means the sandbox that this process is in.
 * label may be NULL. A hook's checkpoint is not flushed to disk, so that the agent does not wait.
 */
int64_t ws_checkpoint(struct ws_workspace *ws, const char *label, bool is_hook,
		      struct ws_error *err);

/* Reads the JSON that an agent gives to its hook from fd, and returns a new checkpoint label. */
char *ws_hook_label(int fd);

/* Fails unless host is a HOST[:PORT] that ws_allow() takes. */
int ws_check_host(const char *host, struct ws_error *err);

/*
 * Adds host to the hosts that the project's workspaces may reach, or removes it. Calls recorded
 * once that is saved, and then warns of each line of the config that overrides it.
 */
int ws_allow(struct ws_workspace *ws, const char *host, bool allow,
	     void (*recorded)(const char *host, const char *project, bool allow, bool changed),
	     struct ws_error *err);

/* The values of one option that come from one origin, such as a config file. */
struct ws_policy_group {
	const char *section, *name;
	char *origin;
	GPtrArray *values;
};

/* Lists the rules of a run with these settings, as struct ws_policy_group ordered by section. */
int ws_list_policy(struct ws_workspace *ws, const struct ws_option_value *settings, GPtrArray **all,
		   struct ws_error *err);

/* Returns lines that say what such a run could do with each path. label formats a path. */
int ws_explain_policy(struct ws_workspace *ws, const struct ws_option_value *settings,
		      const char *const *paths,
		      char *(*label)(const struct ws_workspace *ws, const char *path),
		      GPtrArray **lines, struct ws_error *err);

enum ws_word_kind {
	WS_WORD_WORKSPACE,
	WS_WORD_CHECKPOINT,
	WS_WORD_CHANGE,
	WS_WORD_PROFILE
};

struct ws_completion {
	const char *workspace; /* NULL or "" for the default one */
	const char *typed;     /* the word so far; offer must drop those that do not match */
	char *(*format_time)(int64_t time);
	void (*offer)(const void *context, const char *word, const char *description);
	const void *context;
};

/* Calls request->offer for each word of a kind. It recovers nothing and reports no errors. */
void ws_complete(enum ws_word_kind kind, const struct ws_completion *request);

enum ws_health {
	WS_HEALTH_FINE,
	WS_HEALTH_WEAK, /* runs work, with less protection */
	WS_HEALTH_BROKEN,
};

struct ws_finding {
	enum ws_health health;
	const char *subject;
	char *text;
	char *fix; /* lines; NULL if it is fine */
};

/* Checks this machine, with a trial mount and sandbox. The array owns its struct ws_finding. */
GPtrArray *ws_doctor(void);

/* Reviewing and applying changes. Paths and other texts are raw: escape them before printing. */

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
	bool is_between, is_sparse; /* compared with a checkpoint; a sparse checkout omits paths */
	guint sparse_files;         /* how many files it omits */
	GPtrArray *specs;           /* private */
	int64_t checkpoint;         /* of a review */
};

struct ws_status_options {
	const char *const *paths;    /* files, directories or globs; NULL or none for all */
	const char *at, *since;      /* checkpoints to use in place of the view and the base */
	bool with_disposable, quick; /* quick omits FLAG_DESTROYS and FLAG_CONFLICT */
	bool whole; /* loads the changes outside paths too, as ws_git_work() needs */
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
int64_t ws_diffstat_cost(const struct change *change); /* about how many bytes that reads */
const char *version_why_lost(const struct changes *changes, const struct version *version);

/* Returns NULL unless both sides are text files. At first no hunk is chosen. */
struct hunks *ws_hunks(const struct changes *changes, const struct change *change);
void hunks_free(struct hunks *hunks);
DEFINE_SCOPED(hunks, hunks_free)
guint hunks_count(const struct hunks *hunks);
bool hunks_can_split(const struct hunks *hunks, guint index);
guint hunks_split(struct hunks *hunks, guint index); /* returns how many hunks replace it */
void hunks_render(const struct hunks *hunks, guint index, const struct line_sink *sink);
void hunks_choose(struct hunks *hunks, guint index, bool chosen);
GBytes *hunks_build(const struct hunks *hunks); /* the old text with the chosen hunks applied */

struct pick {
	const struct change *change;
	GBytes *part;     /* from hunks_build(), or NULL for the whole change */
	bool is_in_group; /* not chosen singly, so it goes only with the rest of its package */
};
GArray *picks_new(void); /* of struct pick; it frees their parts */

/* What an apply takes, and the struct change that it leaves pending, by reason. */
struct selection {
	GArray *picks;
	GPtrArray *held, *special, *ignored; /* guarded; inapplicable; ignored or scratch */
	GPtrArray *partial;                  /* chosen without the rest of a move or package */
	GHashTable *lacks;                   /* maps each of partial to a change that it needs */
	guint elsewhere;                     /* how many are outside the project or the paths */
	bool is_uncounted;                   /* elsewhere may be too low: the layer is large */
};

enum merge_favor {
	FAVOR_NONE, /* a conflict stops the merge */
	FAVOR_MINE,
	FAVOR_AGENT,
	FAVOR_MARKERS,
};

/* As the options of 'cowfs apply'. All zero makes one commit with a composed message. */
struct commit_options {
	const char *message, *branch;
	enum merge_favor favor;
	bool edit, verify, flagged, keep_commits, refs, no_commit, dry_run;
};

struct plan_conflict {
	const char *path, *why;
};

/* A real file that loses content of which git has no copy. An undo restores it for UNDO_DAYS. */
struct plan_loss {
	const char *path;
	bool is_deleted;
};
#define UNDO_DAYS 14

struct apply_report {
	guint changes;
	GPtrArray *summaries, *warnings; /* lines; there is a summary for each repository */
	GPtrArray *marked;               /* the paths that got conflict markers */
	char *history;                   /* the private history repository, if it got a commit */
};
void apply_report_clear(struct apply_report *report);

/* Valid during the callback only. Each pointer may be NULL. */
struct ws_apply_result {
	const GArray *conflicts, *losses; /* struct plan_conflict; struct plan_loss */
	bool only_in_use;                 /* each conflict is a real file that a program has open */
	const struct apply_report *report; /* NULL after conflicts, or if nothing was chosen */
	const GPtrArray *planned;          /* the struct change that a dry run would write */
	const struct selection *selection;
};

struct ws_apply_options {
	const char *const *paths; /* NULL or none for the project, or with all, for everything */
	const char *at;           /* a checkpoint to use in place of the view */
	bool all, squash;         /* squash overrides a config that keeps the sandbox's commits */
	struct commit_options commit;
	struct progress progress;

	/* Each may be NULL. choose is asked whether to take each change, and may set its part. */
	bool (*choose)(const struct changes *changes, struct pick *pick, void *context);
	void (*incomplete)(const struct selection *left, void *context); /* gets left->partial */
	void (*other_branch)(const struct gitstate_work *switched, void *context);
	bool (*confirm)(const GArray *losses, void *context); /* false stops the apply */
	void (*finished)(const struct ws_apply_result *result, void *context);
	void *context;
};

/*
 * Writes changes to the real files and commits them, all or nothing. -ECANCELED if conflicts or
 * confirm stopped it; -EDOM if commit.refs is set and a path is no directory.
 */
int ws_apply(struct ws_workspace *ws, const struct ws_apply_options *options, struct ws_error *err);

struct ws_review_result {
	bool can_retry;    /* the apply failed, so nothing has changed */
	int64_t discarded; /* how many changes */
	GPtrArray *spared; /* struct change that newer work kept from a discard; NULL before that */
};

/*
 * A review lists the changes at a checkpoint, which is a new one unless at is given. Its finish
 * applies some picks, then discards others, whose part is what to keep. Then ws_close_and_gc().
 */
int ws_review_start(struct ws_listing **out, struct ws_workspace *ws,
		    const struct ws_status_options *options, struct ws_error *err);
bool ws_review_has_conflicts(const struct ws_listing *listing, const GArray *to_apply);
int ws_review_finish(const struct ws_listing *listing, const GArray *to_apply,
		     const GArray *to_discard, const struct ws_apply_options *options,
		     struct ws_review_result *result, struct ws_error *err);

/* History and housekeeping. Results start zeroed; call their _clear(), if any, even on failure. */

struct ws_discard_options {
	const char *const *paths; /* as typed, ending in NULL; none means all, and /tmp too */
	bool keep_ignored;
	bool purge; /* frees the space at once, so the discard cannot be undone */

	/* Kept files are copied out first. This gets ws_take_truncations() then. May be NULL. */
	void (*truncated)(const struct ws_workspace *ws, const GPtrArray *events);
};

struct ws_discard_result {
	bool dropped;    /* false if there was nothing to discard */
	int64_t changes; /* how many; -1 for the whole layer, which is not read */
	int64_t spared;  /* by keep_ignored */
	bool lingers;    /* a purge could not free all the space yet */
	char *git_work;  /* names the dropped commits, branches and such, or NULL; free it */
};

/* Drops changes, so that the view shows the real files again. Call ws_close_and_gc() next. */
int ws_discard(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_discard_result *result, struct ws_error *err);

/* Drops all checkpoints and all that undo could reverse, and frees their space. Changes stay. */
int ws_discard_history(struct ws_workspace *ws, struct ws_discard_result *result,
		       struct ws_error *err);

/* Deletes an existing workspace, even one from ws_locate_all(). Uses only options->truncated. */
int ws_destroy(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_error *err);

enum ws_sync_outcome {
	SYNC_MERGED,
	SYNC_MARKED,  /* the view has conflict markers */
	SYNC_STUCK,   /* markers cannot show the conflict, so the file is unchanged */
	SYNC_DROPPED, /* an ignored or scratch tree was dropped, because the user's is newer */
	SYNC_LEFT,    /* such a tree stays, because the sandbox's is newer */
};

struct ws_synced {
	enum ws_sync_outcome outcome;
	char *path;
	const char *why; /* describes a conflict */
};

/* The result of rebasing the sandbox's commits in the work tree at top. */
struct rebased {
	char *top;
	guint moved, dropped;     /* commits; the user has the dropped ones already */
	char *obstacle, *command; /* why they were not moved, and how to do it inside; or NULL */
};

struct ws_sync_result {
	GArray *files, *trees; /* struct ws_synced by path; struct rebased, or NULL */
	bool git_changed;      /* the sandbox's git state was updated */
	int64_t checkpoint;    /* holds the state before; 0 if nothing changed */
};

/* Merges the user's newer edits into the layer, and rebases the sandbox's commits. */
int ws_sync(struct ws_workspace *ws, struct ws_sync_result *result, struct ws_error *err);
void ws_sync_result_clear(struct ws_sync_result *result);

/* What an undo or rollback did to a path. A directory that came or went is listed alone. */
struct ws_effect {
	enum {
		EFFECT_REMOVED,
		EFFECT_RESTORED,
		EFFECT_REVERTED
	} kind;
	char *path;
	bool is_dir;
};

struct ws_effects {
	GArray *list;   /* struct ws_effect, by path; nothing below a .git */
	bool git_moved; /* a repository's HEAD or refs changed */
};

struct ws_undo_result {
	char *what;                  /* the verb that was undone; NULL if there was none */
	int64_t checkpoint;          /* holds the state before that verb; 0 for an apply */
	GPtrArray *warnings;         /* lines; filled even on failure */
	GPtrArray *conflicts;        /* the paths that made the undo fail, or NULL */
	struct apply_report applied; /* if it was an apply */
	struct ws_effects effects;   /* if it was not */
	bool left_git;               /* a repository's state has changed since, and was left */
};

/* Reverses the latest apply, discard, sync or rollback not yet undone. progress may be NULL. */
int ws_undo(struct ws_workspace *ws, const struct progress *progress, struct ws_undo_result *result,
	    struct ws_error *err);
void ws_undo_result_clear(struct ws_undo_result *result);

struct ws_rollback_result {
	bool found;            /* false if no checkpoint was named and no run changed anything */
	int64_t target, saved; /* checkpoints; saved holds the state before, or is 0 if the same */
	char *label, *command; /* of target, and of the run that was picked; either may be NULL */
	int applies;           /* how many came after target; the real files keep them */
	struct ws_effects effects;
};

/*
 * Returns paths (as for a discard) to the checkpoint with that number or label. A NULL name means
 * the start of the latest run that made a listed change.
 */
int ws_rollback(struct ws_workspace *ws, const char *name, const char *const *paths,
		struct ws_rollback_result *result, struct ws_error *err);
void ws_rollback_result_clear(struct ws_rollback_result *result);

/* Copies the present layer into a new workspace, sharing contents. *address is as in ws_info. */
int ws_fork(struct ws_workspace *ws, const char *name, char **address, struct ws_error *err);

struct ws_summary {
	char *name, *address, *project; /* address is for -w; the last two are NULL if unreadable */
	char *problem;                  /* why changes and the sizes are missing, or NULL */
	char *mountpoint, *command;     /* NULL unless it is mounted, or a command runs in it */
	int64_t changes, last_use;
	int64_t size, history_size; /* bytes on disk: in all, and beyond the layer and /tmp */
};

/* Recovers an interrupted apply, and returns a struct ws_summary for each workspace, by name. */
int ws_list(const struct places *places, void (*notify)(const char *line), GArray **out,
	    struct ws_error *err);

/* Returns the log as struct event (base/event.h), oldest first. docs/history.md has the keys. */
int ws_log(struct ws_workspace *ws, GPtrArray **events, struct ws_error *err);

/* The "cut" events (a kept file was truncated) not returned before, or after since if not 0. */
GPtrArray *ws_take_truncations(struct ws_workspace *ws, int64_t since);

/* Closes ws, and collects garbage if that is due; for a large layer, in a child process. */
void ws_close_and_gc(struct ws_workspace *ws);
