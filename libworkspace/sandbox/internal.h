#pragma once

#include "base/error.h"
#include "sandbox/sandbox.h"
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <termios.h>

/* The descriptors through which the supervisor keeps in touch. One that is not in use is -1. */
struct bwrap_channels {
	int control, net, service;
	int complaints; /* takes what bubblewrap and init say when they fail */
};

/*
 * Starts bubblewrap, with init in it, and returns its process id. Of orders, only the fields
 * about the process group need to be set.
 */
int bwrap_spawn(const struct sandbox_spec *spec, struct orders orders,
		const struct bwrap_channels *channels, struct ws_error *err);

/* Appends bubblewrap's arguments for the namespaces and privileges, as new strings. */
void bwrap_isolation(GPtrArray *arguments, bool own_network);

/*
 * A user whom only a directory service knows (LDAP, systemd-homed) would have no name inside, where
 * that service cannot be asked. The sandbox then gets a passwd file with one more line.
 */

#define ACCOUNTS_FILE "/etc/passwd"

/* The new text for this process's user, or NULL if the real file will do. */
char *account_file(void);

/* The same, from a file's text and a getpwuid(). */
char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t));

/* Returns a descriptor from which bubblewrap can read the sandbox's seccomp program. */
int filter_open(struct ws_error *err);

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

/*
 * What a machine's files tell about it, and the advice that follows. root is "/", or a directory
 * that stands in for it.
 */

/* The command that installs or updates a package, as a new string. */
char *machine_install_command(const char *root, const char *package);

/* The lines that let a container run cowfs; NULL outside one. */
const char *machine_container_fix(const char *root);

/* Why something is refused, and the lines that fix it. Both are constants. */
struct obstacle {
	const char *cause, *fix;
};

/* The kernel setting that keeps bubblewrap from making namespaces; NULL if none does. */
const struct obstacle *machine_namespace_obstacle(const char *root);

/* The first dotted number in text, as a new string; NULL if there is none. */
char *version_find(const char *text);

bool version_at_least(const char *version, const char *minimum);
