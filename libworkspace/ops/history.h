#pragma once

#include "apply/apply.h"
#include "layer/diff.h"
#include "layer/layer.h"
#include "layer/version.h"
#include "policy/policy.h"
#include "session/workspace.h"
#include "store/checkpoints.h"

#include <glib.h>

/* What discard, sync and rollback leave in the log, and how long that can be undone. */

#define NS_PER_DAY (NS_PER_SECOND * 24 * 60 * 60)

/*
 * In an edit: makes a checkpoint of the state that it met, and logs it with that number under
 * "checkpoint". Takes over detail. Returns the number.
 */
int64_t record_edit(struct store *store, const char *verb, int64_t generation, json_t *detail);

/* The NULL-terminated paths, which may be any bytes, as an array. */
json_t *record_paths(const char *const *paths);

int64_t event_number(const struct event *event, const char *key);
bool event_flag(const struct event *event, const char *key);

/* Whether a time lies further back than undo reaches. */
bool is_expired(int64_t time);

/* The events that undo has yet to pass, oldest first. The array owns them. */
int undoable_events(struct store *store, GPtrArray **out);

/* Marks states of the layer, and finds them again. */

#define LABEL_BYTES_MAX 200

/* Of the checkpoints that the sandbox made, only so many of the newest are kept. */
#define INSIDE_CHECKPOINTS_MAX 200

/*
 * Marks the present state; it copies nothing. label may be NULL. The user's and the sandbox's get
 * an event in the log, with the keys "checkpoint", "label" and "inside".
 */
int checkpoint_make(struct ws_workspace *ws, enum checkpoint_kind kind, const char *label,
		    struct checkpoint *out, struct ws_error *err);

/* Finds a checkpoint by number, or else by label; 0 is the empty layer. -ENOENT if none. */
int checkpoint_lookup(struct store *store, const char *name, struct checkpoint *out,
		      struct ws_error *err);

/* The same, returning its generation. */
int64_t checkpoint_find(struct store *store, const char *name, struct ws_error *err);

/* Runs in the log. Their event has "command" and "checkpoint", then "exit", "ended", "changes". */

struct run_record {
	int64_t event; /* 0 until it is in the log */
	int64_t start; /* the generation that the run met */
};

/* Makes the checkpoint at the start of a run, and logs it. */
int run_record_start(struct ws_workspace *ws, const char *command, struct run_record *record,
		     struct ws_error *err);

/* Logs the end of a run, and makes what it wrote durable, apart from build output and caches. */
int run_record_end(struct ws_workspace *ws, const struct run_record *record, int exit_code,
		   struct ws_error *err);

/* Finds the start of the latest run that made a listed change. Returns 1, or 0 if there is none. */
int run_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **command,
		    struct ws_error *err);

/* The number of that checkpoint as far as the log alone tells, or 0. */
int64_t run_latest_counted(struct store *store);

/* -EBUSY, naming the command, while something runs. what completes "cannot ...". */
int require_idle(struct ws_workspace *ws, const char *what, const char *hint, struct ws_error *err);

/* Whether a daemon serves the workspace, or that cannot be told. */
bool is_mounted(struct ws_workspace *ws);

/* Sets of paths that own their strings. */

GHashTable *paths_new(void);
/* Adds path and the directories above it. The set must have those for all that it holds. */
void paths_add_with_parents(GHashTable *paths, const char *path);

/* Drops changes. The "discard" event has "paths", "changes", "purged" and "checkpoint". */

struct discard_request {
	const char *const *paths; /* as typed, and NULL-terminated; without any, all */
	bool keep_ignored;
	bool purge;
};

struct discard_report {
	bool dropped;    /* false if there was nothing to do */
	int64_t changes; /* how many; -1 for a whole layer, which is not read */
	int64_t spared;
	bool lingers; /* of a purge: some of the space could not be freed yet */
};

/* Drops some of the layer: it needs paths or keep_ignored. */
int discard_some(struct ws_workspace *ws, const struct discard_request *request,
		 struct discard_report *report, struct ws_error *err);

/* In an edit: has the sorted paths of scan follow the real files again. */
int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err);

/*
 * Drops the whole layer and empties its /tmp, in a time that does not depend on their size. Close
 * the workspace next, and call history_gc() on a new handle to do the bulk of the work.
 */
int discard_all(struct ws_workspace *ws, struct discard_report *report, struct ws_error *err);

/* Removes a workspace with its history and space. It needs no store, so a damaged one can go. */
int discard_for_good(struct ws_workspace *ws, struct ws_error *err);

/*
 * Removes the directories above paths that are now empty and were added in scan, unless spared,
 * which may be NULL, has them too.
 */
int prune_emptied(struct layer *layer, const struct layer_diff *diff,
		  const struct layer_diff *spared, const GPtrArray *paths);

/* Turns single paths back to an earlier generation, leaving the rest of the layer alone. */

/* The paths whose view or base differs between two scans, sorted. They belong to the scans. */
GPtrArray *restore_candidates(const struct layer_diff *a, const struct layer_diff *b);

/*
 * Gives each of the sorted paths the view and base that it has in earlier. One that earlier does
 * not touch follows the real files again, with all below it.
 */
int restore_paths(struct layer *layer, const struct layer_diff *earlier, const GPtrArray *paths,
		  struct ws_error *err);

/* Files that the policy marks keep are outside history: an old login token must not come back. */
struct kept;

/* Before an edit that turns time back: notes the kept files that are not yet on the real disk. */
int kept_note(struct kept **out, struct store *store, const struct policy *policy);
void kept_free(struct kept *kept);
DEFINE_SCOPED(kept, kept_free)

/* After it: the layer holds those again, and no others. With a NULL kept it holds none. */
int kept_reinstate(const struct kept *kept, struct store *store, const struct policy *policy);

/* What an edit did to the view, for people. Its cost follows the rows that the edit wrote. */

enum effect_kind {
	EFFECT_REMOVED,
	EFFECT_RETURNED, /* it was not there */
	EFFECT_REVERTED,
};

/* A directory that came or went stands for all in it. */
struct effect {
	enum effect_kind kind;
	char *path;
	bool is_dir;
};

struct effects {
	GArray *list;   /* struct effect, by path; nothing below a .git */
	bool git_moved; /* a repository's HEAD or refs changed */
};

/* Compares the view in the edit's generation with the one before. */
int effects_find(struct effects *out, struct store *store, const struct policy *policy,
		 int64_t generation);
void effects_clear(struct effects *effects);

/* The workspace's /tmp is no part of the layer. A discard sets it aside, for undo to bring back. */

/* Whether /tmp holds more than the empty directories on which a run mounts. */
bool shelf_is_needed(const struct ws_workspace *ws);

/* Empties /tmp, in one rename. generation is the discard's. */
int shelf_put(const struct ws_workspace *ws, int64_t generation, struct ws_error *err);

/* Brings back what it can. A name that has been taken since stays as it is. */
void shelf_restore(const struct ws_workspace *ws, int64_t generation);

/* Removes what was set aside, but for the discards among events (struct event) that undo needs. */
int shelf_clear(const struct ws_workspace *ws, const GPtrArray *events, struct ws_error *err);

/*
 * Makes the workspace called name from the present state of ws, whose programs keep running. The
 * two share contents. Checkpoints, undo, /tmp and kept files stay behind. Both get a "fork" event
 * with "name" and "from".
 */
int history_fork(struct ws_workspace *ws, const char *name, struct ws_error *err);

/* The id of the latest event from before a workspace was forked, or 0. */
int64_t fork_point(struct store *store);

/* Thins old checkpoints, and frees what neither they nor undo need. */

/* Whether history_gc() has work to do. It costs a few small reads. */
bool history_needs_gc(struct ws_workspace *ws);

/* Does nothing while another verb holds ws_lock(), or while the workspace is mounted. */
int history_gc(struct ws_workspace *ws, struct ws_error *err);

/* Makes the next history_gc() due. */
int gc_soon(struct store *store);

/* In a purging edit: removes the automatic checkpoints that hold what it dropped. */
int expire_for_purge(struct store *store, int64_t generation);

/* Deletes the contents that no workspace refers to. Forks share them, so this looks at all. */

/* Keeps out forks and other sweeps for as long as the returned descriptor is open. */
int prune_lock(const struct places *places, struct ws_error *err);

/* The pools (int) of a workspace and those left over, noted as left over until they are swept. */
int prune_plan(const struct ws_workspace *ws, GArray **out, struct ws_error *err);

/*
 * Hold the lock. A pool stays left over while the workspace that adds to it is mounted, since a
 * program may hold a file that never got a row, or while one that uses it cannot be read.
 */
int prune_pools(const struct places *places, const GArray *pools, struct ws_error *err);

/* Whether the workspace uses a pool that is left over. */
bool prune_is_owed(const struct ws_workspace *ws);

/* Sorts contents (int64_t) for contents_have(). */
void contents_sort(GArray *contents);
bool contents_have(const GArray *contents, int64_t content);

/* What there is to say about each of the user's workspaces. */

struct survey {
	char *name;
	char *project; /* NULL if that cannot be read */
	char *problem; /* why the numbers are missing, or NULL */
	char *mountpoint;
	char *command; /* one that is running, or NULL */
	int64_t changes, last_use;

	/* Disk space in bytes. What forks share counts for each of them. */
	int64_t size;
	int64_t history_size; /* of size: the database, and what only checkpoints and undo hold */
};

/* *surveys is a new array of struct survey, by name. A damaged workspace is no failure. */
int survey_all(const struct places *places, GArray **surveys, struct ws_error *err);

/* Returns the layer to a checkpoint. The "rollback" event has "to", "paths" and "checkpoint". */

struct rollback_report {
	struct checkpoint target; /* all zero if no run has made a change */
	char *command; /* of the run that the target is the start of, if that was looked for */
	int64_t saved; /* the checkpoint of the state before; 0 if that was the same */
	int applies;   /* how many lie between, and stay in the real files */
	struct effects effects;
};

void rollback_report_clear(struct rollback_report *report);
#define scoped_rollback_report                                                                     \
	__attribute__((cleanup(rollback_report_clear))) struct rollback_report

/*
 * A NULL name is the start of the latest run that made a listed change. paths are as typed, and
 * NULL-terminated; without any, it is the whole layer. report must start zeroed.
 */
int history_rollback(struct ws_workspace *ws, const char *name, const char *const *paths,
		     struct rollback_report *report, struct ws_error *err);

/* Takes back one edit path by path, around the work that was done since. */

struct revert_report {
	GPtrArray *conflicts; /* paths that changed since, and do not merge; the array owns them */
	bool left_git;        /* a repository's state changed since, and stays as it is */
};

/*
 * In the edit of generation, reverts the one of undone. Where both changed a file that is ignored
 * or scratch, the later one stays; other conflicts fail with -EEXIST before anything is written.
 */
int revert_edit(struct ws_workspace *ws, int64_t undone, int64_t generation,
		struct revert_report *report, struct ws_error *err);

/* Reverses the latest apply, discard, sync or rollback that is not undone. */

struct undo_report {
	char *what;          /* the verb, or NULL if there was nothing to undo */
	int64_t checkpoint;  /* of the state before it; 0 for an apply */
	GPtrArray *warnings; /* of git state that was dropped first, also if it then fails */
	struct apply_report applied;
	struct effects effects;
	struct revert_report reverted;
};

void undo_report_clear(struct undo_report *report);
#define scoped_undo_report __attribute__((cleanup(undo_report_clear))) struct undo_report

/* report must start zeroed; it names the conflicts of a refusal. progress may be NULL. */
int history_undo(struct ws_workspace *ws, const struct progress *progress,
		 struct undo_report *report, struct ws_error *err);
