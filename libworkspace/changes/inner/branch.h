#pragma once

#include "session/workspace.h"

/* Notes the project's branch for inner_starting_branch(), unless older work is pending. */
void branch_note(struct ws_workspace *ws);
