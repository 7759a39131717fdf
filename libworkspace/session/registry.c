#include "session/registry.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/sync.h"
#include "session/daemon.h"
#include "session/locks.h"
#include "session/names.h"

#include <stdio.h>

static char *registry_of(const struct places *places)
{
	return path_join(places->state, "workspaces");
}

char *ws_directory(const struct places *places, const char *id)
{
	g_autofree char *registry = registry_of(places);

	return path_join(registry, id);
}

char *ws_content_home(const struct places *places)
{
	return path_join(places->state, "content");
}

char *ws_tmp(const struct ws_workspace *ws)
{
	return path_join(ws->dir, "tmp");
}

int ws_ids(const struct places *places, GPtrArray **ids, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autoptr(GPtrArray) all = NULL;
	int rc = real_list(registry, &all);

	if (rc < 0 && rc != -ENOENT) {
		ws_fail(err, rc, "cannot list '%s'", registry);
		return rc;
	}
	*ids = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; all && i < all->len; i++) {
		g_autofree char *name = name_in_short(all->pdata[i]);

		if (name_is_valid(name))
			g_ptr_array_add(*ids, g_strdup(all->pdata[i]));
	}
	g_ptr_array_sort(*ids, path_compare_elements);
	return 0;
}

char *ws_read_project(const struct places *places, const char *id)
{
	g_autofree char *dir = ws_directory(places, id);
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autofree char *project = NULL;

	if (!g_file_get_contents(file, &project, NULL, NULL) || project[0] != '/')
		return NULL;
	return g_steal_pointer(&project);
}

int ws_resolve(const struct places *places, const char *name, char **id, struct ws_error *err)
{
	g_autofree char *wanted = name_in_short(name);
	g_autoptr(GString) choices = g_string_new(NULL);
	g_autoptr(GPtrArray) ids = NULL;
	const char *own = NULL, *any = NULL;
	size_t own_length = 0, count = 0;
	int rc = name_check(wanted, err) ?: ws_ids(places, &ids, err);

	if (rc != 0)
		return rc;
	for (guint i = 0; i < ids->len; i++) {
		g_autofree char *candidate = name_in_short(ids->pdata[i]);

		if (strcmp(candidate, wanted) != 0)
			continue;
		g_autofree char *project = ws_read_project(places, ids->pdata[i]);
		g_autofree char *full = name_in_full(wanted, project);

		if (strcmp(name, wanted) != 0 && strcmp(name, full) != 0)
			continue;
		any = ids->pdata[i];
		g_string_append_printf(choices, "%s'%s' (-w %s)", count++ ? ", " : "",
				       project ?: "?", full);
		/* Projects without git can nest, and the innermost wins. */
		if (project && project_is_here(places, project) && strlen(project) > own_length) {
			own = any;
			own_length = strlen(project);
		}
	}
	if (own || count <= 1) {
		*id = g_strdup(own ?: any);
		return 0;
	}
	ws_refuse(err, ENOTUNIQ, "cannot tell which workspace '%s' is meant: there is one in %s",
		  name, choices->str);
	ws_hint(err, "Go to its project, or give the full name. 'cowfs fork %s' makes one here.",
		wanted);
	return -ENOTUNIQ;
}

static int write_project(const char *dir, const char *project, struct ws_error *err)
{
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autoptr(GError) error = NULL;

	if (g_file_set_contents_full(file, project, -1, G_FILE_SET_CONTENTS_DURABLE, 0600, &error))
		return 0;
	return ws_refuse(err, EIO, "cannot create the workspace: %s", error->message);
}

/* -EEXIST, with no message, if id is taken. */
static int move_to(const char *made, const struct places *places, const char *id,
		   struct ws_error *err)
{
	g_autofree char *dir = ws_directory(places, id);

	if (rename(made, dir) == 0) {
		sync_parent(dir);
		return 0;
	}
	if (errno == ENOTEMPTY || errno == EEXIST)
		return -EEXIST;
	return ws_fail(err, errno, "cannot create '%s'", dir);
}

static int move_into_place(const char *made, const struct places *places, const char *name,
			   const char *project, struct ws_error *err)
{
	g_autofree char *full = name_in_full(name, project);
	g_autofree char *full_dir = ws_directory(places, full);
	int rc = access(full_dir, F_OK) == 0 ? -EEXIST : move_to(made, places, name, err);
	g_autofree char *owner = rc == -EEXIST ? ws_read_project(places, name) : NULL;

	if (owner && strcmp(owner, project) != 0)
		rc = move_to(made, places, full, err);
	if (rc == -EEXIST)
		ws_refuse(err, rc, "cannot create the workspace '%s': it exists already", name);
	return rc;
}

int ws_create(const struct places *places, const char *name, const char *project, ws_filler *fill,
	      void *context, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autofree char *made = NULL;
	int rc = name_check(name, err) ?: dirs_make_temporary(registry, &made, err);

	if (rc != 0)
		return rc;
	chmod(places->state, 0700);
	rc = write_project(made, project, err);
	if (rc == 0)
		rc = fill(made, context, err);
	if (rc == 0)
		rc = move_into_place(made, places, name, project, err);
	if (rc < 0)
		dirs_remove(made);
	return rc;
}

/* The name goes first, so that no verb finds half a workspace. A full disk may prevent that. */
static int remove_directory(const struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *registry = registry_of(&ws->places);
	g_autofree char *aside = NULL;
	int rc = dirs_make_temporary(registry, &aside, NULL);

	if (rc == 0 && rename(ws->dir, aside) == 0)
		rc = dirs_remove(aside);
	else
		rc = dirs_remove(ws->dir);
	return rc < 0 ? ws_fail(err, rc, "cannot remove '%s'", ws->dir) : 0;
}

int ws_remove(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	g_clear_pointer(&ws->store, store_close);
	rc = daemon_ask(ws, MESSAGE(ASK_INFO), NULL, NULL, err);
	if (rc == 0)
		rc = ws_refuse(err, EBUSY, "cannot remove '%s': it is in use", ws->name);
	else if (rc == -ESRCH)
		rc = remove_directory(ws, err);
	ws_unlock_writing(ws);
	return rc;
}

int64_t ws_last_use(const struct ws_workspace *ws)
{
	return ws->dir ? store_last_write(ws->dir) : 0;
}
