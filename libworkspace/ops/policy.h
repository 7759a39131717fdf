#pragma once

#include "policy/options.h"
#include "session/workspace.h"

#include <jansson.h>

/* policy_load() for the workspace's project. Warns of settings that can have no effect. */
int load_policy(struct policy **out, const struct ws_workspace *ws,
		const struct option_value *settings, const char *command, struct ws_error *err);

/* What to type to allow the host or file of a "blocked" event. A new string; NULL if nothing. */
char *remedy_for(const struct policy *policy, const json_t *blocked);
