#include "open.h"

#include "damage.h"
#include "output.h"

#include "apply/lock.h"
#include "ops/checkpoint.h"
#include "sandbox/wire.h"
#include "session/names.h"
#include "session/registry.h"

#include <stdlib.h>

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

bool is_in_sandbox(void)
{
	const char *sandbox = getenv(SANDBOX_VARIABLE);

	return (sandbox && *sandbox) || access(SANDBOX_SOCKET, F_OK) == 0;
}

void notify(const char *line)
{
	tell("cowfs: %s", line);
}

static void tell_whose(const struct ws_workspace *ws, enum ws_open_mode mode)
{
	/* A run captures what is written here, so it says so outside a repository too. */
	if (mode == WS_CREATE ? project_is_here(&ws->places, ws->project)
			      : !project_is_foreign(&ws->places, ws->project))
		return;
	tell("cowfs: the workspace '%s' belongs to another project, '%s'", ws->name, ws->project);
	if (mode == WS_CREATE)
		tell("What is written goes there. 'cowfs fork %s' gives this project its own.",
		     ws->name);
}

static int make_ready(struct ws_workspace *ws, const struct args *args, enum ws_open_mode mode,
		      struct ws_error *err)
{
	g_free(option_for_hints);
	option_for_hints =
		args_has(args, "workspace") ? g_strconcat(" -w ", ws->address, NULL) : NULL;
	ws->notify = notify;
	if (mode == WS_EXISTING && access(ws->project, F_OK) < 0)
		tell("cowfs: the project '%s' was moved or deleted", ws->project);
	report_damage(ws);
	return apply_recover_all(ws, err);
}

int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = ws_open(&ws, workspace_name(args), mode, err);

	if (rc != 0)
		return rc;
	tell_whose(ws, mode);
	rc = make_ready(ws, args, mode, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

static gboolean is_same(const void *a, const void *b)
{
	return !strcmp(((const struct ws_workspace *)a)->id, ((const struct ws_workspace *)b)->id);
}

int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)ws_close);
	g_autoptr(GPtrArray) names = args_values(args, "workspace");

	if (!names->len)
		g_ptr_array_add(names, (void *)workspace_name(args));
	for (guint i = 0; i < names->len; i++) {
		scoped(ws_workspace) ws = NULL;
		int rc = ws_locate(&ws, names->pdata[i], err);

		if (rc != 0)
			return rc;
		if (g_ptr_array_find_with_equal_func(all, ws, is_same, NULL))
			continue;
		ws->notify = notify;
		tell_whose(ws, WS_EXISTING);
		g_ptr_array_add(all, g_steal_pointer(&ws));
	}
	*out = g_steal_pointer(&all);
	return 0;
}

int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = located->dir ? ws_open_id(&ws, located->id, err)
			      : ws_open(&ws, NULL, WS_EXISTING, err);

	if (rc == 0)
		rc = make_ready(ws, args, WS_EXISTING, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

int64_t option_generation(struct ws_workspace *ws, const struct args *args, const char *option,
			  struct ws_error *err)
{
	const char *name = args_value(args, option);

	return name ? checkpoint_find(ws->store, name, err) : 0;
}
