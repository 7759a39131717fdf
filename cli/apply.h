#pragma once

#include "verb.h"

#include "apply/apply.h"

/* The parts of apply that review shares. */

/* Reads those of apply's options that were given. Returns 0, or EXIT_USAGE after saying why. */
int read_commit_options(struct commit_options *options, const struct args *args);

/* Drops from picks made by hand each half of a move whose other half is missing, and says so. */
void leave_partial(const struct changes *changes, GArray *picks);

/*
 * Applies and reports; if may_ask, it asks before it destroys anything. Returns the exit code;
 * *is_done tells a failure from markers.
 */
int apply_picks(const struct changes *changes, const GArray *picks,
		const struct apply_options *options, bool may_ask, bool *is_done);

/* What apply and the undo of one say. */

/* A line on standard error that appears once work takes long, if that is a terminal. */
struct progress progress_on_terminal(void);

/* Removes that line. Call it before printing anything else. */
void progress_end(void);

/* The commits, the private history, warnings, and the files that got markers. */
void print_apply_report(const struct ws_workspace *ws, const struct apply_report *report);

/* The plan's conflicts and the ways out, on standard error. */
void print_conflicts(const struct ws_workspace *ws, const struct plan *plan);

/* The struct plan_loss and the way back. Unless is_complete, many in one directory share a line. */
void print_losses(const struct ws_workspace *ws, const GArray *losses, bool is_complete);

/* A line for each change that stays because the rest of its unit does. */
void print_partial(const struct ws_workspace *ws, const struct selection *selection);

/* What stays pending and how to take it. command is the start of such a call. */
void print_left_over(const struct ws_workspace *ws, const struct selection *selection,
		     const char *command, bool by_path);
