#pragma once

#include <git2.h>

/* Call before any use of libgit2. Starting it takes milliseconds, so only its users pay. */
void libgit2_start(void);
