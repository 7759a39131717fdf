#pragma once

#include "workspace/settings.h"

/* Running commands, publishing their ports, and mounting the view. */

struct ws_run_options {
	const char *const *argv;
	const struct ws_option_value *settings; /* may be NULL */
	const char *cowfs; /* the sandbox's cowfs command; NULL for this program */
	bool quiet;        /* leaves blocked, hints, unpublished and changed_nothing unset */

	/*
	 * Called with the ignored trees whose real files are newer than the layer's. They were
	 * dropped and saved in checkpoint; if that is 0, another run prevented it. May be NULL.
	 */
	void (*stale)(const struct ws_workspace *ws, const GPtrArray *roots, int64_t checkpoint);
};

/* A host or a hidden file that the command was denied. */
struct ws_blocked {
	char *host, *path; /* one is NULL */
	char *remedy;      /* what to type to allow it */
	char *mask;        /* what to type to show it without its secrets, or NULL */
};

#define WS_EXIT_NO_SANDBOX 125 /* exit_code if ws_run() fails */
#define WS_SMALL_RUN_FILES 1000

struct ws_run_result {
	int exit_code;    /* 128+N after signal N; 126 or 127 if it could not be started */
	bool interrupted; /* it died of Ctrl-C */
	int start_error;  /* the errno with which it could not be started, or 0 */
	char *start_hint; /* what to do about that, or NULL */
	bool ask_doctor;  /* ws_run() failed for a reason that ws_doctor() may know */
	int64_t event;    /* the run's entry in the log; 0 if it did not get that far */
	int64_t since;    /* its checkpoint, if it was a small run in a layer too large to sum up */
	bool was_full;    /* max-size has refused a write */
	bool changed_nothing;
	const char *missed_profile;   /* of an agent that was refused its login or hosts, or NULL */
	GPtrArray *removed_variables; /* names */
	GPtrArray *blocked;           /* struct ws_blocked */
	GPtrArray *hints;    /* after a failure: a line for each likely cause that was seen */
	GArray *unpublished; /* int: ports on which servers listened inside; may be NULL */
};

/*
 * Runs a command in a sandbox and waits for it, forwarding signals. Leaves SIGPIPE ignored.
 * Fills result even if it fails. The helper programs must be beside this program, or in
 * ../libexec/cowfs from it.
 */
int ws_run(struct ws_workspace *ws, const struct ws_run_options *options,
	   struct ws_run_result *result, struct ws_error *err);
void ws_run_result_clear(struct ws_run_result *result);

/* Mounts the view at dir, or for NULL in the runtime directory, until ws_unmount(). */
int ws_mount(struct ws_workspace *ws, const char *dir, bool allow_other, char **mountpoint,
	     struct ws_error *err);

/* Undoes ws_mount() and flushes the layer. A run in progress keeps the view until it ends. */
int ws_unmount(struct ws_workspace *ws, struct ws_error *err);

/* The ports of runs in progress. Each run has a loopback of its own. */

struct ws_port {
	int outer; /* on the machine's loopback; 0 if it is not published */
	int inner;
	bool is_listening; /* a program inside listens on it */
	bool is_ephemeral; /* the kernel has probably picked inner */
};

struct ws_run_ports {
	int pid; /* of 'cowfs run' */
	char *command;
	bool is_suspended; /* then nothing more is known */
	bool has_host_network;
	GArray *ports; /* struct ws_port, by inner port */
};

/* A new array of struct ws_run_ports, with one for each run in progress. */
GPtrArray *ws_ports(const struct ws_workspace *ws);

/* Checks the form [OUTER:]INNER. */
int ws_check_ports(const char *text, struct ws_error *err);

struct ws_publish_options {
	const char *ports; /* [OUTER:]INNER; to remove, one number names either end */
	bool remove;
	int pid; /* the run; 0 for the only one, or else the one that has the port */
};

/* Publishes a port until its run ends. Always sets changed, to a new array of struct ws_port. */
int ws_publish(const struct ws_workspace *ws, const struct ws_publish_options *options,
	       GArray **changed, struct ws_error *err);
