#pragma once

#include "base/places.h"
#include "policy/policy.h"
#include "sandbox/wire.h"

#include <glib.h>

/* One command in a sandbox, as the process outside supervises it. */
struct sandbox;
struct net;

struct sandbox_spec {
	const struct places *places;
	const struct policy *policy;
	const char *view;     /* real path /a/b is at view/a/b */
	const char *tmp;      /* becomes /tmp */
	const char *real_tmp; /* the directory behind it */
	const char *cowfs;    /* bound in as the cowfs command; NULL for this program */
	const char *cwd;
	const char *const *argv;
	const char *const *env;
	GHashTable *files; /* name to text, read-only in SANDBOX_DIR; may be NULL */
	struct net *net;   /* started here; NULL for no way out */

	/* Answers a connection to SANDBOX_SOCKET, within sandbox_wait(). May be NULL. */
	void (*serve)(int connection, void *context);
	void *context;
};

/*
 * Starts the command; spec must outlive the sandbox. From here until sandbox_free(), signals that
 * would end or stop this process go to the command, so any other thread must block them.
 * -ECHILD means that this machine gave no isolation: checkup.h may tell why.
 */
int sandbox_start(struct sandbox **out, const struct sandbox_spec *spec, struct ws_error *err);

struct sandbox_exit {
	int code;         /* 128+N after signal N; 126 or 127 if it could not be run */
	int start_error;  /* why it could not be run, or 0 */
	bool interrupted; /* it died of Ctrl-C */
};

/*
 * Returns when the command and all that it started have ended. Should the descriptor alarm become
 * readable first, it ends them and returns -ENOTCONN.
 */
int sandbox_wait(struct sandbox *sandbox, int alarm, struct sandbox_exit *exit,
		 struct ws_error *err);

/* Ends whatever still runs. */
void sandbox_free(struct sandbox *sandbox);
DEFINE_SCOPED(sandbox, sandbox_free)
