#pragma once

#include "base/error.h"

#define USUAL_STATE_HOME ".local/state" /* in home */

/* Where things are on this machine. Paths have their symlinks resolved. */
struct places {
	char *home;
	char *state;   /* workspaces, contents, history */
	char *runtime; /* mounts and sockets */
	char *config;  /* the user's config file */
};

/* Reads the environment; creates nothing. */
int places_find(struct places *places, struct ws_error *err);
void places_clear(struct places *places);

/* Creates the runtime directory, and refuses one that is not the user's alone. */
int places_make_runtime(const struct places *places, struct ws_error *err);

/* The path of one of cowfs's own programs, in the build tree or installed. */
int places_find_program(const char *name, char **path, struct ws_error *err);
