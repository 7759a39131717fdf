#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdint.h>

/* Lines for people. Whatever they hold is escaped, so it cannot steer the terminal. */

/* One line on standard output. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error. */
void tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints an error and its next step. Returns EXIT_FAILED. */
int fail(const struct ws_error *err);

/* "s", unless count is 1. */
const char *plural(int64_t count);
