#include "session/workspace.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/carried.h"
#include "policy/links.h"
#include "policy/options.h"
#include "session/daemon.h"
#include "session/names.h"
#include "session/registry.h"

#include <sys/statvfs.h>

#define POLICY_KEY "policy"
#define SCRATCH_BYTES (1 << 20)

static int refuse_unknown(const struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) names = NULL;
	const char *meant = NULL;

	if (ws_names(&ws->places, &names, NULL) == 0) {
		g_ptr_array_add(names, NULL);
		meant = text_closest(ws->name, (const char *const *)names->pdata);
	}
	ws_refuse(err, ENOENT, "cannot open the workspace '%s': it does not exist", ws->name);
	if (meant)
		ws_hint(err, "Did you mean '%s'? 'cowfs list' shows all.", meant);
	else
		ws_hint(err, "'cowfs list' shows all.");
	return -ENOENT;
}

static int find_name(struct ws_workspace *ws, const char *name, struct ws_error *err)
{
	int rc = name ? name_check(name, err) : project_find(&ws->places, &ws->project, err);

	if (rc == 0)
		ws->name = name ? g_strdup(name) : name_of_project(ws->project);
	return rc;
}

/* Leaves ws->dir NULL if there is no such workspace. */
static int find_directory(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *dir = ws_directory(&ws->places, ws->name);
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autofree char *project = NULL;

	if (access(dir, X_OK) < 0)
		return errno == ENOENT ? 0 : ws_fail(err, errno, "cannot open '%s'", dir);
	ws->dir = g_steal_pointer(&dir);
	if (g_file_get_contents(file, &project, NULL, NULL) && project[0] == '/') {
		g_free(ws->project);
		ws->project = g_steal_pointer(&project);
	}
	return 0;
}

static int locate(struct ws_workspace **out, const char *name, struct ws_error *err)
{
	scoped(ws_workspace) ws = g_new0(struct ws_workspace, 1);

	ws->verb_lock = ws->write_lock = ws->pause = -1;
	int rc = places_find(&ws->places, err) ?: find_name(ws, name, err) ?: find_directory(ws, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

int ws_locate(struct ws_workspace **out, const char *name, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = locate(&ws, name, err);

	if (rc != 0)
		return rc;
	if (name && !ws->dir)
		return refuse_unknown(ws, err);
	*out = g_steal_pointer(&ws);
	return 0;
}

static int make_layer(const char *dir, void *content_dir, struct ws_error *err)
{
	scoped(store) store = NULL;

	return store_create(&store, dir, content_dir, err);
}

static int create(struct ws_workspace *ws, char *content_dir, struct ws_error *err)
{
	int rc = ws->project ? 0 : project_find(&ws->places, &ws->project, err);

	if (rc == 0)
		rc = ws_create(&ws->places, ws->name, ws->project, make_layer, content_dir, err);
	/* Another run may have been faster. */
	return rc < 0 && rc != -EEXIST ? rc : find_directory(ws, err);
}

static int open_layer(struct ws_workspace *ws, const char *content_dir, struct ws_error *err)
{
	int rc = ws->project ? store_open(&ws->store, ws->dir, content_dir, err)
			     : ws_refuse(err, EUCLEAN, "cannot open '%s': its file '%s' is damaged",
					 ws->dir, PROJECT_FILE);

	if (!ws->project || rc == -ENOENT)
		ws_hint(err,
			"The real files are untouched. 'cowfs discard --purge -w %s' starts "
			"afresh.",
			ws->name);
	return rc < 0 ? rc : daemon_clear_dead(ws, err);
}

int ws_open(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	    struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = mode == WS_CREATE ? locate(&ws, name, err) : ws_locate(&ws, name, err);

	if (rc != 0)
		return rc;

	g_autofree char *content_dir = ws_content_home(&ws->places);
	if (!ws->dir && mode == WS_CREATE)
		rc = create(ws, content_dir, err);
	if (rc == 0)
		rc = ws->dir ? open_layer(ws, content_dir, err)
			     : store_create(&ws->store, NULL, content_dir, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

void ws_close(struct ws_workspace *ws)
{
	g_clear_pointer(&ws->store, store_close);
	g_clear_pointer(&ws->policy, policy_free);
	close_fd(&ws->pause);
	close_fd(&ws->write_lock);
	ws_unlock(ws);
	places_clear(&ws->places);
	g_free(ws->name);
	g_free(ws->project);
	g_free(ws->dir);
	g_free(ws);
}

int ws_check_project(const struct ws_workspace *ws, struct ws_error *err)
{
	struct file_info info;

	if (!real_is_missing(real_stat(ws->project, &info)))
		return 0;
	ws_refuse(err, ENOENT,
		  "cannot use the workspace '%s': its project '%s' was moved or deleted", ws->name,
		  ws->project);
	ws_hint(err, "Put the project back, or save the work with 'cowfs diff -w %s'.", ws->name);
	return -ENOENT;
}

int ws_policy(struct ws_workspace *ws, const struct policy **out, struct ws_error *err)
{
	int rc = 0;

	if (!ws->policy) {
		g_autofree char *packed = NULL;

		*out = NULL;
		rc = store_setting(ws->store, POLICY_KEY, &packed);
		if (rc < 0)
			return store_fail(ws->store, err, rc, "cannot read the rules");
		rc = packed ? policy_unpack(&ws->policy, packed, err)
			    : policy_load(&ws->policy, &ws->places, ws->project, NULL, NULL, err);
		if (rc == 0 && packed)
			rc = policy_add_carried(ws->policy, ws->places.state, err);

		/* A verb that looked into the mount during its own pause would wait for ever. */
		g_autofree char *mountpoint = daemon_mountpoint(ws);
		if (rc == 0 && mountpoint)
			policy_forbid(ws->policy, mountpoint);
		if (rc == 0 && packed)
			policy_follow_new_links(ws->policy, (struct lookout){ 0 });
	}
	*out = ws->policy;
	return rc;
}

int ws_remember_policy(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err)
{
	g_autofree char *before = NULL;
	g_autofree char *packed = policy_pack(policy);
	scoped(policy) earlier = NULL;
	scoped(policy) latest = NULL;
	int rc = store_setting(ws->store, POLICY_KEY, &before);

	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the rules");
	if (g_strcmp0(before, packed) == 0)
		return 0;
	rc = policy_unpack(&latest, packed, err);
	if (rc < 0)
		return rc;
	if (before && policy_unpack(&earlier, before, NULL) == 0)
		policy_add_roots(latest, earlier);

	g_autofree char *after = policy_pack(latest);
	g_clear_pointer(&ws->policy, policy_free);
	rc = store_set_setting(ws->store, POLICY_KEY, after);
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot save the rules") : 0;
}

static bool has_room(const char *dir)
{
	struct statvfs fs;

	return statvfs(dir, &fs) < 0 || fs.f_bavail * fs.f_frsize >= SCRATCH_BYTES;
}

int ws_make_scratch(struct ws_workspace *ws, char **path, struct ws_error *err)
{
	g_autofree char *parent = ws->dir ? path_join(ws->dir, "scratch") : NULL;

	/* A workspace can still be looked at when its disk is full. */
	if (parent && has_room(ws->dir) && dirs_make_temporary(parent, path, NULL) == 0)
		return 0;
	return places_make_runtime(&ws->places, err)
		       ?: dirs_make_temporary(ws->places.runtime, path, err);
}
