#include "open.h"

#include "output.h"

#include "apply/apply.h"
#include "history/checkpoint.h"
#include "session/registry.h"

#include <stdlib.h>

const char *workspace_name(const struct args *args)
{
	const char *inherited = getenv("COWFS_WORKSPACE");

	return args_value(args, "workspace") ?: inherited && *inherited ? inherited : NULL;
}

int require_outside(const struct args *args, struct ws_error *err)
{
	const char *sandbox = getenv("COWFS_SANDBOX");

	if (!sandbox || !*sandbox)
		return 0;
	ws_refuse(err, EPERM, "cannot use '%s' inside the sandbox: only 'checkpoint' works here",
		  args->verb->name);
	ws_hint(err, "Use another terminal, outside the sandbox.");
	return -EPERM;
}

void recover_workspaces(const struct places *places, const char *except)
{
	g_autoptr(GPtrArray) names = NULL;

	if (ws_names(places, &names, NULL) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		scoped(ws_workspace) ws = NULL;
		g_autofree char *note = NULL;
		struct ws_error err;

		if (g_strcmp0(name, except) == 0 || !apply_is_unfinished(places, name))
			continue;
		if (ws_open(&ws, name, WS_EXISTING, &err) < 0 || apply_recover(ws, &note, &err) < 0)
			tell("cowfs: in '%s', an apply is unfinished: %s", name, err.message);
		else if (note)
			tell("cowfs: in '%s': %s", name, note);
	}
}

int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	g_autofree char *note = NULL;
	int rc = require_outside(args, err) ?: ws_open(&ws, workspace_name(args), mode, err);

	if (rc != 0)
		return rc;
	if (mode == WS_EXISTING && access(ws->project, F_OK) < 0)
		tell("cowfs: the project '%s' was moved or deleted", ws->project);
	recover_workspaces(&ws->places, ws->name);
	rc = apply_recover(ws, &note, err);
	if (note)
		tell("cowfs: %s", note);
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
