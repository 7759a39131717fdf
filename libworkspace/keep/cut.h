#pragma once

#include "layer/version.h"
#include "session/workspace.h"

/*
 * Earlier versions of the kept files that the sandbox cut short. They are private files in the
 * state directory, and outlive the workspace. Each has a "cut" event, with "path", "saved" (the
 * copy), "from" (its size) and "to" (the size that the file was cut to).
 */

/*
 * In an edit, before view replaces real at path: if that cuts the file short, saves it durably and
 * logs that. No version gives way to a later one: past the limits this fails with -EDQUOT.
 */
int cut_save(struct ws_workspace *ws, const char *path, const struct version *real,
	     const struct version *view, struct ws_error *err);

/*
 * Logs the versions of path that were saved since view was written. A kill may have come between
 * replacing the real file and committing the log.
 */
int cut_log_saved(struct ws_workspace *ws, const char *path, const struct version *view,
		  struct ws_error *err);

/* Removes the versions that are past their time. */
void cuts_expire(const struct places *places);

/* The "cut" events after the event since, if not 0, and all that this has never returned. */
int cuts_take_news(struct store *store, int64_t since, GPtrArray **events);
