#pragma once

#include "session/workspace.h"

/* -EBUSY, naming the command, while something runs. what completes "cannot ...". */
int require_idle(struct ws_workspace *ws, const char *what, const char *hint, struct ws_error *err);

/* Whether a daemon serves the workspace, or that cannot be told. */
bool is_mounted(struct ws_workspace *ws);
