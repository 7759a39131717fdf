#pragma once

#include "workspace/open.h"

/*
 * --allow-fetch. In the sandbox, git starts cowfs in place of ssh and of its HTTP helper. That asks
 * the run's supervisor, which starts
 *
 *	cowfs __fetch PROJECT LAYER CONTENT-DIR RUN-EVENT DENIED-HOST...
 *
 * outside. That process connects to git-upload-pack with the user's credentials, and hands the
 * connection in. Whatever else git wants goes to the usual programs inside.
 */

#define WS_FETCH "__fetch"

/* In the process outside. words are those after WS_FETCH, and end in NULL. */
int ws_fetch_serve(const char *const *words);

/* In a sandbox: whether program, which is argv[0], names one of these stand-ins. */
bool ws_is_transport(const char *program);

/* Acts as that program, and returns its exit code. Fills err if there is something to say. */
int ws_transport(const char *const *argv, struct ws_error *err);
