#pragma once

#include "policy/policy.h"
#include "store/store.h"
#include <workspace.h>

/* The run to which a handle is confined. The fields are those of its struct run_record. */
struct confinement {
	int64_t event, checkpoint, start;
};

/* The handle of an open workspace: its names, store, policy and locks. */
struct ws_workspace {
	char *name;
	char *id;      /* the name of dir; see registry.h */
	char *address; /* what to give to -w in the current directory */
	char *project;
	char *dir; /* NULL if the project has no workspace yet; store is then empty, in memory */
	struct places places;
	struct store *store; /* NULL after ws_locate() */

	struct confinement confined; /* zero unless from ws_open_confined() */

	int pause; /* the connection to a paused daemon; -1 outside a pause, or if none runs */

	/* From struct ws_callbacks. */
	void (*notify)(const char *line);
	void (*hint)(const char *line);

	/* Private to session/. */
	int apply_lock, verb_lock, write_lock, read_lock; /* descriptors, or -1 */
	int writers, pauses; /* nesting depths of the write lock and the pause */
	bool editing;
	struct policy *policy;
};

/*
 * Opens the workspace that ws_resolve() finds, or for NULL the current project's default one.
 * Cleans up after a dead daemon. Unlike ws_open(), it leaves an interrupted apply as it is.
 */
int ws_open_name(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
		 struct ws_error *err);

/* Finds an existing workspace without opening its store, so it works on a damaged one. */
int ws_locate(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	      struct ws_error *err);

/* The same two by id, which does not depend on the current directory. */
int ws_open_id(struct ws_workspace **out, const char *id, struct ws_error *err);
int ws_locate_id(struct ws_workspace **out, const char *id, struct ws_error *err);

/* Sends a line to the notify callback, and then hint, unless it is NULL, to the hint callback. */
void ws_warn(const struct ws_workspace *ws, const char *hint, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Fails with a message if the project was moved or deleted. */
int ws_check_project(const struct ws_workspace *ws, struct ws_error *err);

/* Returns the policy of the latest runs, or the config's if there was no run. ws owns it. */
int ws_policy(struct ws_workspace *ws, const struct policy **out, struct ws_error *err);

/* Makes the next ws_policy() read it again. */
void ws_forget_policy(struct ws_workspace *ws);

/* Stores policy for ws_policy(), with the roots of earlier runs added. Hold the write lock. */
int ws_remember_policy(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);

/* The first generation under the present policy, or 0 if that is not known. */
int64_t ws_policy_since(struct ws_workspace *ws);

/* Confines the handle and its policy to a run. Takes over the run's policy. */
int ws_confine(struct ws_workspace *ws, const struct confinement *run, struct policy *policy,
	       struct ws_error *err);

/* Creates a temporary directory. If the caller does not remove it, a later cleanup does. */
int ws_make_scratch(struct ws_workspace *ws, char **path, struct ws_error *err);

/*
 * The locks, outermost first. ws_close() releases them. The first two do nothing if they are held
 * already. Without wait they fail with -EBUSY if another process has the lock, and with wait with
 * -EDEADLK if that process is waiting for this one, as for a hook or an editor.
 */

/* apply.lock is held to write real files. All workspaces share it, since they share those. */
int ws_lock_applying(struct ws_workspace *ws, bool wait, struct ws_error *err);
void ws_unlock_applying(struct ws_workspace *ws);

/* verb.lock excludes other verbs that write real files or drop history. Runs go on. */
int ws_lock(struct ws_workspace *ws, bool wait, struct ws_error *err);
void ws_unlock(struct ws_workspace *ws);

/* write.lock is held briefly, to change the layer or to start or join the daemon. It nests. */
int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err);
void ws_unlock_writing(struct ws_workspace *ws);

/*
 * A verb reads past rows and their contents without any of those. So it holds a shared lock, which
 * never waits, and gc drops no row while ws_has_readers() finds another handle with that lock.
 */
void ws_lock_reading(struct ws_workspace *ws);
void ws_unlock_reading(struct ws_workspace *ws);
bool ws_has_readers(const struct ws_workspace *ws);

/* For assertions. A workspace that does not exist on disk needs no locks, and counts as locked. */
#define ws_holds_apply_lock(ws) (!(ws)->dir || (ws)->apply_lock >= 0)
#define ws_holds_verb_lock(ws) (!(ws)->dir || (ws)->verb_lock >= 0)
#define ws_holds_write_lock(ws) (!(ws)->dir || (ws)->write_lock >= 0)
#define ws_is_paused(ws) ((ws)->pauses > 0)
#define ws_is_editing(ws) ((ws)->editing) /* in the editor of a ws_edit() */
