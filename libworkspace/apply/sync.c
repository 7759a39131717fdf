#include "apply/sync.h"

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

GHashTable *sync_batch_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void sync_batch_add(GHashTable *batch, char *path)
{
	if (g_hash_table_size(batch) > BATCH_MAX)
		g_free(path);
	else
		g_hash_table_add(batch, path);
}

int sync_batch_flush(GHashTable *batch)
{
	GHashTableIter iter;
	void *path;

	if (g_hash_table_size(batch) > BATCH_MAX)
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
