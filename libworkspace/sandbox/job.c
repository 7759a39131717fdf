/* Job control across the sandbox: signals, stops and the terminal. See struct job. */

#include "sandbox/internal.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

static const int caught_signals[] = { SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
				      SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };

static bool is_pipe(int fd)
{
	struct stat info;

	return fstat(fd, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

/*
 * A process group made outside has no id in the sandbox's pid namespace, which confuses shells, so
 * the command normally gets its own. It stays in ours if that holds other programs too, as in a
 * script or a pipeline: they would otherwise lose the terminal's input and Ctrl-C.
 */
static bool wants_own_group(int terminal)
{
	return terminal < 0 ||
	       (getpgrp() == getpid() && !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO));
}

int job_begin(struct job *job)
{
	job->terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	job->own_group = wants_own_group(job->terminal);
	if (job_in_foreground(job))
		job->has_modes = tcgetattr(job->terminal, &job->modes) == 0;

	sigemptyset(&job->caught);
	for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++)
		sigaddset(&job->caught, caught_signals[i]);
	pthread_sigmask(SIG_BLOCK, &job->caught, &job->mask_before);
	job->signals = signalfd(-1, &job->caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return job->signals < 0 ? -errno : 0;
}

void job_end(struct job *job)
{
	/* Discard signals that came too late for the command: they would replace its exit code. */
	while (sigtimedwait(&job->caught, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &job->mask_before, NULL);
	close_fd(&job->signals);
	close_fd(&job->terminal);
}

bool job_in_foreground(const struct job *job)
{
	return job->terminal >= 0 && tcgetpgrp(job->terminal) == getpgrp();
}

void job_forward(const struct job *job, int control)
{
	struct signalfd_siginfo info;

	while (read(job->signals, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;
		bool from_terminal = info.ssi_code == SI_KERNEL && signal != SIGHUP;
		bool is_for_one_process = signal == SIGTERM || signal == SIGUSR1 ||
					  signal == SIGUSR2 || signal == SIGALRM;

		if (job->own_group && !is_for_one_process)
			wire_send(control, MESSAGE_SIGNAL_JOB, signal);
		else if (job->own_group || !from_terminal)
			wire_send(control, MESSAGE_SIGNAL, signal);
	}
}

/* Stops this job. Returns false if the kernel ignored the signal, as for an orphaned group. */
static bool stop_until_continued(int signal)
{
	sigset_t stop, resume, before;

	sigemptyset(&stop);
	sigaddset(&stop, signal);
	sigemptyset(&resume);
	sigaddset(&resume, SIGCONT);

	kill(signal == SIGSTOP ? getpid() : 0, signal);
	pthread_sigmask(SIG_UNBLOCK, &stop, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return sigtimedwait(&resume, NULL, &(struct timespec){ 0 }) > 0;
}

void job_stop(const struct job *job, int control, int signal)
{
	bool needs_terminal = signal == SIGTTIN || signal == SIGTTOU;

	/* With --system, init runs code from the view, so it must not choose another signal. */
	if (!needs_terminal && signal != SIGSTOP && signal != SIGTSTP)
		return;

	/* Without a terminal there is no job control: whoever stopped the command continues it. */
	if (job->terminal < 0)
		return;

	/* After 'fg' on a running job we have the terminal, and only need to pass it on. */
	if (!needs_terminal || !job_in_foreground(job)) {
		bool continued = stop_until_continued(signal);

		if (!continued && needs_terminal)
			wire_send(control, MESSAGE_SIGNAL, SIGHUP);

		/* 'kill %1' sends its signal first, and then continues the job. */
		job_forward(job, control);
	}
	wire_send(control, MESSAGE_CONTINUE, job_in_foreground(job));
}

void job_reclaim_terminal(const struct job *job, bool killed)
{
	pid_t holder = job->terminal < 0 ? -1 : tcgetpgrp(job->terminal);

	if (holder > 0 && kill(-holder, 0) < 0 && errno == ESRCH)
		tcsetpgrp(job->terminal, getpgrp());
	if (killed && job->has_modes && job_in_foreground(job))
		tcsetattr(job->terminal, TCSANOW, &job->modes);
}
