#pragma once

#include "workspace/apply.h"

/* History and housekeeping. Results start zeroed; call their _clear(), if any, even on failure. */

struct ws_discard_options {
	const char *const *paths; /* as typed, ending in NULL; none means all, and /tmp too */
	bool keep_ignored;
	bool system; /* only the system changes, and not /tmp; goes without paths */
	bool purge;  /* frees the space at once, so the discard cannot be undone */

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
	GArray *list;   /* struct ws_effect, by path; of a .git, only hooks and config */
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
	char *prompt;          /* the one that ws_rollback_turn() picked, or NULL */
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

/* Returns the layer to before the latest prompt that made a listed change, still pending. */
int ws_rollback_turn(struct ws_workspace *ws, struct ws_rollback_result *result,
		     struct ws_error *err);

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

/* The same, but only the runs, prompts, commands and verbs that changed the typed paths. */
int ws_log_paths(struct ws_workspace *ws, const char *const *paths, GPtrArray **events,
		 struct ws_error *err);

/* The same for a listed change, without what was applied, discarded or rolled back. */
int ws_log_change(const struct changes *changes, const struct change *change, GPtrArray **events,
		  struct ws_error *err);

/* The "cut" events (a kept file was truncated) not returned before, or after since if not 0. */
GPtrArray *ws_take_truncations(struct ws_workspace *ws, int64_t since);

/* Closes ws, and collects garbage if that is due; for a large layer, in a child process. */
void ws_close_and_gc(struct ws_workspace *ws);
