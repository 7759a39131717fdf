#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * The protocol of the daemon's control socket. A message is a list of strings: a 32-bit size, then
 * each string with its NUL. A request is one of the words below, then its arguments. An answer is
 * an errno, an error message and a hint, then its values.
 */

/* Adds a run. Takes a packed policy and a command; answers the mount point and the prior policy. */
#define ASK_JOIN "join"
#define ASK_LEAVE "leave"     /* ends a join, as closing the connection does */
#define ASK_HOLD "hold"       /* a join without a command, which outlasts the connection */
#define ASK_RELEASE "release" /* ends a hold */
#define ASK_SAVE "save"       /* commits the daemon's pending changes to the store */
#define ASK_PAUSE "pause"     /* saves, and blocks FUSE requests */
#define ASK_RESUME "resume"   /* ends a pause, as closing the connection does */
#define ASK_HIDE "hide"       /* reloads the hidden paths that moved_secrets_add() has recorded */
#define ASK_IDLE "idle"       /* stops the daemon's own reads through the mount */
#define ASK_INFO "info"       /* answers the mount point and the command of each run */
#define ASK_OPEN "open"       /* answers the content of each deleted file that may still be open */
#define ASK_LINKS "links"     /* answers the real symlinks out of the roots that were read */

/* Answers two times, or 0: until when a second run, and a hold, have shared the view. */
#define ASK_SHARED "shared"

/* The descriptors that the daemon inherits. */
enum {
	DAEMON_LISTENER_FD = 3,
	DAEMON_RECORD_FD, /* its locked record (see daemon.h), which it truncates on a clean exit */
};

#define MESSAGE(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Returns a socket that is connected to path, or that listens there. */
int control_open(const char *path, bool listening);

/* Reads one message, to be freed with g_strfreev(). -ENOTCONN if the peer has gone. */
int control_receive(int connection, char ***message);

/* Sends a request and waits for the answer. Returns the daemon's result. values may be NULL. */
int control_ask(int connection, const char *const *request, char ***values, struct ws_error *err);

/* The daemon's side: sends rc, err and values as the answer to a request. */
int control_answer(int connection, int rc, const struct ws_error *err, const char *const *values);
