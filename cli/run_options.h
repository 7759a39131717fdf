#pragma once

#include "verb.h"

#include "policy/options.h"
#include "session/workspace.h"

/* The options that shape a sandbox, for a verb's more_options. */
const struct verb_option *sandbox_options(void);

/* The policy that those among args make in the workspace's project. command may be NULL. */
int load_policy(struct policy **out, const struct ws_workspace *ws, const struct args *args,
		const char *command, struct ws_error *err);

/* Whether one of them has a value that could be right on no machine. */
bool sandbox_options_misused(const struct args *args);
