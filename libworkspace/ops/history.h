#pragma once

#include "layer/layer.h"
#include "session/workspace.h"
#include "store/checkpoints.h"
#include "store/log.h"

/*
 * What the verbs that work on a workspace's history share, by the file that defines it.
 * "In an edit" means inside the callback of ws_edit(). An edit has a generation of its own, and the
 * generation before it is the state that the edit started from.
 */

/* log.c: the events that undo can reverse */

/*
 * In an edit: makes a checkpoint of the state before the edit, and logs an event of type verb with
 * the checkpoint's number added to detail. Takes ownership of detail. Returns the number.
 * If detail has "inside", they count among the sandbox's checkpoints, and undo passes them over.
 */
int64_t record_edit(struct store *store, const char *verb, int64_t generation, json_t *detail);

/* Turns NULL-terminated paths into a JSON array, replacing bytes that are not UTF-8. */
json_t *record_paths(const char *const *paths);

/* Whether time is more than UNDO_DAYS ago. */
bool is_expired(int64_t time);

/* The events that undo can still reach, oldest first, in an array that owns them. */
int undoable_events(struct store *store, GPtrArray **out);

/* checkpoint.c */

#define LABEL_BYTES_MAX 200
#define TEXT_BYTES_MAX 1000 /* of a prompt or command in the log */

/*
 * Freezes the present generation and gives it a checkpoint number. label may be NULL. Unless kind
 * is CHECKPOINT_RUN, also logs a "checkpoint" event, with the keys of detail unless that is NULL.
 */
int checkpoint_make(struct ws_workspace *ws, enum checkpoint_kind kind, const char *label,
		    json_t *detail, struct checkpoint *out, struct ws_error *err);

/*
 * Finds a checkpoint by number, by label or else as label_find() does; "0" is the empty layer.
 * -ENOENT if there is none.
 */
int checkpoint_lookup(struct store *store, const char *name, struct checkpoint *out,
		      struct ws_error *err);

/* Whether a name is the number of a checkpoint rather than a label. */
bool checkpoint_is_number(const char *name);

/* Fails with -ENOENT, and says that no checkpoint has that name. */
int checkpoint_refuse_unknown(const char *name, struct ws_error *err);

/* In a transaction: removes the oldest checkpoint of a kind that the sandbox has too many of. */
int checkpoints_limit(struct store *store, enum checkpoint_kind kind);

/* Like checkpoint_lookup(), but returns the checkpoint's generation. */
int64_t checkpoint_find(struct store *store, const char *name, struct ws_error *err);

/* With more files than this, a verb does not count all changes just to mention their number. */
#define LARGE_LAYER_FILES 20000

/* label.c */

/*
 * The number of the checkpoint whose label or prompt starts with name, or was cut from it; else 0.
 * The user's come first, then prompts, then commands. Fails if different labels fit equally well.
 */
int64_t label_find(struct store *store, const char *name, struct ws_error *err);

/* The same among some "checkpoint" events. */
int64_t label_find_among(struct store *store, const GPtrArray *events, const char *name,
			 struct ws_error *err);

/* turn.c */

/*
 * Finds the latest prompt that made a listed change which is still pending: the checkpoint before
 * it, and a copy of its words. Leaves both alone if there is none.
 */
int turn_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **prompt,
		     struct ws_error *err);

/* list_cache.c */

struct list_cache {
	int64_t changes;
	int64_t present_size, past_size; /* of the contents */
	int64_t generation;              /* private */
	char *key;                       /* private, but the caller frees it */
};

/* Returns whether it knows the figures. If not, fill them in and call list_cache_write(). */
bool list_cache_read(struct list_cache *cache, struct ws_workspace *ws);
void list_cache_write(const struct list_cache *cache, struct ws_workspace *ws);

/* run_log.c */

struct run_record {
	int64_t event;      /* the id of the "run" event; 0 until it is logged */
	int64_t start;      /* the generation that the run started from */
	int64_t checkpoint; /* of that generation */
	int64_t first;      /* start, as it was before run_record_check() */
};

/* Makes the checkpoint at the start of a run, and logs the run. */
int run_record_start(struct ws_workspace *ws, const char *command, struct run_record *record,
		     struct ws_error *err);

/* If the run's checkpoint was removed meanwhile, makes the empty layer the run's start. */
void run_record_check(struct ws_workspace *ws, struct run_record *record);

/* Logs the end of a run, and syncs what it wrote to disk, except ignored and scratch files. */
int run_record_end(struct ws_workspace *ws, const struct run_record *record, int exit_code,
		   struct ws_error *err);

/*
 * Finds the latest run that made a change that status lists. Returns 1 with the checkpoint at its
 * start and a copy of its command line, or 0 if there is no such run.
 */
int run_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **command,
		    struct ws_error *err);

/* The number of that checkpoint, or 0. It reads only the log, so it skips runs that were killed. */
int64_t run_latest_counted(struct store *store);

/* mount.c */

/* Fails with -EBUSY and "cannot WHAT: ..." while a command runs in the workspace. */
int require_idle(struct ws_workspace *ws, const char *what, const char *hint, struct ws_error *err);

/* Whether a daemon serves the workspace. Also true if that cannot be found out. */
bool is_mounted(struct ws_workspace *ws);

/* discard.c */

/* In an edit: drops what the layer has at and below the sorted paths, and emptied new parents. */
int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err);

/* seen.c */

/*
 * Discards changes that the user reviewed in an earlier generation, and nothing written later.
 * picks are struct pick of seen; a pick's part is the text that the file keeps. A change that was
 * written to since, or that would take others with it, stays and is added to spared. Returns how
 * many were discarded.
 */
int discard_seen(const struct changes *seen, const GArray *picks, GPtrArray *spared,
		 struct ws_error *err);

/* restore.c: returns single paths to an earlier generation */

/* The sorted paths whose view or base differs between two diffs. The diffs own the strings. */
GPtrArray *restore_candidates(const struct layer_diff *a, const struct layer_diff *b);

/*
 * In an edit: gives each of the sorted paths the view and base that it has in earlier. A path that
 * earlier has no entry for is dropped from the layer, with everything below it.
 */
int restore_paths(struct layer *layer, const struct layer_diff *earlier, const GPtrArray *paths,
		  struct ws_error *err);

/*
 * In an edit: removes the directories above paths that diff shows as added and that are now empty.
 * Directories that have an entry in spared stay; spared may be NULL.
 */
int remove_empty_parents(struct layer *layer, const struct layer_diff *diff,
			 const struct layer_diff *spared, const GPtrArray *paths);

/* effect.c */

/* Lists how the view at generation differs from the generation before. */
int effects_find(struct ws_effects *out, struct store *store, const struct policy *policy,
		 int64_t generation);

/* kept.c: files that the policy marks keep never go back in time, or an old login would return */

struct kept;

/* In an edit, before rewinding: remembers the kept files that the layer has. */
int kept_save(struct kept **out, struct store *store, const struct policy *policy);
void kept_free(struct kept *kept);
DEFINE_SCOPED(kept, kept_free)

/* After rewinding: leaves exactly the saved kept files in the layer, or none if kept is NULL. */
int kept_restore(const struct kept *kept, struct store *store, const struct policy *policy);

/* shelf.c: /tmp is not in the layer, so a discard moves it to shelf/GENERATION for undo */

/* Whether /tmp holds anything but directories. Runs leave empty ones behind as mount points. */
bool shelf_is_needed(const struct ws_workspace *ws);

/* Moves /tmp to the shelf with one rename, and makes an empty one. generation is the discard's. */
int shelf_put(const struct ws_workspace *ws, int64_t generation, struct ws_error *err);

/* Moves shelved files back to /tmp, skipping names that are in use. Ignores errors. */
void shelf_restore(const struct ws_workspace *ws, int64_t generation);

/* Deletes each shelved /tmp, unless undoable (struct event) has its discard, made without purge. */
int shelf_prune(const struct ws_workspace *ws, const GPtrArray *undoable, struct ws_error *err);

/* fork.c */

/* The id of the last event that a fork inherited from its source; 0 if this is not a fork. */
int64_t fork_point(struct store *store);

/* gc.c */

/*
 * Expires old checkpoints and frees what neither checkpoints nor undo need. Does nothing if gc is
 * not due, or if another verb holds ws_lock() or is reading.
 */
int gc_if_due(struct ws_workspace *ws, struct ws_error *err);

int gc_make_due(struct store *store);

/* Makes gc due if rows_unheld_size() is large. */
int gc_note_unheld(struct store *store, int64_t from, int64_t to);

/* A thread that packs and collects garbage during a run from generation. ws must outlast it. */
struct gc_thread;
int gc_thread_start(struct gc_thread **out, const struct ws_workspace *ws, int64_t generation,
		    struct ws_error *err);
void gc_thread_wake(struct gc_thread *gc);
void gc_thread_wait(struct gc_thread *gc); /* until it has done what it was woken for */
void gc_thread_stop(struct gc_thread *gc);

/*
 * In the edit of a purge: removes the automatic checkpoints that hold the dropped contents, except
 * those that undo needs, and makes gc due.
 */
int gc_after_purge(struct store *store, int64_t generation);

/* pack.c */

/*
 * Stores the earlier versions of large files as deltas. It takes none of the workspace's locks, and
 * may run while that is mounted, but not in an edit. What fails stays whole, and stays due.
 */
void pack_if_due(struct ws_workspace *ws);

/* prune.c: deletes contents that no workspace refers to. Forks share pools, so it reads them all */

/* Locks out forks and other prunes until the returned descriptor is closed. */
int prune_lock(const struct places *places, struct ws_error *err);

/* Marks the workspace's pools as pending, and returns all pending pools (int). */
int prune_plan(const struct ws_workspace *ws, GArray **out, struct ws_error *err);

/*
 * Prunes pools and clears their pending marks. Hold prune_lock(). Skips a pool that an unreadable
 * workspace uses. A pool stays pending while a program has a deleted file open.
 */
int prune_pools(const struct places *places, const GArray *pools, struct ws_error *err);

/* Whether one of the workspace's pools is marked as pending. */
bool prune_is_pending(const struct ws_workspace *ws);

/* Sorts content numbers (int64_t), so that contents_have() can search them. */
void contents_sort(GArray *contents);
bool contents_have(const GArray *contents, int64_t content);
