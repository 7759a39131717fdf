#pragma once

#include "output.h"

/* The questions and messages of an apply, which review and undo share. */

/* Reads those of apply's options that were given. Returns 0, or EXIT_USAGE after saying why. */
int read_commit_options(struct commit_options *options, const struct args *args);

/* The context of an apply's callbacks. */
struct apply_output {
	const struct ws_workspace *ws;
	struct ws_apply_options options;
	bool has_quit;    /* the user has answered q to apply -p */
	bool has_asked;   /* the losses were printed before the apply */
	bool is_stopped;  /* by conflicts or by the user, and that was said */
	bool has_markers; /* files got conflict markers */
};

/* Fills output->options with commit, and with callbacks that print progress and the result. */
void apply_output_init(struct apply_output *output, const struct ws_workspace *ws,
		       struct commit_options commit);

/* The exit code for the library's rc. Prints err, unless a callback has given the reason. */
int apply_exit_code(const struct apply_output *output, int rc, const struct ws_error *err);

/* A progress line on standard error, if that is a terminal. It appears once work takes long. */
struct progress progress_on_terminal(void);

/* Removes that line. Call it before printing anything else. */
void progress_end(void);

/* Prints the commits, the private history, warnings, and the files that got markers. */
void print_apply_report(const struct ws_workspace *ws, const struct apply_report *report);

/* Lists struct plan_loss. Unless is_complete, many files in one directory share a line. */
void print_losses(const struct ws_workspace *ws, const GArray *losses, bool is_complete);
