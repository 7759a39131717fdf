#include "git/quarantine.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/sync.h"

#include <stdio.h>

int quarantine_open(struct quarantine **out, const char *objects, struct ws_error *err)
{
	scoped(quarantine) quarantine = g_new0(struct quarantine, 1);

	quarantine->objects = path_resolve(objects);
	int rc = dirs_make_temporary(quarantine->objects, &quarantine->dir, err);
	if (rc < 0)
		return rc;

	g_autofree char *info = path_join(quarantine->dir, "info");
	g_autofree char *alternates = path_join(info, "alternates");

	rc = mkdir(info, 0700) < 0 ? -errno : write_file(alternates, "..\n", strlen("..\n"));
	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", alternates);
	*out = g_steal_pointer(&quarantine);
	return 0;
}

/* Moves what is in from to the same names in to. Adds the directories that it fills to filled. */
static int merge(const char *from, const char *to, GPtrArray *filled)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(from, &names);

	g_ptr_array_add(filled, path_resolve(to));
	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *source = path_join(from, names->pdata[i]);
		g_autofree char *target = path_join(to, names->pdata[i]);

		if (rename(source, target) < 0)
			rc = errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
				     ? merge(source, target, filled)
				     : -errno;
	}
	return rc;
}

int quarantine_migrate(const struct quarantine *quarantine, struct ws_error *err)
{
	g_autoptr(GPtrArray) filled = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *info = path_join(quarantine->dir, "info");
	int rc = dirs_remove(info) ?: sync_tree(quarantine->dir);

	if (rc == 0)
		rc = merge(quarantine->dir, quarantine->objects, filled);
	for (guint i = 0; rc == 0 && i < filled->len; i++)
		rc = sync_path(filled->pdata[i]);
	return rc < 0 ? ws_fail(err, rc, "cannot add objects to '%s'", quarantine->objects) : 0;
}

void quarantine_close(struct quarantine *quarantine)
{
	if (quarantine->dir)
		dirs_remove(quarantine->dir);
	g_free(quarantine->dir);
	g_free(quarantine->objects);
	g_free(quarantine);
}
