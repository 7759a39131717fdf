/* cowfs-follow: the daemon runs it with a workspace's id. It exits with an enum follow_outcome. */

#include "gitstate/follow.h"
#include "session/registry.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (argc != 2) {
		fputs("cowfs-follow: only cowfsd starts this program\n", stderr);
		return 2;
	}
	int rc = ws_open_id(&ws, argv[1], &err) ?: gitstate_follow(ws, &err);

	/* The next run meets the same failure, and tells the user. */
	return rc < 0 ? 1 : rc;
}
