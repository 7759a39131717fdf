#pragma once

#include "policy/rule.h"

/*
 * Paths are judged with symlinks resolved, so a rule about ~/.ssh has to be repeated for where
 * ~/.ssh points. This does so for the rules from number first on: the autorun ones, or all others.
 */
void policy_follow_links(struct policy *policy, guint first, bool autorun);
