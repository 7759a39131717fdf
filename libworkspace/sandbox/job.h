#pragma once

#include <signal.h>
#include <stdbool.h>
#include <termios.h>

/*
 * Makes the supervisor and the command look like one job to a shell: signals go in, and a stop
 * comes out. The command keeps the terminal itself; the system call filter makes that safe.
 */
struct job {
	int signals;  /* readable when job_forward() has something to do */
	int terminal; /* the controlling one, or -1 */
	bool own_group;
	bool has_modes;
	struct termios modes; /* as they were at the start */
	sigset_t caught, mask_before;
};

/* Blocks the signals; a child that is forked afterwards inherits that. */
int job_begin(struct job *job);

/* Lets signals act on this process again. */
void job_end(struct job *job);

/* Whether this process's group has the terminal. */
bool job_in_foreground(const struct job *job);

/* These talk to init over control. */
void job_forward(const struct job *job, int control);
void job_stop(const struct job *job, int control, int signal);

/* After the sandbox is gone. killed says that the command had no chance to restore the modes. */
void job_reclaim_terminal(const struct job *job, bool killed);
