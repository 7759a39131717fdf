#include "unpin.h"

#include "output.h"

#include "changes/inner/inner.h"

void unpin_git(struct ws_workspace *ws)
{
	struct ws_error err = { 0 };

	if (inner_unpin(ws, &err) == 0)
		return;
	tell("cowfs: git inside may lack your newest commits: %s", err.message);
	tell("'cowfs discard .git' resets that repository inside, and keeps the changed files.");
}
