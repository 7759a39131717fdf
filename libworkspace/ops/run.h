#pragma once

#include "base/event.h"
#include "policy/options.h"
#include "session/workspace.h"

/* Steps of ws_run() that are defined in other files. Other verbs use some of them too. */

/* If the current directory is in a project that has moved, brings its workspaces along. */
void follow_moved_project(const struct ws_callbacks *callbacks);

/* Calls follow_git(). A failure does not stop a verb, so it only goes to the callbacks. */
void unpin_git(struct ws_workspace *ws);

/*
 * Calls policy_load() for the workspace's project, with OPTION_SYSTEM if it has system changes.
 * Warns of settings that have no effect.
 */
int load_policy(struct policy **out, struct ws_workspace *ws,
		const struct ws_option_value *settings, const char *command, struct ws_error *err);

/* system.c. A layer that cannot be read counts as having none: the run then says why. */
bool has_system_changes(struct ws_workspace *ws);

/* Fails if the policy's roots would turn a pending change into a system change, or back. */
int system_check_roots(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);

/* Also fails if sudo could not work. Warns if the real system has changed under the layer. */
int system_check_before_run(struct ws_workspace *ws, const struct policy *policy,
			    struct ws_error *err);

/* What to type to allow the host or file of a "blocked" event, as a new string; or NULL. */
char *remedy_for(const struct policy *policy, const struct event *blocked);

/*
 * Drops each SQLite database from the layer whose rows equal those of its base. Merely reading a
 * database can copy it up, and the copy would hide the rows that the user adds later. Does nothing
 * while the workspace is mounted, since a program inside may have one open.
 */
int databases_drop_unchanged(struct ws_workspace *ws, const struct policy *policy,
			     struct ws_error *err);
