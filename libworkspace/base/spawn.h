#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdbool.h>

/* A helper program, run to its end without a shell. */
struct spawn {
	const char *const *argv;
	const char *const *env; /* NULL: this process's */
	const char *cwd;        /* NULL: this process's */
	GBytes *input;          /* NULL: none */
	int input_fd;           /* if positive, read in place of input */
	int output_fd;          /* if positive, written in place of output */
	gboolean interactive;   /* keeps this process's three streams */
};

/* Each is followed by a NUL. */
struct spawn_result {
	GBytes *output, *errors;
};

/*
 * Returns the exit status (128+N after signal N), or a negative errno if it could not start.
 * The program gets SIGTERM if this process dies. result may be NULL.
 */
int spawn_run(const struct spawn *spawn, struct spawn_result *result, struct ws_error *err);

void spawn_result_clear(struct spawn_result *result);
#define scoped_result __attribute__((cleanup(spawn_result_clear))) struct spawn_result

/*
 * From now on spawn_run() forks from a thread that has none of this process's descriptors. A child
 * closes those that it inherits, and would hang on one of a FUSE mount that does not answer.
 */
int spawn_apart(void);

/* Whether a process or thread is gone, or has a signal pending that asks it to end. */
bool process_is_ending(int pid);

/* Waits for a child; returns as spawn_run() does. */
int spawn_wait(int pid);

/* Whether a process is stopped, as after Ctrl-Z. It would then answer nothing. */
bool process_is_suspended(int pid);
