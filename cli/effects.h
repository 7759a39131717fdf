#pragma once

#include "ops/effect.h"
#include "session/workspace.h"

/* Lists the first of what a rollback or an undo did to the view. */
void print_effects(const struct ws_workspace *ws, const struct effects *effects);
