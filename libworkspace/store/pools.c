#include "store/pools.h"

#include "base/dirs.h"
#include "base/path.h"
#include "store/content.h"
#include "store/sql.h"

#define NAMES "pools"

static char *name_of(const char *dir, int pool)
{
	return g_strdup_printf("%s/" NAMES "/%d", dir, pool);
}

int pools_read(const char *dir, GArray **pools)
{
	g_autofree char *path = path_join(dir, NAMES);
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list_at(AT_FDCWD, path, &names);

	if (rc < 0 && !real_is_missing(rc))
		return rc;
	*pools = g_array_new(false, false, sizeof(int));
	for (guint i = 0; names && i < names->len; i++) {
		int pool = (int)g_ascii_strtoll(names->pdata[i], NULL, 10);

		g_array_append_val(*pools, pool);
	}
	return 0;
}

int pools_add(const char *dir, int pool)
{
	g_autofree char *name = name_of(dir, pool);
	g_autofree char *names = path_parent(name);

	if (mkdir(names, 0700) < 0 && errno != EEXIST)
		return -errno;
	scoped_fd fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : 0;
}

void pools_remove(const char *dir, int pool)
{
	g_autofree char *name = name_of(dir, pool);

	unlink(name);
}

int pools_add_all(const char *dir, const GArray *pools)
{
	g_autofree char *names = path_join(dir, NAMES);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < pools->len; i++)
		rc = pools_add(dir, g_array_index(pools, int, i));
	if (rc < 0 || !pools->len)
		return rc;
	scoped_fd fd = open(names, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 || (fsync(fd) < 0 && errno != EINVAL) ? -errno : 0;
}

static int collect_contents(struct store *store, sqlite3_stmt *query, GArray *contents)
{
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t content = sqlite3_column_int64(query, 0);

		g_array_append_val(contents, content);
	}
	return rc;
}

int contents_read(struct store *store, bool present, GArray *contents)
{
	scoped_query query = sql_query(
		store,
		"SELECT content FROM node WHERE content != 0 AND (died = " ALIVE ") = ?1 UNION ALL"
		" SELECT content FROM base WHERE content != 0 AND (died = " ALIVE ") = ?1",
		VALUES(INT(present)));

	return collect_contents(store, query, contents);
}

int contents_let_go(struct store *store, const struct counters *met, GArray *contents)
{
	scoped_query query = sql_query(
		store,
		"SELECT content FROM (SELECT content, died FROM node WHERE born >= ?1"
		" UNION ALL SELECT content, died FROM base WHERE born >= ?1)"
		" WHERE content >= ?2 AND content < ?3 GROUP BY content HAVING max(died) = ?1 + 1",
		VALUES(INT(met->generation), INT(met->thaw), INT(met->next_content)));

	return collect_contents(store, query, contents);
}

int64_t contents_ended_since(struct store *store, int64_t generation)
{
	return sql_number(store,
			  "SELECT min(born) FROM node WHERE content != 0 AND id IN (SELECT id FROM"
			  " node INDEXED BY node_died WHERE died = ? AND died < " ALIVE ")",
			  VALUES(INT(generation)));
}

static int64_t prune_bucket(const char *bucket, int pool, content_filter *spare, void *context)
{
	scoped_fd dir = open(bucket, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = NULL;

	if (dir < 0)
		return -errno;
	int64_t left = real_list_at(dir, ".", &names);
	for (guint i = 0; left >= 0 && i < names->len; i++) {
		int64_t serial = g_ascii_strtoll(names->pdata[i], NULL, 10);

		if (spare(((int64_t)pool << CONTENT_POOL_SHIFT) + serial, context))
			left++;
		else if (unlinkat(dir, names->pdata[i], 0) < 0 && errno != ENOENT)
			return -errno;
	}
	return left;
}

int64_t pool_prune(const char *content_dir, int pool, content_filter *spare, void *context)
{
	g_autofree char *dir = g_strdup_printf("%s/%d", content_dir, pool);
	g_autoptr(GPtrArray) buckets = NULL;
	int rc = real_list_at(AT_FDCWD, dir, &buckets);
	int64_t total = 0;

	if (rc < 0)
		return real_is_missing(rc) ? 0 : rc;
	for (guint i = 0; i < buckets->len; i++) {
		g_autofree char *bucket = path_join(dir, buckets->pdata[i]);
		int64_t left = prune_bucket(bucket, pool, spare, context);

		if (left < 0)
			return left;
		total += left;
	}
	return total;
}

int pool_delete(const char *content_dir, int pool)
{
	g_autofree char *dir = g_strdup_printf("%s/%d", content_dir, pool);
	int rc = dirs_remove(dir);

	return real_is_missing(rc) ? 0 : rc;
}
