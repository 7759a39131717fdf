#pragma once

#include "policy/policy.h"
#include "store/store.h"
#include <workspace.h>

/* A workspace as one verb holds it, whether or not its daemon is running. */
struct ws_workspace {
	char *name;
	char *id;      /* see registry.h */
	char *address; /* what follows -w to mean it in the current directory */
	char *project;
	char *dir; /* NULL for the empty stand-in of a project that has no workspace yet */
	struct places places;
	struct store *store;

	int pause; /* the connection on which a daemon is paused, or -1 */

	/* From struct ws_callbacks. */
	void (*notify)(const char *line);
	void (*hint)(const char *line);

	/* Private. */
	int apply_lock, verb_lock, write_lock;
	int writers, pauses; /* how deeply each is nested */
	bool editing;
	struct policy *policy;
};

/* Opens what ws_resolve() finds, or for NULL the current project's default. Clears a dead mount. */
int ws_open(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	    struct ws_error *err);

/* Sends a line to the notify callback, and then hint, unless it is NULL, to the hint callback. */
void ws_warn(const struct ws_workspace *ws, const char *hint, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Fails with a message if the project was moved or deleted. */
int ws_check_project(const struct ws_workspace *ws, struct ws_error *err);

/* The policy of the latest runs, which classifies the changes. The workspace owns them. */
int ws_policy(struct ws_workspace *ws, const struct policy **out, struct ws_error *err);

/* Stores the policy that ws_policy() returns. Hold the write lock. */
int ws_remember_policy(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);

/*
 * Keeps out other verbs that change real files or drop history, until ws_unlock() or ws_close().
 * It does not stop runs, so it may span a prompt. Without wait, -EBUSY if it is taken.
 * -EDEADLK if its holder is waiting for this process, as for a hook or an editor.
 */
int ws_lock(struct ws_workspace *ws, bool wait, struct ws_error *err);
void ws_unlock(struct ws_workspace *ws);

/* For assertions. A workspace that does not exist on disk needs no locks, and counts as locked. */
bool ws_holds_apply_lock(const struct ws_workspace *ws);
bool ws_holds_verb_lock(const struct ws_workspace *ws);
bool ws_holds_write_lock(const struct ws_workspace *ws);
bool ws_is_paused(const struct ws_workspace *ws);  /* between ws_pause() and ws_resume() */
bool ws_is_editing(const struct ws_workspace *ws); /* in the editor of a ws_edit() */

/* A new directory for temporary files, in the workspace's. Leftovers are removed later. */
int ws_make_scratch(struct ws_workspace *ws, char **path, struct ws_error *err);

/*
 * One lock for all workspaces, since they share the real files; see apply/lock.h. It fails as
 * ws_lock() does.
 */
int ws_lock_applying(struct ws_workspace *ws, bool wait, struct ws_error *err);
void ws_unlock_applying(struct ws_workspace *ws);

/* Passes a line to ws->notify. */
void ws_notify(const struct ws_workspace *ws, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * The write lock is held to change the layer, and to start or join its daemon. It comes after
 * ws_lock(), is held only briefly, and nests.
 */
int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err);
void ws_unlock_writing(struct ws_workspace *ws);
