#include "unpin.h"

#include "output.h"

#include "changes/inner/inner.h"

void unpin_git(struct ws_workspace *ws)
{
	struct ws_error err = { 0 };

	if (inner_unpin(ws, &err) < 0)
		tell("cowfs: git inside may lack your newest commits: %s", err.message);
}
