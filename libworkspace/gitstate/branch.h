#pragma once

#include "changes/reconcile.h"

/* Notes the project's branch for gitstate_starting_branch(), unless older work is pending. */
void branch_note(struct ws_workspace *ws);

/* "from branch 'a' to 'b'" as a new string, if the user has left that branch; else NULL. */
char *branch_describe_switch(struct ws_workspace *ws);

/* As conflict_describe(), but it names such a switch where that may be the cause. */
const char *branch_describe_conflict(struct ws_workspace *ws, const char *path,
				     enum conflict conflict);
