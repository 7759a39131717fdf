#pragma once

#include "apply/apply.h"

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
