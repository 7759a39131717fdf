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

/* The variables that a sandbox gets. */

/* Whether a variable holds a credential, or the address of an agent, bus or display. */
bool variable_is_sensitive(const char *name, const char *value);

/*
 * A new environment, made from the one outside. removed gets the names of the credentials that
 * were left out, as new strings.
 */
char **sandbox_environment(const char *const *outside, const struct policy *policy,
			   const char *workspace, GPtrArray *removed);

/* XDG_RUNTIME_DIR inside, as a new string. */
char *sandbox_runtime_dir(void);

/* What cowfs adds to a coding agent's command line, in place of editing the agent's settings. */

/*
 * A new copy of argv. If it starts an agent that cowfs knows, it gains hooks that take a checkpoint
 * before each turn and tell the model where it is. The files that those need are added to files,
 * as new strings, by their names in SANDBOX_DIR.
 */
char **hooks_attach(const char *const *argv, const struct policy *policy, GHashTable *files);

/* A new checkpoint label for the JSON that an agent gives its hook, which may be NULL. */
char *hooks_label(GBytes *event);

/* The sandbox's file system: what is mounted where. */

/* Appends bubblewrap's arguments for it as new strings, and prepares the mount points in /tmp. */
int mounts_arguments(const struct sandbox_spec *spec, GPtrArray *arguments, struct ws_error *err);

/* Whether a resolved path is passed through. */
bool mounts_is_shared(const struct policy *policy, const char *path);

/* Whether a resolved path is in a root or a share, so that it means the same inside. */
bool mounts_has_workplace(const struct policy *policy, const char *path);

/* Whether a resolved path is in a system directory that every sandbox can read. */
bool mounts_is_system(const char *path);

/* Whether a resolved path is one of which each sandbox has its own, unless a root covers it. */
bool mounts_is_private(const char *path);
