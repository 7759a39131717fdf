/* Runs a command in the current project's workspace, through the public header alone. */

#include "workspace.h"

#include <stdio.h>

static void print_line(const char *line)
{
	fprintf(stderr, "%s\n", line);
}

int main(int argc, char **argv)
{
	const struct ws_callbacks callbacks = { .notify = print_line, .hint = print_line };
	g_autofree char *cowfs = g_find_program_in_path("cowfs");
	const struct ws_run_options options = { .argv = (const char *const *)argv + 1,
						.cowfs = cowfs };
	struct ws_run_result result = { 0 };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (argc < 2 || !cowfs) {
		print_line("usage: example COMMAND..., with cowfs on the PATH");
		return 2;
	}

	int rc = ws_open_recovered(&ws, NULL, WS_CREATE, &callbacks, &err);
	if (rc == 0)
		rc = ws_run(ws, &options, &result, &err);
	if (rc < 0)
		print_line(err.message);
	ws_run_result_clear(&result);
	return rc < 0 ? WS_EXIT_NO_SANDBOX : result.exit_code;
}
