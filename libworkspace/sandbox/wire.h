#pragma once

#include <stdbool.h>

/* What the supervisor outside and the init inside agree on. Init needs nothing but libc for it. */

/* Places inside. */
#define SANDBOX_DIR "/run/cowfs"
#define SANDBOX_BIN SANDBOX_DIR "/bin"
#define SANDBOX_PROGRAM SANDBOX_BIN "/cowfs"
#define SANDBOX_INIT SANDBOX_DIR "/init"
#define SANDBOX_SOCKET SANDBOX_DIR "/socket"

/* Holds the workspace's name inside. */
#define SANDBOX_VARIABLE "COWFS_SANDBOX"

/* The descriptors that bubblewrap starts with, beyond the three streams. */
enum {
	WIRE_CONTROL = 3, /* carries struct message */
	WIRE_ORDERS,      /* a file: struct orders, then its strings */
	WIRE_STDERR,      /* the command's; descriptor 2 collects why a start failed */
	WIRE_NET,         /* for net_enter() */
	WIRE_SERVICE,     /* a socket, to listen at SANDBOX_SOCKET */
	WIRE_FILTER,      /* this and all later ones are for bubblewrap itself */
	WIRE_ACCOUNTS,
	WIRE_FILES,
};

/*
 * The command. It travels apart from bubblewrap's own arguments and environment, so that a
 * variable such as LD_PRELOAD reaches neither bubblewrap nor init.
 */
struct orders {
	int argument_count, variable_count; /* the strings: directory, arguments, variables */
	bool own_group;                     /* it leads a new process group */
	bool foreground;                    /* which gets the terminal */
	bool net, service;                  /* whether these descriptors are in use */
};

enum message_type {
	/* From init. */
	MESSAGE_READY,
	MESSAGE_NOT_RUN, /* value: the errno of exec */
	MESSAGE_STOPPED, /* value: the signal */
	MESSAGE_ENDED,   /* value: the wait status */

	/* To init. */
	MESSAGE_SIGNAL,     /* value: a signal for the command */
	MESSAGE_SIGNAL_JOB, /* value: a signal for its process group */
	MESSAGE_CONTINUE,   /* value: whether it gets the terminal */
};

struct message {
	int type, value;
};

void wire_send(int socket, enum message_type type, int value);

/* Returns false when the other side is gone. */
bool wire_receive(int socket, struct message *message);
