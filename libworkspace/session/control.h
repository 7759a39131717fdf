#pragma once

#include "base/error.h"

/*
 * What verbs and the daemon say to each other. A message is a list of strings: on the wire, its
 * size as 32 bits, then each string with a NUL. A request starts with one of the words below. An
 * answer starts with an errno, a message and a hint, and goes on with its values.
 */

#define ASK_JOIN "join"       /* policy, command: answers the mount point and the earlier rules */
#define ASK_LEAVE "leave"     /* closing the connection does the same */
#define ASK_HOLD "hold"       /* policy: as join, until a release */
#define ASK_RELEASE "release" /* undoes a hold */
#define ASK_SAVE "save"       /* commits what has reached the daemon */
#define ASK_PAUSE "pause"     /* saves, and takes no more requests from the kernel */
#define ASK_RESUME "resume"   /* closing the connection does the same */
#define ASK_HIDE "hide"       /* reads the record of policy/carried.h again */
#define ASK_INFO "info"       /* answers the mount point and the commands of the runs */

/* What the daemon inherits. */
enum {
	DAEMON_LISTENER_FD = 3,
	DAEMON_RECORD_FD, /* locked; the daemon empties it when it ends in good order */
};

#define MESSAGE(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Fails with -ENOTCONN if the other side has gone. Free messages with g_strfreev(). */
int control_receive(int connection, char ***message);

/* Sends a request and returns what the daemon does. values may be NULL. */
int control_ask(int connection, const char *const *request, char ***values, struct ws_error *err);

int control_answer(int connection, int rc, const struct ws_error *err, const char *const *values);
