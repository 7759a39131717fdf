#pragma once

#include <glib.h>
#include <stdbool.h>

/* The latest steps of this process, which a failure prints. */

/* With verbose, every step is printed as it is made. */
void trace_start(int seed, bool verbose);

void trace(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the latest steps, the message and the seed, and exits. */
_Noreturn void trace_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
