#pragma once

#include "workspace/settings.h"

/* Running commands, and mounting the view. */

struct ws_run_options {
	const char *const *argv;
	const struct ws_option_value *settings; /* may be NULL */
	const char *cowfs; /* the sandbox's cowfs command; NULL for this program */
	bool quiet;        /* leaves blocked and changed_nothing unset */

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
	bool changed_nothing, net_filtered, net_off;
	const char *missed_profile;   /* of an agent that was refused its login or hosts, or NULL */
	GPtrArray *removed_variables; /* names */
	GPtrArray *blocked;           /* struct ws_blocked */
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
