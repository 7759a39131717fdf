#pragma once

#include "policy/rule.h"
#include "session/workspace.h"

/* A policy as people read it. */

/* Prints all of it, grouped by where each rule comes from. */
void print_policy(const struct ws_workspace *ws, const struct policy *policy);

/* Prints one indented line: the rule as its option, and its source. */
void print_rule(const struct ws_workspace *ws, const struct rule *rule);
