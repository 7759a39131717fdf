#include "store/content.h"
#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "store/packed.h"
#include "store/sql.h"
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#define POOL_COUNT (1 << 22)
#define SINGLE_SYNCS_MAX 256 /* more contents are synced with their whole file system */
#define BUCKET_SHIFT 10      /* a directory holds 1,024 contents */

char *content_path(const struct store *store, int64_t content)
{
	uint64_t pool = (uint64_t)content >> CONTENT_POOL_SHIFT;
	uint64_t serial = (uint64_t)content - (pool << CONTENT_POOL_SHIFT);

	return g_strdup_printf("%s/%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT,
			       store->content_dir, pool, serial >> BUCKET_SHIFT, serial);
}

int content_open(const struct store *store, int64_t content, int flags)
{
	g_autofree char *path = content_path(store, content);
	int fd = content ? open(path, flags | O_CLOEXEC, 0600) : memfd_create("empty", MFD_CLOEXEC);

	if (fd < 0 && errno == ENOENT && (flags & O_ACCMODE) == O_RDONLY)
		return packed_open(store, content, flags & O_PATH);
	return fd < 0 ? -errno : fd;
}

int64_t content_disk_size(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);
	struct stat st;

	if (stat(path, &st) == 0)
		return st.st_blocks * S_BLKSIZE;
	g_autofree char *delta = delta_path(store, content);
	return stat(delta, &st) == 0 ? st.st_blocks * S_BLKSIZE : 0;
}

/*
 * A writer that was killed may have left a file of this number, to which no row refers. It may be
 * a link to a real file, so it is never written to.
 */
static int remove_leftover(const char *path)
{
	g_autofree char *bucket = path_parent(path);

	if (unlink(path) < 0 && errno != ENOENT)
		return -errno;
	return g_mkdir_with_parents(bucket, 0700) < 0 ? -errno : 0;
}

int content_create(const struct store *store, int64_t content)
{
	int flags = O_RDWR | O_CREAT | O_EXCL;
	int fd = content_open(store, content, flags);

	if (fd != -ENOENT && fd != -EEXIST)
		return fd;
	g_autofree char *path = content_path(store, content);
	return remove_leftover(path) ?: content_open(store, content, flags);
}

static int link_to(const char *path, int fd)
{
	return linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0 ? -errno
											 : 0;
}

int content_link(const struct store *store, int64_t content, int fd)
{
	g_autofree char *path = content_path(store, content);
	int rc = link_to(path, fd);

	return rc == -ENOENT || rc == -EEXIST ? remove_leftover(path) ?: link_to(path, fd) : rc;
}

static int sync_directory(const char *path)
{
	scoped_fd dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 || (fsync(dir) < 0 && errno != EINVAL) ? -errno : 0;
}

int content_sync(const struct store *store, int64_t content, int fd)
{
	g_autofree char *path = content_path(store, content);
	g_autofree char *bucket = path_parent(path);
	g_autofree char *pool = path_parent(bucket);
	int rc = fsync(fd) < 0 ? -errno : sync_directory(bucket);

	return rc < 0 ? rc : sync_directory(pool);
}

int contents_sync_names(const struct store *store, int64_t first, int64_t end)
{
	int rc = 0;

	for (int64_t at = first; rc == 0 && at < end;
	     at = ((at >> BUCKET_SHIFT) + 1) << BUCKET_SHIFT) {
		g_autofree char *path = content_path(store, at);
		g_autofree char *bucket = path_parent(path);
		g_autofree char *pool = path_parent(bucket);

		rc = sync_directory(bucket) ?: sync_directory(pool);
		rc = rc == -ENOENT ? 0 : rc;
	}
	return rc;
}

int contents_sync_disk(const struct store *store)
{
	scoped_fd dir = open(store->content_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 || syncfs(dir) < 0 ? -errno : 0;
}

/* With all writes under way, the first fsync commits the file system's journal for all. */
static void start_writeback(const struct store *store, const GArray *contents)
{
	for (guint i = 0; i < contents->len; i++) {
		scoped_fd fd = content_open(store, g_array_index(contents, int64_t, i), O_RDONLY);

		if (fd >= 0)
			sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	}
}

int contents_sync(const struct store *store, const GArray *contents)
{
	int64_t synced_bucket = -1;
	int rc = 0;

	if (contents->len > SINGLE_SYNCS_MAX)
		return contents_sync_disk(store);
	start_writeback(store, contents);
	for (guint i = 0; rc == 0 && i < contents->len; i++) {
		int64_t content = g_array_index(contents, int64_t, i);
		scoped_fd fd = content_open(store, content, O_RDONLY);

		if (fd < 0) {
			rc = fd == -ENOENT ? 0 : fd;
		} else if (content >> BUCKET_SHIFT == synced_bucket) {
			rc = fsync(fd) < 0 ? -errno : 0;
		} else {
			rc = content_sync(store, content, fd);
			synced_bucket = content >> BUCKET_SHIFT;
		}
	}
	return rc;
}

int contents_sync_new(struct store *store, int64_t first)
{
	g_autoptr(GArray) contents = g_array_new(false, false, sizeof(int64_t));
	int64_t end = store->counters.next_content;

	if (first >> CONTENT_POOL_SHIFT != end >> CONTENT_POOL_SHIFT)
		first = end >> CONTENT_POOL_SHIFT << CONTENT_POOL_SHIFT;
	for (int64_t content = first; content < end; content++)
		g_array_append_val(contents, content);
	return contents_sync(store, contents);
}

static char *damaged_path(const struct store *store, int64_t content, enum damage damage)
{
	g_autofree char *path = content_path(store, content);

	return g_strconcat(path, damage == DAMAGE_TORN ? ".torn" : ".damaged", NULL);
}

int content_mark_damaged(const struct store *store, int64_t content, enum damage damage)
{
	g_autofree char *path = content_path(store, content);
	g_autofree char *delta = delta_path(store, content);
	g_autofree char *marked = damaged_path(store, content, damage);

	if (rename(path, marked) == 0 || (errno == ENOENT && rename(delta, marked) == 0))
		return 0;
	return errno == ENOENT ? 0 : -errno;
}

int content_open_in_view(const struct store *store, int64_t content, int flags)
{
	int fd = content_open(store, content, flags);

	if (fd != -ENOENT)
		return fd;
	g_autofree char *torn = damaged_path(store, content, DAMAGE_TORN);
	fd = open(torn, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -EIO : fd;
}

void content_remove(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);

	unlink(path);
}

/* The disk space of the files in a bucket whose names start with a serial of at least first. */
static int64_t bucket_size(const char *bucket, int64_t first)
{
	scoped_fd dir = open(bucket, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = NULL;
	struct stat st;

	if (dir < 0)
		return errno == ENOENT ? 0 : -errno;
	int64_t total = real_list_at(dir, ".", &names);
	for (guint i = 0; total >= 0 && i < names->len; i++)
		if (g_ascii_strtoll(names->pdata[i], NULL, 10) >= first &&
		    fstatat(dir, names->pdata[i], &st, 0) == 0 && st.st_nlink == 1)
			total += st.st_blocks * S_BLKSIZE;
	return total;
}

int64_t contents_disk_size(const struct store *store, int64_t first, int64_t end)
{
	int64_t total = 0;

	for (int64_t at = first; at < end; at = ((at >> BUCKET_SHIFT) + 1) << BUCKET_SHIFT) {
		g_autofree char *path = content_path(store, at);
		g_autofree char *bucket = path_parent(path);
		int64_t size = bucket_size(bucket, at % (INT64_C(1) << CONTENT_POOL_SHIFT));

		if (size < 0)
			return size;
		total += size;
	}
	return total;
}

bool content_is_frozen(const struct counters *counters, int64_t content)
{
	return content < counters->thaw || content >= counters->next_content;
}

int content_new_pool(struct store *store)
{
	if (g_mkdir_with_parents(store->content_dir, 0700) < 0)
		return -errno;
	for (;;) {
		int pool = g_random_int_range(1, POOL_COUNT);
		g_autofree char *path = g_strdup_printf("%s/%d", store->content_dir, pool);

		if (mkdir(path, 0700) == 0) {
			store->counters.next_content = (int64_t)pool << CONTENT_POOL_SHIFT;
			store->counters.thaw = store->counters.next_content;
			return pools_add(store->dir, pool);
		}
		if (errno != EEXIST)
			return -errno;
	}
}

const char *content_home(const struct store *store)
{
	return store->content_dir;
}

#define NAMES "pools"

static char *pool_marker(const char *dir, int pool)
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
	g_autofree char *name = pool_marker(dir, pool);
	g_autofree char *names = path_parent(name);

	if (mkdir(names, 0700) < 0 && errno != EEXIST)
		return -errno;
	scoped_fd fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : 0;
}

void pools_remove(const char *dir, int pool)
{
	g_autofree char *name = pool_marker(dir, pool);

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

int contents_dropped(struct store *store, const struct counters *before, GArray *contents)
{
	scoped_query query = sql_query(
		store,
		"SELECT content FROM (SELECT content, died FROM node WHERE born >= ?1"
		" UNION ALL SELECT content, died FROM base WHERE born >= ?1)"
		" WHERE content >= ?2 AND content < ?3 GROUP BY content HAVING max(died) = ?1 + 1",
		VALUES(INT(before->generation), INT(before->thaw), INT(before->next_content)));

	return collect_contents(store, query, contents);
}

int64_t contents_ended_since(struct store *store, int64_t generation)
{
	return sql_number(store,
			  "SELECT min(born) FROM node WHERE content != 0 AND id IN (SELECT id FROM"
			  " node INDEXED BY node_died WHERE died = ? AND died < " ALIVE ")",
			  VALUES(INT(generation)));
}

struct pool_prune {
	struct store store; /* only for the paths of contents: it has no connection */
	int pool;
	content_filter *is_needed;
	void *context;
	GHashTable *bases; /* contents that stay only because a needed delta depends on them */
	int64_t left;
};

typedef int file_visitor(struct pool_prune *prune, int dir, const char *name, int64_t content);

static int visit_bucket(struct pool_prune *prune, const char *bucket, file_visitor *visit)
{
	scoped_fd dir = open(bucket, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = NULL;

	if (dir < 0)
		return -errno;
	int rc = real_list_at(dir, ".", &names);
	for (guint i = 0; rc == 0 && i < names->len; i++) {
		int64_t serial = g_ascii_strtoll(names->pdata[i], NULL, 10);

		rc = visit(prune, dir, names->pdata[i],
			   ((int64_t)prune->pool << CONTENT_POOL_SHIFT) + serial);
	}
	return rc;
}

static int visit_pool(struct pool_prune *prune, file_visitor *visit)
{
	g_autofree char *dir = g_strdup_printf("%s/%d", prune->store.content_dir, prune->pool);
	g_autoptr(GPtrArray) buckets = NULL;
	int rc = real_list_at(AT_FDCWD, dir, &buckets);

	for (guint i = 0; rc == 0 && i < buckets->len; i++) {
		g_autofree char *bucket = path_join(dir, buckets->pdata[i]);

		rc = visit_bucket(prune, bucket, visit);
	}
	return rc;
}

static int detach_delta(struct pool_prune *prune, G_GNUC_UNUSED int dir, const char *name,
			int64_t content)
{
	if (!g_str_has_suffix(name, DELTA_SUFFIX) || !prune->is_needed(content, prune->context))
		return 0;
	return packed_detach(&prune->store, content, prune->is_needed, prune->context,
			     prune->bases);
}

static int delete_unneeded(struct pool_prune *prune, int dir, const char *name, int64_t content)
{
	if (!g_str_has_suffix(name, UNFINISHED_SUFFIX) &&
	    (prune->is_needed(content, prune->context) ||
	     g_hash_table_contains(prune->bases, &content)))
		prune->left++;
	else if (unlinkat(dir, name, 0) < 0 && errno != ENOENT)
		return -errno;
	return 0;
}

int64_t pool_prune(const char *content_dir, int pool, content_filter *is_needed, void *context)
{
	g_autoptr(GHashTable) bases =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct pool_prune prune = {
		{ .content_dir = (char *)content_dir }, pool, is_needed, context, bases, 0
	};
	scoped_fd lock = pool_lock(&prune.store, pool, LOCK_EX);

	if (lock < 0)
		return real_is_missing(lock) ? 0 : lock;
	int rc = visit_pool(&prune, detach_delta) ?: visit_pool(&prune, delete_unneeded);
	return rc < 0 ? rc : prune.left;
}

int pool_delete(const char *content_dir, int pool)
{
	g_autofree char *dir = g_strdup_printf("%s/%d", content_dir, pool);
	int rc = dirs_remove(dir);

	return real_is_missing(rc) || dirs_linger(rc) ? 0 : rc;
}
