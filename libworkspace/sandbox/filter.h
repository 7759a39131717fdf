#pragma once

#include "base/error.h"

/* Returns a descriptor from which bubblewrap can read the sandbox's seccomp program. */
int filter_open(struct ws_error *err);
