#pragma once

#include "layer/layer.h"
#include "layer/version.h"
#include "session/workspace.h"

/*
 * Writes kept files through to the real disk while a run lasts. A kept file is one that a keep rule
 * matches, such as an agent's login or transcript. Once it is copied, the layer drops its version.
 */
struct keeper;

/*
 * Copies what an earlier run left, and starts a thread that copies later writes. The keep rules are
 * those of policy and of joined, the policy of the other runs, which may be NULL.
 */
int keeper_start(struct keeper **out, const struct ws_workspace *ws, const struct policy *policy,
		 const struct policy *joined, struct ws_error *err);

/* After a flush: stops the thread and copies the rest. What fails stays a change in the layer. */
int keeper_finish(struct keeper *keeper, struct ws_error *err);

void keeper_free(struct keeper *keeper);
DEFINE_SCOPED(keeper, keeper_free)

/* Copies the kept files that a killed run left in the layer, by the rules of ws_policy(). */
int keep_catch_up(struct ws_workspace *ws, struct ws_error *err);

/*
 * Returns a new table of the layer's kept files that may be copied: path to struct version, without
 * its strings. It reads only directories that keep rules match, not the whole layer.
 */
int keep_find(struct store *store, const struct policy *policy, GHashTable **found);

/* Private to keep/ */

/*
 * In an edit: updates the real file at path from view. If both have changed, appended data is kept
 * from both; otherwise the later write wins. -ESTALE if the real file changes meanwhile.
 */
int keep_copy(struct ws_workspace *ws, const struct policy *policy, const char *path,
	      const struct version *view, struct ws_error *err);

/*
 * Before view replaces real: if that truncates the file, makes a durable backup and logs it. At the
 * limits on backups this fails with -EDQUOT, so that the sandbox cannot push an old backup out.
 */
int backup_save(struct ws_workspace *ws, const char *path, const struct version *real,
		const struct version *view, struct ws_error *err);

/* Logs the backups of path that are no older than view. A kill may have lost their events. */
int backup_log_recent(struct ws_workspace *ws, const char *path, const struct version *view,
		      struct ws_error *err);

/* Removes the backups that are more than two weeks old. */
void backups_expire(const struct places *places);
