#pragma once

#include "session/workspace.h"

/* Closes the workspace, and frees space if that is due. With a large layer it does not wait. */
void close_and_gc(struct ws_workspace *ws);
