#pragma once

#include "session/workspace.h"

/*
 * Merely reading a database can copy it into the layer, where it would hide the rows that the user
 * adds later. This drops each database whose rows are those of its base. It does nothing while the
 * workspace is mounted, since a program inside may have one open.
 */
int databases_release(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);
