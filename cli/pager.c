/* Pages standard output, as git does. */

#include "output.h"

#include "base/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static volatile sig_atomic_t pager_pid, leaving_code;
static int terminal = -1;

/* The command to page with, or NULL for none. */
static char *find_pager(const struct changes *changes)
{
	g_autofree char *command = ws_git_pager(changes);

	if (!command || !*command || strcmp(command, "cat") == 0)
		return NULL;

	/* A pager that is not installed would swallow the output. */
	g_autofree char *word = g_strndup(command, strcspn(command, " "));
	g_autofree char *program = g_find_program_in_path(word);
	return program || strpbrk(word, "=$~'\"(|;<>") ? g_steal_pointer(&command) : NULL;
}

/* Exits on a signal, but waits for the pager first: the shell must not share the terminal. */
static void leave(int signal_number)
{
	close(STDOUT_FILENO);
	if (pager_pid)
		waitpid(pager_pid, NULL, 0);
	_exit(signal_number == SIGPIPE ? leaving_code : 128 + signal_number);
}

static void catch_signal(int signal_number)
{
	struct sigaction action = { .sa_handler = leave };

	sigfillset(&action.sa_mask);
	sigaction(signal_number, &action, NULL);
}

void pager_allow_leaving(int code)
{
	leaving_code = code;
	catch_signal(SIGPIPE);
}

void pager_start(const struct changes *changes)
{
	g_autofree char *command = isatty(STDOUT_FILENO) ? find_pager(changes) : NULL;

	if (!command)
		return;
	g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LESS", "FRX", false);
	const char *argv[] = { "/bin/sh", "-c", command, NULL };
	scoped_fd input = -1;
	GPid pid;

	env = g_environ_setenv(env, "LV", "-c", false);
	fflush(stdout);
	if (!g_spawn_async_with_pipes(NULL, (char **)argv, env, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
				      NULL, &pid, &input, NULL, NULL, NULL))
		return;
	pager_pid = pid;
	terminal = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(input, STDOUT_FILENO);
	catch_signal(SIGINT);
	catch_signal(SIGQUIT);
}

void pager_finish(void)
{
	if (!pager_pid)
		return;
	fflush(stdout);
	dup2(terminal, STDOUT_FILENO);
	close_fd(&terminal);
	spawn_wait(pager_pid);
	pager_pid = 0;
}
