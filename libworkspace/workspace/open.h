#pragma once

#include "base/error.h"
#include "base/places.h"
#include "base/scoped.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Opening a workspace. */

struct ws_workspace;

enum ws_open_mode {
	WS_EXISTING, /* an unknown name is -ENOENT; a missing default workspace opens as empty */
	WS_CREATE,
};

/* How the library talks to the user. Any of these may be NULL. */
struct ws_callbacks {
	void (*notify)(const char *line); /* a warning, or the reason for a wait */
	void (*hint)(const char *line);   /* what to do about the line before it */

	/* Called if the workspace belongs to a project other than the current directory's. */
	void (*foreign)(const struct ws_workspace *ws, enum ws_open_mode mode);

	/*
	 * Called before an interrupted apply is recovered. After a power cut, the paths in reverted
	 * lost their latest writes (reported once), those in damaged their data (until replaced).
	 */
	void (*opened)(const struct ws_workspace *ws, bool project_is_missing,
		       const GPtrArray *reverted, const GPtrArray *damaged);
};

/*
 * Opens the named workspace, or for NULL the current project's default one, and recovers an
 * interrupted apply.
 */
int ws_open(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	    const struct ws_callbacks *callbacks, struct ws_error *err);
void ws_close(struct ws_workspace *ws);
DEFINE_SCOPED(ws_workspace, ws_close)

/*
 * Finds the workspaces with these names, each once, without opening their stores, so a damaged one
 * can still be discarded. A NULL name means the default one. The array closes its handles.
 */
int ws_locate_all(GPtrArray **out, const GPtrArray *names, const struct ws_callbacks *callbacks,
		  struct ws_error *err);

/* Opens and recovers a workspace that ws_locate_all() found. */
int ws_open_located(struct ws_workspace **out, const struct ws_workspace *located,
		    const struct ws_callbacks *callbacks, struct ws_error *err);

/* A workspace's names and paths. They are valid until ws_close(). */
struct ws_info {
	const char *name;
	const char *address; /* what to give to -w in the current directory */
	const char *project;
	const struct places *places;
	bool exists; /* false if the project has no workspace yet, and the handle is an empty one */
};

struct ws_info ws_info(const struct ws_workspace *ws);

/* Whether the current directory is in the workspace's project, and whether in another project. */
bool ws_is_here(const struct ws_workspace *ws);
bool ws_is_foreign(const struct ws_workspace *ws);

/* Whether this process runs in a sandbox, where no workspace can be opened. */
bool ws_is_in_sandbox(void);
