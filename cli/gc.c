#include "gc.h"

#include "output.h"

#include "ops/gc.h"
#include "session/registry.h"
#include "store/rewind.h"

#include <stdio.h>

static void tidy(const char *id)
{
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };
	int rc = ws_open_id(&ws, id, &err);

	if (rc == 0)
		rc = history_gc(ws, &err);
	if (rc < 0 && rc != -ENOENT)
		tell("cowfs: %s", err.message);
}

/* Nothing is lost if this fails or is killed: the work is still due then. */
static void tidy_detached(const char *id)
{
	fflush(NULL);
	if (fork() != 0)
		return;

	int nowhere = open("/dev/null", O_RDWR);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	closefrom(STDERR_FILENO + 1);
	if (setsid() >= 0 && chdir("/") == 0)
		tidy(id);
	_exit(0);
}

void close_and_gc(struct ws_workspace *ws)
{
	g_autofree char *id = g_strdup(ws->id);
	bool is_due = history_needs_gc(ws);
	bool takes_long = is_due && rows_are_many(ws->store);

	/* A connection to the database must not cross a fork. */
	ws_close(ws);
	if (takes_long)
		tidy_detached(id);
	else if (is_due)
		tidy(id);
}
