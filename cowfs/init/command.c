#include "command.h"

#include "sandbox/scopes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	EXIT_NO_SANDBOX = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

void give_up(const char *what)
{
	perror(what);
	_exit(EXIT_NO_SANDBOX);
}

static char **take_strings(char **cursor, int count)
{
	char **strings = calloc((size_t)count + 1, sizeof(*strings));

	if (!strings)
		give_up("cannot read the command");
	for (int i = 0; i < count; i++) {
		strings[i] = *cursor;
		*cursor += strlen(*cursor) + 1;
	}
	return strings;
}

void command_read(struct command *command)
{
	struct stat info;
	char *data = MAP_FAILED;

	if (fstat(WIRE_ORDERS, &info) == 0)
		data = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, WIRE_ORDERS, 0);
	if (data == MAP_FAILED)
		give_up("cannot read the command");

	memcpy(&command->orders, data, sizeof(command->orders));
	command->cwd = data + sizeof(command->orders);
	char *cursor = data + sizeof(command->orders) + strlen(command->cwd) + 1;
	command->argv = take_strings(&cursor, command->orders.argument_count);
	command->env = take_strings(&cursor, command->orders.variable_count);
}

/* Init's descriptors, and whatever cowfs itself inherited, end at exec. */
static void keep_only_streams(void)
{
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
		return;

	/* That call needs Linux 5.11. */
	DIR *open_fds = opendir("/proc/self/fd");
	if (!open_fds)
		give_up("cannot list descriptors");
	for (const struct dirent *entry; (entry = readdir(open_fds));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	closedir(open_fds);
}

/* execvp() also says EACCES when it could not look into a directory of PATH. */
static bool is_on_path(const char *name)
{
	char *dirs = strdup(getenv("PATH") ?: "");
	bool found = strchr(name, '/') != NULL;

	for (char *rest = dirs, *dir; !found && (dir = strsep(&rest, ":"));) {
		int fd = open(dir[0] ? dir : ".", O_PATH | O_CLOEXEC);

		if (fd >= 0) {
			found = faccessat(fd, name, F_OK, 0) == 0;
			close(fd);
		}
	}
	free(dirs);
	return found;
}

static _Noreturn void become(const struct command *command, int terminal)
{
	sigset_t none;

	if (command->orders.own_group) {
		setpgid(0, 0);
		if (command->orders.foreground)
			tcsetpgrp(terminal, getpid());
	}
	keep_only_streams();
	errno = -scopes_enter();
	if (errno)
		give_up("cannot enter Landlock's scopes");
	if (chdir(command->cwd) < 0)
		give_up(command->cwd);
	wire_send(WIRE_CONTROL, MESSAGE_READY, 0);

	dup2(WIRE_STDERR, STDERR_FILENO);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	environ = command->env;
	execvp(command->argv[0], command->argv);

	int code = errno;
	if (code == EACCES && !is_on_path(command->argv[0]))
		code = ENOENT;
	wire_send(WIRE_CONTROL, MESSAGE_NOT_RUN, code);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

pid_t command_start(const struct command *command, int terminal)
{
	pid_t pid = fork();

	if (pid < 0)
		give_up("cannot start the command");
	if (pid == 0)
		become(command, terminal);
	return pid;
}
