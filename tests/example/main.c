/*
 * Runs a command in the current project's workspace, lists the changes, and applies them if the
 * command succeeded. It uses the public header alone.
 */

#include "workspace.h"

#include <stdio.h>

static void print_line(const char *line)
{
	fprintf(stderr, "%s\n", line);
}

static void print_result(const struct ws_apply_result *result, void *context G_GNUC_UNUSED)
{
	if (result->report)
		printf("applied %u\n", result->report->changes);
}

static int list_changes(struct ws_workspace *ws, struct ws_error *err)
{
	scoped(ws_listing) listing = NULL;
	int rc = ws_status(&listing, ws, &(struct ws_status_options){ 0 }, err);

	for (guint i = 0; rc == 0 && i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];
		g_autofree char *name = ws_path_label(ws, change->path);

		printf("%c %s\n", change->kind, name);
	}
	return rc;
}

int main(int argc, char **argv)
{
	const struct ws_callbacks callbacks = { .notify = print_line, .hint = print_line };
	g_autofree char *cowfs = g_find_program_in_path("cowfs");
	const struct ws_run_options options = { .argv = (const char *const *)argv + 1,
						.cowfs = cowfs };
	const struct ws_apply_options apply = { .commit.message = "Example",
						.finished = print_result };
	struct ws_run_result result = { 0 };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (argc < 2 || !cowfs) {
		print_line("usage: example COMMAND..., with cowfs on the PATH");
		return 2;
	}

	int rc = ws_open(&ws, NULL, WS_CREATE, &callbacks, &err);
	if (rc == 0)
		rc = ws_run(ws, &options, &result, &err);
	if (rc == 0)
		rc = list_changes(ws, &err);
	if (rc == 0 && result.exit_code == 0)
		rc = ws_apply(ws, &apply, &err);
	if (rc < 0)
		print_line(err.message);
	ws_run_result_clear(&result);
	return rc < 0 ? WS_EXIT_NO_SANDBOX : result.exit_code;
}
