/* Lets the workspaces of a project that was moved or renamed follow it, with their history. */

#include "apply/apply.h"
#include "base/path.h"
#include "ops/history.h"
#include "ops/run.h"
#include "policy/hosts.h"
#include "session/identity.h"
#include "session/registry.h"
#include "store/move.h"

#include <stdio.h>

/* Where the rows have the project. A kill can leave that ahead of the workspace's own file. */
#define MOVED_TO "moved-to"

/* Renames the settings whose keys hold a path. */
static int move_settings(struct store *store, const char *from, const char *to)
{
	g_autoptr(GPtrArray) keys = store_settings(store, "");
	int rc = 0;

	for (guint i = 0; rc == 0 && i < keys->len; i++) {
		const char *key = keys->pdata[i], *path = strchr(key, '/');

		if (!path || !path_within(path, from))
			continue;

		g_autofree char *moved = path_rebase(path, from, to), *value = NULL;
		g_autofree char *renamed = g_strdup_printf("%.*s%s", (int)(path - key), key, moved);
		rc = store_setting(store, key, &value)
			     ?: store_set_setting(store, renamed, value)
				?: store_set_setting(store, key, NULL);
	}
	return rc;
}

/* Verbs tell by the log's commits which of the sandbox's git work is applied. */
static int move_logged_commits(struct store *store, const char *from, const char *to)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, NULL, &events);

	for (guint i = 0; rc == 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];
		scoped(commits) commits = NULL;

		if (commits_from_json(&commits, event_value(event, "commits"), NULL) < 0)
			continue;
		commits_move(commits, from, to);
		rc = log_extend(store, event->id,
				json_pack("{so}", "commits", commits_to_json(commits)));
	}
	return rc;
}

/* The rules of the new place, with those of the latest run still in force. */
static int move_policy(struct ws_workspace *ws, const char *to, struct ws_error *err)
{
	scoped(policy) moved = NULL;
	const struct policy *earlier;
	int rc = ws_policy(ws, &earlier, err)
			 ?: policy_load(&moved, &ws->places, to, NULL, NULL, err);

	if (rc != 0)
		return rc;
	policy_merge(moved, earlier);
	return ws_remember_policy(ws, moved, err);
}

static int move_store(struct ws_workspace *ws, const char *to, struct ws_error *err)
{
	struct store *store = ws->store;
	g_autofree char *moved_to = NULL;
	int rc = store_begin(store) ?: store_setting(store, MOVED_TO, &moved_to);
	const char *from = moved_to ?: ws->project;

	if (rc == 0 && strcmp(from, to) != 0)
		rc = rows_move_tree(store, from, to)
			     ?: move_settings(store, from, to)
				?: move_logged_commits(store, from, to)
					   ?: store_set_setting(store, MOVED_TO, to);
	if (rc == 0)
		rc = store_commit(store, true);
	if (rc == 0)
		return move_policy(ws, to, err);
	store_abort(store);
	return rc == -EEXIST ? ws_refuse(err, rc, "it has a change of its own at that path")
			     : store_fail(store, err, rc, "cannot change the layer");
}

static void move_allowlist(const struct places *places, const char *from, const char *to)
{
	scoped(allowlist) old = allowlist_open(places, from);
	scoped(allowlist) new = allowlist_open(places, to);

	renameat2(AT_FDCWD, allowlist_path(old), AT_FDCWD, allowlist_path(new), RENAME_NOREPLACE);
}

static int check_movable(struct ws_workspace *ws, const char *to, struct ws_error *err)
{
	g_autofree char *name = name_in_full(ws->name, to), *namesake = NULL;

	if (is_mounted(ws))
		return ws_refuse(err, EBUSY, "it is in use. End its runs, and unmount it");
	if (apply_is_unfinished(&ws->places, ws->id))
		return ws_refuse(err, EBUSY,
				 "an apply was interrupted. Move the project back first");
	if (path_within(to, ws->project) || path_within(ws->project, to))
		return ws_refuse(err, EINVAL,
				 "one path is inside the other. Move the project to a third one "
				 "first, and run 'cowfs status' there");
	if (ws_resolve(&ws->places, name, &namesake, NULL) == 0 && namesake)
		return ws_refuse(err, EEXIST, "there is one of that name here. Purge '%s' first",
				 name);
	return 0;
}

/* Each step may be repeated, and only the last makes the project count as found. */
static int follow(struct ws_workspace *ws, const char *to, struct ws_error *err)
{
	int rc = ws_lock(ws, false, err) ?: ws_lock_writing(ws, err) ?: check_movable(ws, to, err);

	if (rc == 0)
		rc = move_store(ws, to, err) ?: apply_move_records(ws, ws->project, to, err);
	if (rc != 0)
		return rc;
	move_allowlist(&ws->places, ws->project, to);
	return ws_set_project(ws, to, err);
}

static void follow_and_tell(const char *id, const char *to, const struct ws_callbacks *callbacks)
{
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (ws_open_id(&ws, id, &err) < 0 || strcmp(ws->project, to) == 0)
		return;

	g_autofree char *from = g_strdup(ws->project);
	ws->notify = callbacks->notify;
	if (follow(ws, to, &err) == 0)
		ws_warn(ws, NULL, "the workspace '%s' has followed its project from '%s' to '%s'",
			ws->name, from, to);
	else
		ws_warn(ws, NULL, "the workspace '%s' cannot follow its project from '%s': %s",
			ws->name, from, err.message);
}

void follow_moved_project(const struct ws_callbacks *callbacks)
{
	__attribute__((cleanup(places_clear))) struct places places = { 0 };
	g_autoptr(GPtrArray) ids = NULL;

	if (places_find(&places, NULL) != 0 || ws_ids(&places, &ids, NULL) != 0 || !ids->len)
		return;

	g_autoptr(GArray) around = identities_around_cwd();
	for (guint i = 0; i < ids->len; i++) {
		const char *to = identity_find_moved(&places, ids->pdata[i], around);

		if (to)
			follow_and_tell(ids->pdata[i], to, callbacks);
	}
}
