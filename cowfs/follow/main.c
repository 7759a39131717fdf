/*
 * cowfs-follow drops the pins of a workspace's git repositories that hold no work, so that the
 * sandbox sees the user's new commits. cowfsd runs it, and reads the outcome from the exit status.
 */

#include "changes/follow.h"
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
	int rc = ws_open_id(&ws, argv[1], &err) ?: follow_git_during_run(ws, &err);

	/* Nothing is printed: the next run hits the same failure, and tells the user. */
	return rc < 0 ? 1 : rc;
}
