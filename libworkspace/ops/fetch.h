#pragma once

#include "ops/inside_verb.h"
#include "sandbox/wire.h"

/*
 * --allow-fetch; see workspace/fetch.h. A request is FETCH_REQUEST and an address (git/remotes.h).
 * The answer is a socket, and then an errno if the transport fails; or at once an errno. No text
 * goes in, since the messages of ssh, git and credential helpers may quote a credential.
 */

#define FETCH_REQUEST "fetch"
#define FETCH_CONNECT "stateless-connect git-upload-pack\n" /* see gitremote-helpers(7) */

/* The errnos with a meaning of their own. */
enum {
	FETCH_BUSY = EAGAIN,
	FETCH_UNLISTED = ENXIO,
	FETCH_DENIED = EPERM,
	FETCH_OLD_SERVER = EPROTONOSUPPORT,
	FETCH_NO_LOGIN = EACCES,
	FETCH_UNTRUSTED = EKEYREJECTED,
	FETCH_UNREACHABLE = EHOSTUNREACH,
	FETCH_NO_REPOSITORY = ENOENT,
};

/* Inside, git's exec path is a directory of symlinks: to cowfs, or else to git's own programs. */
#define FETCH_EXEC_PATH SANDBOX_DIR "/git-core"
#define FETCH_REAL_EXEC_PATH SANDBOX_DIR "/real-git-core"
#define FETCH_SSH FETCH_EXEC_PATH "/cowfs-ssh"
#define FETCH_SSH_VARIABLE "COWFS_GIT_SSH_COMMAND" /* what GIT_SSH_COMMAND was */

/* If the policy allows fetching, adds what a sandbox needs to *env and links (see sandbox_spec). */
int fetch_prepare(const struct ws_workspace *ws, const struct policy *policy, char ***env,
		  GHashTable *links, struct ws_error *err);

/* In the supervisor: starts the process that answers on connection, or refuses. Never waits. */
void fetch_start(struct verb_processes *processes, int connection, const struct ws_workspace *ws,
		 const struct policy *policy, int64_t run_event, const char *address);
