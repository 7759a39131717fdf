#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdint.h>

/* Prints messages. Control characters are escaped, so a file name cannot control the terminal. */

/* One line on standard output. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error. */
void tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints an error and its hint. Returns EXIT_FAILED. */
int fail(const struct ws_error *err);

/* "s", unless count is 1. */
const char *plural(int64_t count);
