#pragma once

#include "verb.h"

#include "workspace.h"

/* The options that shape a sandbox, for a verb's more_options. */
const struct verb_option *sandbox_options(void);

/* A new list of those that were given. It points into args. */
struct option_value *sandbox_settings(const struct args *args);
