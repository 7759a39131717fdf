#pragma once

#include "verb.h"

#include "session/workspace.h"

/* Opens the workspace that -w or $COWFS_WORKSPACE names, and finishes an interrupted apply. */
int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err);

/*
 * For a verb whose -w may repeat: a new array of each workspace that is meant, as from ws_locate().
 * Says so of those that are another repository's.
 */
int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err);

/* Opens one of those. */
int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err);

/* For a hint: " -w NAME" if -w chose the workspace that was opened last, or else "". */
const char *workspace_option(void);

/* Prints a line of the library's. */
void notify(const char *line);

/* The generation of the checkpoint that an option such as --at names; 0 if it was not given. */
int64_t option_generation(struct ws_workspace *ws, const struct args *args, const char *option,
			  struct ws_error *err);
