#pragma once

#include "base/error.h"
#include "base/places.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The library's public interface. A call that can fail returns a negative errno and fills err.
 * Arguments are borrowed for the call, and the caller frees what comes back through a pointer.
 * The library never prints: lines for people go to callbacks or into results.
 */

/* Opening a workspace */

struct ws_workspace;

enum ws_open_mode {
	WS_EXISTING, /* an unknown name is -ENOENT; a missing default workspace is an empty one */
	WS_CREATE,
};

/* What was wrong with a workspace when it was opened. Valid during the callback only. */
struct ws_condition {
	bool project_is_missing;
	const GPtrArray *reverted; /* paths that a power cut set back; reported once */
	const GPtrArray *damaged;  /* paths that a power cut damaged; reported until replaced */
};

/* Any of these may be NULL. */
struct ws_callbacks {
	void (*notify)(const char *line); /* a warning, or the reason for a wait */
	void (*hint)(const char *line);   /* what to do about the line before it */

	/* The workspace that was asked for belongs to another project than the current one. */
	void (*foreign)(const struct ws_workspace *ws, enum ws_open_mode mode);

	/* Called before an interrupted apply is recovered. */
	void (*opened)(const struct ws_workspace *ws, const struct ws_condition *condition);
};

/*
 * Opens the named workspace, or for NULL the current project's default one, and recovers an
 * interrupted apply.
 */
int ws_open_recovered(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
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

/* The handle owns what these point to. */
struct ws_info {
	const char *name;
	const char *address; /* what to give to -w in the current directory */
	const char *project;
	const struct places *places;
	bool exists; /* false for the empty stand-in of a project that has no workspace yet */
};

struct ws_info ws_info(const struct ws_workspace *ws);

/* Whether this process runs in a sandbox, where no workspace can be opened. */
bool ws_is_in_sandbox(void);

/* Running commands */

/* Reviewing and applying changes */

/* History and housekeeping */
