#pragma once

#include "verb.h"

/* Opens the workspace that the command line asks for, and prints the library's warnings. */

/* Opens the workspace that -w or $COWFS_WORKSPACE names, and recovers an interrupted apply. */
int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err);

/* For a verb whose -w may repeat: ws_locate_all() for each workspace that was asked for. */
int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err);

/* Opens a workspace from locate_workspaces(). */
int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err);

/* For a hint: " -w NAME" if -w chose the workspace that was opened last, or else "". */
const char *workspace_option(void);

/* Prints a warning from the library on standard error. */
void notify(const char *line);
