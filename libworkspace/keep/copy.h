#pragma once

#include "layer/version.h"
#include "session/workspace.h"

/*
 * Brings the real file at path up to the view's version of it, after which the layer can drop its
 * own. If both have changed, the outcome is as if both had written to one file: what each appended
 * is there, and otherwise the later write stands. -ESTALE if the real file changes meanwhile.
 */
int keep_copy(struct ws_workspace *ws, const char *path, const struct version *view,
	      struct ws_error *err);
