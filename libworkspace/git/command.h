#pragma once

#include <glib.h>

/*
 * For a shell command in git's config, which git runs in the work tree top. Returns it with the
 * scripts that it starts named by absolute path, and appends those paths to scripts.
 * It reads only plain commands: it follows no "cd" and no variable but HOME.
 */
char *command_anchor(const char *command, const char *top, const char *home, GPtrArray *scripts);
