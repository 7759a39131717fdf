#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* What each target defines. It returns 0, and uses g_assert() for what must hold of any input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
