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

char *ws_directory(const struct places *places, const char *name)
{
	g_autofree char *registry = registry_of(places);

	return path_join(registry, name);
}

char *ws_content_home(const struct places *places)
{
	return path_join(places->state, "content");
}

char *ws_tmp(const struct ws_workspace *ws)
{
	return path_join(ws->dir, "tmp");
}

int ws_names(const struct places *places, GPtrArray **names, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autoptr(GPtrArray) all = NULL;
	int rc = real_list(registry, &all);

	if (rc < 0 && rc != -ENOENT)
		return ws_fail(err, rc, "cannot list '%s'", registry);
	*names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; all && i < all->len; i++)
		if (name_is_valid(all->pdata[i]))
			g_ptr_array_add(*names, g_strdup(all->pdata[i]));
	g_ptr_array_sort(*names, path_compare_elements);
	return 0;
}

static int write_project(const char *dir, const char *project, struct ws_error *err)
{
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autoptr(GError) error = NULL;

	if (g_file_set_contents_full(file, project, -1, G_FILE_SET_CONTENTS_DURABLE, 0600, &error))
		return 0;
	return ws_refuse(err, EIO, "cannot create the workspace: %s", error->message);
}

static int move_into_place(const char *made, const char *dir, struct ws_error *err)
{
	if (rename(made, dir) == 0) {
		sync_parent(dir);
		return 0;
	}
	if (errno == ENOTEMPTY || errno == EEXIST)
		return ws_refuse(err, EEXIST, "cannot create the workspace '%s': it exists already",
				 path_name(dir));
	return ws_fail(err, errno, "cannot create '%s'", dir);
}

int ws_create(const struct places *places, const char *name, const char *project, ws_filler *fill,
	      void *context, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autofree char *dir = path_join(registry, name);
	g_autofree char *made = NULL;
	int rc = name_check(name, err) ?: dirs_make_temporary(registry, &made, err);

	if (rc != 0)
		return rc;
	chmod(places->state, 0700);
	rc = write_project(made, project, err);
	if (rc == 0)
		rc = fill(made, context, err);
	if (rc == 0)
		rc = move_into_place(made, dir, err);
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
