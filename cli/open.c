#include "open.h"

#include "output.h"
#include "style.h"

#include <stdlib.h>

#define PATHS_SHOWN 10

static char *option_for_hints;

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

static void list_paths(const struct ws_workspace *ws, const GPtrArray *paths)
{
	for (guint i = 0; i < MIN(paths->len, PATHS_SHOWN); i++) {
		g_autofree char *shown = style_path(ws, paths->pdata[i]);

		tell("  %s", shown);
	}
	if (paths->len > PATHS_SHOWN)
		tell("  and %u more: see 'cowfs log --json'", paths->len - PATHS_SHOWN);
}

static void report_reverted(const struct ws_workspace *ws, const GPtrArray *paths)
{
	g_autofree char *files = style_count(paths->len, "file");

	if (!paths->len)
		return;
	tell("cowfs: after a power cut, %s went back to an earlier state:", files);
	list_paths(ws, paths);
}

static void report_damaged(const struct ws_workspace *ws, const GPtrArray *paths)
{
	g_autofree char *files = style_count(paths->len, "file");

	if (!paths->len)
		return;
	tell("cowfs: after a power cut, %s %s damaged:", files, paths->len == 1 ? "is" : "are");
	list_paths(ws, paths);
	tell("Write each again, delete it inside, or drop it with 'cowfs discard PATH'.");
}

/* Warns of a missing project, and of files that a power cut set back or damaged. */
static void report_condition(const struct ws_workspace *ws, const struct ws_condition *condition)
{
	if (condition->project_is_missing)
		tell("cowfs: the project '%s' was moved or deleted", ws_info(ws).project);
	report_reverted(ws, condition->reverted);
	report_damaged(ws, condition->damaged);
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
	int rc = ws_open(out, workspace_name(args), mode, &callbacks, err);

	if (rc == 0)
		remember_option(*out, args);
	return rc;
}

int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err)
{
	g_autoptr(GPtrArray) names = args_values(args, "workspace");

	if (!names->len)
		g_ptr_array_add(names, (void *)workspace_name(args));
	return ws_locate_all(out, names, &callbacks, err);
}

int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err)
{
	int rc = ws_open_located(out, located, &callbacks, err);

	if (rc == 0)
		remember_option(*out, args);
	return rc;
}
