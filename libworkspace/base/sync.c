#include "base/sync.h"

#include "base/path.h"
#include "base/real.h"
#include "base/scoped.h"

/* Up to here, single syncs beat one that also waits for what other programs wrote. */
#define BATCH_MAX 24

int sync_path(const char *path)
{
	scoped_fd fd = real_open(path, O_RDONLY);

	if (fd < 0)
		return fd;
	return fsync(fd) < 0 && errno != EINVAL ? -errno : 0;
}

int sync_parent(const char *path)
{
	g_autofree char *parent = path_parent(path);

	return sync_path(parent);
}

GHashTable *sync_batch_new(void)
{
	return owning_table(NULL);
}

static bool is_full(GHashTable *batch)
{
	return g_hash_table_size(batch) > BATCH_MAX;
}

void sync_batch_add(GHashTable *batch, char *path)
{
	if (is_full(batch))
		g_free(path);
	else
		g_hash_table_add(batch, path);
}

int sync_batch_flush(GHashTable *batch)
{
	GHashTableIter iter;
	void *path;

	if (is_full(batch))
		return -E2BIG;
	g_hash_table_iter_init(&iter, batch);
	while (g_hash_table_iter_next(&iter, &path, NULL)) {
		int rc = sync_path(path);

		if (rc == -EACCES)
			return -E2BIG;
		if (rc < 0 && !real_is_missing(rc))
			return rc;
	}
	return 0;
}

static int add_tree(GHashTable *batch, const char *path)
{
	g_autoptr(GPtrArray) names = NULL;
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc < 0 || !(S_ISREG(info.mode) || S_ISDIR(info.mode)))
		return rc;
	sync_batch_add(batch, g_strdup(path));
	if (S_ISDIR(info.mode))
		rc = real_list(path, &names);
	for (guint i = 0; rc == 0 && names && i < names->len && !is_full(batch); i++) {
		g_autofree char *below = path_join(path, names->pdata[i]);

		rc = add_tree(batch, below);
	}
	return rc;
}

int sync_tree(const char *dir)
{
	g_autoptr(GHashTable) batch = sync_batch_new();
	int rc = add_tree(batch, dir) ?: sync_batch_flush(batch);

	if (rc != -E2BIG)
		return rc;

	scoped_fd fd = real_open(dir, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return fd;
	return syncfs(fd) < 0 ? -errno : 0;
}
