#pragma once

#include <stdbool.h>

/* What the supervisor outside shares with cowfs-init inside. It needs only libc. */

/* Paths inside the sandbox. */
#define SANDBOX_DIR "/run/cowfs"
#define SANDBOX_BIN SANDBOX_DIR "/bin"
#define SANDBOX_PROGRAM SANDBOX_BIN "/cowfs"
#define SANDBOX_SUDO_BIN SANDBOX_DIR "/sbin" /* exists only with --system */
#define SANDBOX_APT_CONFIG "apt.conf"        /* in SANDBOX_DIR */
#define SANDBOX_INIT SANDBOX_DIR "/init"
#define SANDBOX_SOCKET SANDBOX_DIR "/socket"
#define SANDBOX_SSH_AGENT SANDBOX_DIR "/ssh-agent"

/* With this first argument, cowfs-init enters the scopes and runs the rest. */
#define INIT_SCOPED "--scoped"

/* The environment variable that holds the workspace's name inside. */
#define SANDBOX_VARIABLE "COWFS_SANDBOX"

/* The descriptors that bubblewrap starts with, besides the standard streams. */
enum {
	WIRE_CONTROL = 3, /* carries struct wire_message */
	WIRE_COMMAND,     /* a file: struct wire_command, then its strings */
	WIRE_STDERR,      /* the command's standard error; descriptor 2 takes errors of the setup */
	WIRE_NET,         /* for net_enter() */
	WIRE_SERVICE,     /* a socket that init binds to SANDBOX_SOCKET */
	WIRE_FILTER, /* the seccomp filter; this and all later ones are for bubblewrap itself */
	WIRE_ACCOUNTS,
	WIRE_FILES,
};

/*
 * The header of the command. It is passed in a file, not as bubblewrap's arguments and environment,
 * so that a variable such as LD_PRELOAD reaches neither bubblewrap nor init.
 */
struct wire_command {
	int argument_count, variable_count; /* the strings: directory, arguments, variables */
	bool own_group;                     /* the command leads a new process group */
	bool foreground;                    /* that group gets the terminal */
	bool net, service;                  /* WIRE_NET and WIRE_SERVICE are in use */
};

enum message_type {
	/* From init. */
	MESSAGE_WAITING, /* it starts the command after a MESSAGE_START */
	MESSAGE_READY,
	MESSAGE_NOT_RUN, /* value: the errno of exec */
	MESSAGE_STOPPED, /* value: the signal */
	MESSAGE_ENDED,   /* value: the wait status */

	/* To init. */
	MESSAGE_START,
	MESSAGE_SIGNAL,     /* value: a signal for the command */
	MESSAGE_SIGNAL_JOB, /* value: a signal for its process group */
	MESSAGE_CONTINUE,   /* value: whether it gets the terminal */
};

struct wire_message {
	int type, value;
};

void wire_send(int socket, enum message_type type, int value);

/* Returns false when the other side is gone. */
bool wire_receive(int socket, struct wire_message *message);

/*
 * Landlock scopes keep a process from signalling others outside, and from reaching their abstract
 * sockets. Landlock's file rules stay unused: they would forbid a nested sandbox its mounts.
 */

bool scopes_available(void);

/* Confines this process and its children; does nothing on a kernel without scopes. */
int scopes_enter(void);
