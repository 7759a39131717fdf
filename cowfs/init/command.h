#pragma once

#include "sandbox/wire.h"

#include <sys/types.h>

/* The command as the supervisor ordered it. */
struct command {
	struct orders orders;
	const char *cwd;
	char **argv, **env;
};

/* Says what failed and errno's reason where the supervisor will find it, and exits. */
_Noreturn void give_up(const char *what);

void command_read(struct command *command);

/* Returns its process id. terminal is the controlling one, or -1. */
pid_t command_start(const struct command *command, int terminal);
