#pragma once

#include "session/workspace.h"

/* Calls gitstate_unpin(). A failure does not stop a verb, so it only goes to the callbacks. */
void unpin_git(struct ws_workspace *ws);
