#pragma once

#include "sandbox/sandbox.h"

#include <pwd.h>
#include <signal.h>
#include <termios.h>

/* What the files of sandbox/ share with each other. */

/* The descriptors that connect the supervisor with the sandbox. An unused one is -1. */
struct bwrap_channels {
	int control, net, service; /* see WIRE_CONTROL, WIRE_NET and WIRE_SERVICE */
	int errors;                /* a memfd: the standard error of bubblewrap and init */
	const int *streams;        /* the command's three standard ones; -1 for this process's */
};

/* Starts bubblewrap and returns its process id. Of header, set only own_group and foreground. */
int bwrap_spawn(const struct sandbox_spec *spec, struct wire_command header,
		const struct bwrap_channels *channels, struct ws_error *err);

/* Appends copies of strings to an array. The list ends in NULL. */
G_GNUC_NULL_TERMINATED void bwrap_append(GPtrArray *arguments, ...);

/* Appends bubblewrap's arguments for the namespaces and privileges. */
void bwrap_isolation(GPtrArray *arguments, bool own_network);

/* Appends bubblewrap's arguments for all mounts, and prepares the mount points in /tmp. */
int mounts_arguments(const struct sandbox_spec *spec, GPtrArray *arguments, struct ws_error *err);

/* If the policy limits memory, puts systemd-run before arguments, and adds what it needs to *env.
 */
int scope_wrap(const struct policy *policy, GPtrArray *arguments, char ***env,
	       struct ws_error *err);

/* Refuses if the policy limits memory, and the cgroup of bubblewrap, which has started, does not.
 */
int scope_check(const struct policy *policy, pid_t bwrap, struct ws_error *err);

/* The limit for a text of /proc/PID/cgroup, with cgroup v2 mounted at cgroups; else INT64_MAX. */
int64_t scope_memory_max(const char *membership, const char *cgroups);

/* Does nothing where the kernel does not allow it. init is the sandbox's first process. */
void pids_start_at_random(pid_t init);

#define ETC_DIR "/etc"

/* Whether the real directories above path, which is in /etc, let etc_append() add it. */
bool etc_can_add(const char *path);

/*
 * Appends bubblewrap's arguments for an /etc that also has those of a sandbox_spec's files whose
 * names lie there. Returns false, and appends nothing, if there is no such file.
 */
bool etc_append(GPtrArray *arguments, GHashTable *files);

/* Makes a symlink and its parents in the view, unless it is there. Follows none of the layer's. */
int link_in_view(const char *view, const char *path, const char *destination);

/* system.c. The file in the view over which the sandbox_spec's file name is bound, or NULL. */
char *system_file_to_cover(const struct policy *policy, const char *view, const char *name);

/* Appends bubblewrap's arguments for the sandbox's sudo. */
int system_append_sudo(const struct policy *policy, GPtrArray *arguments, struct ws_error *err);

#define ACCOUNTS_BYTES_MAX (16 << 20)

/* Returns a descriptor from which bubblewrap can read the sandbox's seccomp filter. */
int filter_open(struct ws_error *err);

/* XDG_RUNTIME_DIR inside, as a new string. */
char *sandbox_runtime_dir(void);

/*
 * Job control. To a shell, the supervisor and the command look like one job: the supervisor
 * forwards signals, and stops when the command stops. The command uses the terminal directly; the
 * seccomp filter makes that safe.
 */
struct job {
	int signals;    /* a signalfd, for job_forward() */
	int terminal;   /* the controlling terminal, or -1 */
	bool own_group; /* the command gets a process group of its own */
	bool has_modes;
	struct termios modes; /* as they were at the start */
	sigset_t caught, mask_before;
};

/* Blocks the signals that are forwarded, until job_end(). Children inherit the mask. */
int job_begin(struct job *job);
void job_end(struct job *job);

/* Whether this process's group is the terminal's foreground group. */
bool job_in_foreground(const struct job *job);

/* Sends the pending signals to init. */
void job_forward(const struct job *job, int control);

/* The command was stopped by signal: stops this process too, and later continues the command. */
void job_stop(const struct job *job, int control, int signal);

/* Takes the terminal back from a dead group. With killed, also restores the terminal's modes. */
void job_reclaim_terminal(const struct job *job, bool killed);

/* Advice for ws_doctor(), from the files below root, which is "/" except in tests. */

/* The command that installs or updates a package, as a new string. */
char *machine_install_command(const char *root, const char *package);

/* The lines that tell how to let a container run cowfs; NULL outside a container. */
const char *machine_container_fix(const char *root);

struct obstacle {
	const char *cause, *fix;
};

/* The kernel setting that keeps bubblewrap from making namespaces; NULL if none does. */
const struct obstacle *machine_namespace_obstacle(const char *root);

/* What to do if no sandbox starts inside ours, as a new string. */
char *machine_nesting_fix(const char *root, bool is_root_user);

/* The first dotted number in text, as a new string; NULL if there is none. */
char *version_find(const char *text);
bool version_at_least(const char *version, const char *minimum);
