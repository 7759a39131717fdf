#pragma once

#include "verb.h"

#include "session/workspace.h"

/* Opens the workspace that -w or $COWFS_WORKSPACE names, and finishes an interrupted apply. */
int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err);

/* Finishes the interrupted applies of all workspaces but one, which may be NULL, and says so. */
void recover_workspaces(const struct places *places, const char *except);

/* That name, or NULL. */
const char *workspace_name(const struct args *args);

/* The generation of the checkpoint that an option such as --at names; 0 if it was not given. */
int64_t option_generation(struct ws_workspace *ws, const struct args *args, const char *option,
			  struct ws_error *err);

/* Refuses the verb inside a sandbox, which cannot see any workspace. */
int require_outside(const struct args *args, struct ws_error *err);
