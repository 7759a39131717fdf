#pragma once

#include "base/places.h"
#include "policy/policy.h"
#include "sandbox/wire.h"

#include <glib.h>

/*
 * Runs one command under bubblewrap. This process stays outside as the supervisor. Inside,
 * cowfs-init is process 1 and starts the command. wire.h has the protocol between the two.
 */
struct sandbox;
struct net;

struct sandbox_spec {
	const struct places *places;
	const struct policy *policy;
	const char *view;     /* real path /a/b is at view/a/b */
	const char *tmp;      /* the directory in the daemon's mount that becomes /tmp */
	const char *real_tmp; /* the real directory behind tmp */
	const char *cowfs;    /* bound in as the cowfs command; NULL for this program */
	const char *cwd;
	const char *const *argv;
	const char *const *env;
	GHashTable *files; /* name to text, read-only in SANDBOX_DIR; see also etc_append() */
	GHashTable *links; /* path in SANDBOX_DIR to a symlink's target; may be NULL */
	struct net *net;   /* the proxy, which sandbox_start() starts */

	const char *ssh_agent; /* a socket to bind at SANDBOX_SSH_AGENT, or NULL */

	/* Called by sandbox_wait() for each connection to SANDBOX_SOCKET. */
	void (*serve)(int connection, void *context);

	/* Whether acp.h filters the standard streams. It calls warn from a thread of its own. */
	bool acp;
	void (*warn)(const char *text, void *context);
	void *context;
};

/*
 * Starts the command; spec must last through sandbox_wait(). Until sandbox_free(), signals that
 * would end or stop this process go to the command, so all other threads must block them. -ECHILD
 * means that bubblewrap or init could not start: ws_doctor() may tell why.
 */
int sandbox_start(struct sandbox **out, const struct sandbox_spec *spec, struct ws_error *err);

struct sandbox_exit {
	int code;         /* 128+N after signal N; 126 or 127 if it could not be run */
	int start_error;  /* why it could not be run, or 0 */
	bool interrupted; /* it died of Ctrl-C */
};

/*
 * Waits until the command has ended, and with it all other processes inside. If the descriptor
 * cancel becomes readable first, kills them all and returns -ENOTCONN.
 */
int sandbox_wait(struct sandbox *sandbox, int cancel, struct sandbox_exit *exit,
		 struct ws_error *err);

/* Kills whatever still runs inside, and restores this process's signal mask. */
void sandbox_free(struct sandbox *sandbox);
DEFINE_SCOPED(sandbox, sandbox_free)

/* doctor.c. Tries a sandbox inside a sandbox. If only the inner one fails, returns its complaint.
 */
char *sandbox_nesting_failure(void);

/* environment.c */

/* Whether a variable holds a credential, or the address of an agent, bus or display. */
bool variable_is_sensitive(const char *name, const char *value);

/* Returns the command's environment. Adds the names of dropped credentials to removed. */
char **sandbox_environment(const char *const *outside, const struct policy *policy,
			   const char *workspace, GPtrArray *removed);

/* hooks.c */

struct hooks_target {
	const struct places *places;
	const struct policy *policy;
	const char *command; /* from profile_command() */
	const char *view;    /* as in sandbox_spec */
	GHashTable *files;   /* likewise; is added to */
	char **env;          /* the command's; may be replaced */
};

/*
 * Gives the agents of the profiles and of the command their briefing and their hooks: a checkpoint
 * before each prompt, and a report after each tool call. Returns a new array with a warning for
 * each failure.
 */
GPtrArray *hooks_install(struct hooks_target *target);

/*
 * system.c. For a run with system roots, once files is complete: links those in /etc into the view,
 * and prepares for sudo. Returns warnings as hooks_install() does.
 */
GPtrArray *system_install(struct hooks_target *target);

/* mounts.c. These take a resolved path. */

/* Whether path is bound in directly by a share rule. */
bool mounts_is_shared(const struct policy *policy, const char *path);

/* Whether path is in an overlaid root or a share. */
bool mounts_in_root_or_share(const struct policy *policy, const char *path);

/* Whether path is in a system directory that every sandbox can read. */
bool mounts_is_system(const char *path);

/* Whether each sandbox has its own version of path, as of /tmp, unless a root covers it. */
bool mounts_is_private(const char *path);
