/* Opens the workspace that the command line asks for, and prints the library's warnings. */

#include "output.h"

#include <stdlib.h>

#define PATHS_SHOWN 10

static char *option_for_hints;
static const char *confined_run, *confined_cwd;

void open_only_confined(const char *run, const char *cwd)
{
	confined_run = run;
	confined_cwd = cwd;
}

const char *workspace_option(void)
{
	return option_for_hints ?: "";
}

static const char *workspace_name(const struct args *args)
{
	const char *inherited = getenv("COWFS_WORKSPACE");

	return args_value(args, "workspace") ?: inherited && *inherited ? inherited : NULL;
}

void notify(const char *line)
{
	tell("cowfs: %s", line);
}

static void print_hint(const char *line)
{
	tell("%s", line);
}

static void report_foreign(const struct ws_workspace *ws, enum ws_open_mode mode)
{
	const struct ws_info info = ws_info(ws);

	tell("cowfs: the workspace '%s' belongs to another project, '%s'", info.name, info.project);
	if (mode == WS_CREATE)
		tell("What is written goes there. 'cowfs fork %s' gives this project its own.",
		     info.name);
}

/* Warns of a missing project, and of files that a power cut set back or damaged. */
static void report_condition(const struct ws_workspace *ws, bool project_is_missing,
			     const GPtrArray *reverted, const GPtrArray *damaged)
{
	static const char more[] = ": see 'cowfs log --json'";
	g_autofree char *reverted_files = style_count(reverted->len, "file");
	g_autofree char *damaged_files = style_count(damaged->len, "file");

	if (project_is_missing)
		tell("cowfs: the project '%s' was moved or deleted", ws_info(ws).project);
	if (reverted->len) {
		tell("cowfs: after a power cut, %s went back to an earlier state:", reverted_files);
		tell_paths(ws, reverted, PATHS_SHOWN, more);
	}
	if (damaged->len) {
		tell("cowfs: after a power cut, %s %s damaged:", damaged_files,
		     damaged->len == 1 ? "is" : "are");
		tell_paths(ws, damaged, PATHS_SHOWN, more);
		tell("Write each again, delete it inside, or drop it with 'cowfs discard PATH'.");
	}
}

static const struct ws_callbacks callbacks = {
	.notify = notify,
	.hint = print_hint,
	.foreign = report_foreign,
	.opened = report_condition,
};

/* Sets what workspace_option() returns. */
static void remember_option(const struct ws_workspace *ws, const struct args *args)
{
	g_free(option_for_hints);
	option_for_hints =
		args_has(args, "workspace") ? g_strconcat(" -w ", ws_info(ws).address, NULL) : NULL;
}

int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err)
{
	if (confined_run)
		return ws_open_confined(out, confined_run, confined_cwd, &callbacks, err);

	int rc = ws_open(out, workspace_name(args), mode, &callbacks, err);

	if (rc == 0)
		remember_option(*out, args);
	return rc;
}

int open_against(struct ws_workspace **out, const struct args *args, struct ws_error *err)
{
	const char *name = args_value(args, "against");

	return name ? ws_open(out, name, WS_EXISTING, &callbacks, err) : 0;
}

int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err)
{
	g_autoptr(GPtrArray) names = args_values(args, "workspace");

	if (confined_run) {
		struct ws_workspace *ws = NULL;
		int rc = open_workspace(&ws, args, WS_EXISTING, err);

		*out = g_ptr_array_new_with_free_func((GDestroyNotify)ws_close);
		if (rc == 0)
			g_ptr_array_add(*out, ws);
		return rc;
	}
	if (!names->len)
		g_ptr_array_add(names, (void *)workspace_name(args));
	return ws_locate_all(out, names, &callbacks, err);
}

int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err)
{
	if (confined_run)
		return open_workspace(out, args, WS_EXISTING, err);

	int rc = ws_open_located(out, located, &callbacks, err);

	if (rc == 0)
		remember_option(*out, args);
	return rc;
}
