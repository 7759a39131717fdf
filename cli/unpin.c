#include "unpin.h"

#include "output.h"

#include "gitstate/gitstate.h"

void unpin_git(struct ws_workspace *ws)
{
	struct ws_error err = { 0 };
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int rc = gitstate_unpin(ws, warnings, &err);

	for (guint i = 0; i < warnings->len; i++)
		tell("cowfs: %s", (char *)warnings->pdata[i]);
	if (rc == 0)
		return;
	tell("cowfs: git inside may lack your newest commits: %s", err.message);
	tell("'cowfs discard .git' resets that repository inside, and keeps the changed files.");
}
