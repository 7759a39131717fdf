#pragma once

#include "session/workspace.h"

/* gitstate_unpin(), whose failure is only worth a warning. */
void unpin_git(struct ws_workspace *ws);
