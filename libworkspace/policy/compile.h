#pragma once

#include "policy/rule.h"

/* From settings to rules. */

/* Where a setting's value points, for its target. A path must be fit for its use. */
int setting_target(const struct policy *policy, const struct setting *setting, char **target,
		   struct ws_error *err);

/* Adds the rules of all settings, and refuses those that contradict each other. */
int policy_compile(struct policy *policy, struct ws_error *err);

/* Puts the option or the config line before an error's message. Returns rc. */
int error_in_setting(struct ws_error *err, int rc, const struct setting *setting);
