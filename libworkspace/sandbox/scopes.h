#pragma once

#include <stdbool.h>

/*
 * Landlock scopes keep a process from signalling others outside, and from reaching their abstract
 * sockets. Landlock's file rules stay unused: they would forbid a nested sandbox its mounts.
 */

bool scopes_available(void);

/* Confines this process and its children; does nothing on a kernel without scopes. */
int scopes_enter(void);
