#include "session/workspace.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/links.h"
#include "policy/moved_secrets.h"
#include "policy/options.h"
#include "session/daemon.h"
#include "session/registry.h"

#include <assert.h>

#define POLICY_KEY "policy"
#define POLICY_SINCE_KEY "policy-since"
#define SCRATCH_BYTES (1 << 20)

static int refuse_unknown(const struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = NULL, names = g_ptr_array_new_with_free_func(g_free);

	ws_ids(&ws->places, &ids, NULL);
	for (guint i = 0; ids && i < ids->len; i++)
		g_ptr_array_add(names, name_in_short(ids->pdata[i]));
	g_ptr_array_add(names, NULL);

	const char *meant = text_closest(ws->name, (const char *const *)names->pdata);
	ws_refuse(err, ENOENT, "cannot open the workspace '%s': it does not exist", ws->name);
	if (meant)
		ws_hint(err, "Did you mean '%s'? 'cowfs list' shows all.", meant);
	else
		ws_hint(err, "'cowfs list' shows all.");
	return -ENOENT;
}

/* Sets ws->dir and ws->project from ws->id. Leaves ws->dir NULL if there is no such workspace. */
static int find_directory(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *dir = ws_directory(&ws->places, ws->id);

	if (access(dir, X_OK) < 0)
		return errno == ENOENT ? 0 : ws_fail(err, errno, "cannot open '%s'", dir);
	ws->dir = g_steal_pointer(&dir);

	char *project = ws_read_project(&ws->places, ws->id);
	if (project) {
		g_free(ws->project);
		ws->project = project;
	}
	return 0;
}

static struct ws_workspace *ws_new(void)
{
	struct ws_workspace *ws = g_new0(struct ws_workspace, 1);

	ws->apply_lock = ws->verb_lock = ws->write_lock = ws->read_lock = ws->pause = -1;
	return ws;
}

int ws_locate(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	      struct ws_error *err)
{
	scoped(ws_workspace) ws = ws_new();
	int rc = places_find(&ws->places, err);

	if (rc == 0)
		rc = name ? ws_resolve(&ws->places, name, &ws->id, err)
			  : project_find(&ws->places, &ws->project, err);
	if (rc != 0)
		return rc;
	if (!name)
		ws->id = name_of_project(ws->project);
	ws->address = g_strdup(name ?: ws->id);
	ws->name = name && ws->id ? name_in_short(name) : g_strdup(ws->address);
	rc = ws->id ? find_directory(ws, err) : 0;
	if (rc == 0 && name && !ws->dir && mode == WS_EXISTING)
		rc = refuse_unknown(ws, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

int ws_locate_id(struct ws_workspace **out, const char *id, struct ws_error *err)
{
	scoped(ws_workspace) ws = ws_new();
	g_autofree char *meant = NULL;
	int rc = places_find(&ws->places, err);

	if (rc != 0)
		return rc;
	ws->id = g_strdup(id);
	ws->name = name_in_short(id);
	rc = find_directory(ws, err);

	/* The short name will do only if it means this workspace in the current directory. */
	ws_resolve(&ws->places, ws->name, &meant, NULL);
	ws->address =
		g_strcmp0(meant, id) ? name_in_full(ws->name, ws->project) : g_strdup(ws->name);
	if (rc == 0 && !ws->dir)
		rc = refuse_unknown(ws, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

static int make_layer(const char *dir, void *content_dir, struct ws_error *err)
{
	scoped(store) store = NULL;

	return store_create(&store, dir, content_dir, err);
}

static int create(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *content_dir = ws_content_home(&ws->places);
	int rc = ws->project ? 0 : project_find(&ws->places, &ws->project, err);

	if (rc == 0)
		rc = ws_create(&ws->places, ws->name, ws->project, make_layer, content_dir, err);
	/* Another process may have created it first. */
	if (rc < 0 && rc != -EEXIST)
		return rc;

	g_autofree char *full = name_in_full(ws->name, ws->project);
	rc = ws->id ? 0 : ws_resolve(&ws->places, full, &ws->id, err);
	if (rc == 0 && !ws->id)
		return refuse_unknown(ws, err);
	return rc < 0 ? rc : find_directory(ws, err);
}

/* Opens ws->store: an empty one in memory if the workspace does not exist. */
static int open_layer(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *content_dir = ws_content_home(&ws->places);

	if (!ws->dir)
		return store_create(&ws->store, NULL, content_dir, err);

	int rc = ws->project ? store_open(&ws->store, ws->dir, content_dir, err)
			     : ws_refuse(err, EUCLEAN, "cannot open '%s': its file '%s' is damaged",
					 ws->dir, PROJECT_FILE);
	/* SQLite calls a database read-only if it is removed while it is being opened. */
	if (rc == -EROFS && access(ws->dir, F_OK) < 0 && errno == ENOENT)
		return ws_refuse(err, ENOENT,
				 "cannot use the workspace '%s': it was removed just now",
				 ws->name);
	if (!ws->project || rc == -ENOENT)
		ws_hint(err,
			"The real files are untouched. 'cowfs discard --purge -w %s' starts "
			"afresh.",
			ws->address);
	return rc < 0 ? rc : daemon_clear_dead(ws, err);
}

int ws_open_name(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
		 struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = ws_locate(&ws, name, mode, err);

	if (rc == 0 && !ws->dir && mode == WS_CREATE)
		rc = create(ws, err);
	if (rc == 0)
		rc = open_layer(ws, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

int ws_open_id(struct ws_workspace **out, const char *id, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = ws_locate_id(&ws, id, err) ?: open_layer(ws, err);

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
	ws_unlock_reading(ws);
	ws_unlock(ws);
	ws_unlock_applying(ws);
	places_clear(&ws->places);
	g_free(ws->name);
	g_free(ws->id);
	g_free(ws->address);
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
	ws_hint(err, "Run cowfs in its new place, or save the work with 'cowfs diff -w %s'.",
		ws->address);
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
			rc = policy_add_moved_secrets(ws->policy, ws->places.state, err);

		/* Hide the mount point: a verb that read it during its own pause would hang. */
		g_autofree char *mountpoint = daemon_mountpoint(ws);
		if (rc == 0 && mountpoint)
			policy_forbid(ws->policy, mountpoint);
		if (rc == 0 && packed)
			policy_follow_new_links(ws->policy, (struct link_scan_options){ 0 });
	}
	*out = ws->policy;
	return rc;
}

void ws_forget_policy(struct ws_workspace *ws)
{
	g_clear_pointer(&ws->policy, policy_free);
}

int ws_remember_policy(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err)
{
	assert(ws_holds_write_lock(ws));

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
	ws_forget_policy(ws);
	if (g_strcmp0(before, after) == 0)
		return 0;
	rc = store_load_counters(ws->store)
		     ?: store_set_number(ws->store, POLICY_SINCE_KEY,
					 store_counters(ws->store)->generation);
	if (rc == 0)
		rc = store_set_setting(ws->store, POLICY_KEY, after);
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot save the rules") : 0;
}

int64_t ws_policy_since(struct ws_workspace *ws)
{
	return store_number(ws->store, POLICY_SINCE_KEY);
}

int ws_confine(struct ws_workspace *ws, const struct confinement *run, struct policy *policy,
	       struct ws_error *err)
{
	scoped(policy) owned = policy;
	const struct policy *own;
	int rc = ws_policy(ws, &own, err);

	if (rc != 0)
		return rc;
	ws->confined = *run;
	policy_confine(ws->policy, g_steal_pointer(&owned), run->start);
	return 0;
}

bool ws_is_confined(const struct ws_workspace *ws)
{
	return ws->confined.event != 0;
}

int ws_make_scratch(struct ws_workspace *ws, char **path, struct ws_error *err)
{
	g_autofree char *parent = ws->dir ? path_join(ws->dir, "scratch") : NULL;
	struct statvfs fs;
	bool has_room =
		parent && (statvfs(ws->dir, &fs) < 0 || fs.f_bavail * fs.f_frsize >= SCRATCH_BYTES);

	/* Fall back to the runtime directory, so that status and diff work on a full disk. */
	if (has_room && dirs_make_temporary(parent, path, NULL) == 0)
		return 0;
	return places_make_runtime(&ws->places, err)
		       ?: dirs_make_temporary(ws->places.runtime, path, err);
}

struct ws_info ws_info(const struct ws_workspace *ws)
{
	return (struct ws_info){ ws->name, ws->address, ws->project, &ws->places, ws->dir != NULL };
}

void ws_warn(const struct ws_workspace *ws, const char *hint, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *line = g_strdup_vprintf(format, values);
	va_end(values);

	if (ws->notify)
		ws->notify(line);
	if (hint && ws->hint)
		ws->hint(hint);
}
