#include "store/unsynced.h"
#include "base/io.h"
#include "store/content.h"
#include "store/sql.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SECTOR 512
#define CHUNK ((int64_t)128 * 1024)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Odd, and without a pattern by which changes to several sectors could cancel out. */
static uint64_t weight(uint64_t sector)
{
	uint64_t mixed = (sector + 1) * GOLDEN_RATIO;

	return ((mixed ^ (mixed >> 32)) * GOLDEN_RATIO) | 1;
}

/* The high half of each word counts twice, or the high bits would overflow unseen. */
static uint64_t sum_sector(const char *bytes)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < SECTOR; at += sizeof(sum)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		word = GUINT64_FROM_LE(word);
		sum += word + (word >> 32);
	}
	return sum;
}

static uint64_t sum_part(const char *bytes, size_t size, size_t start)
{
	char sector[SECTOR] = { 0 };

	memcpy(sector + start, bytes, size);
	return sum_sector(sector);
}

uint64_t checksum_bytes(const void *data, size_t size, int64_t offset)
{
	uint64_t sum = 0;

	for (size_t done = 0; done < size;) {
		const char *bytes = (const char *)data + done;
		uint64_t at = offset + done;
		size_t count = MIN(size - done, SECTOR - at % SECTOR);

		sum += weight(at / SECTOR) *
		       (count == SECTOR ? sum_sector(bytes) : sum_part(bytes, count, at % SECTOR));
		done += count;
	}
	return sum;
}

int checksum_file(int fd, int64_t offset, int64_t end, uint64_t *out)
{
	g_autofree char *buffer = offset < end ? g_malloc(MIN(CHUNK, end - offset)) : NULL;

	for (*out = 0; offset < end;) {
		off_t data = end - offset > CHUNK ? lseek(fd, offset, SEEK_DATA) : offset;

		if (data >= end || (data < 0 && errno == ENXIO))
			break;
		offset = MAX(offset, data);

		ssize_t count = read_all_at(fd, buffer, MIN(CHUNK, end - offset), offset);
		if (count <= 0)
			return (int)count;
		*out += checksum_bytes(buffer, count, offset);
		offset += count;
	}
	return 0;
}

/* The setting that identifies the disk's mount. The unsynced table exists only while it is set. */
#define MOUNT "unsynced"
#define SELECT                                                                                     \
	"SELECT content, size, checksum, fsynced, fsynced_size, fsynced_checksum, unchecked"       \
	" FROM unsynced"

/* Since Linux 6.8. Earlier kernels give a number that a later mount may get again. */
#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U
#endif

/* Identifies this boot's mount of the disk. While that is unchanged, no write can be lost. */
static char *name_mount(const struct store *store)
{
	g_autofree char *boot = NULL;
	struct statx info = { 0 };

	g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
	statx(AT_FDCWD, store->content_dir, 0, STATX_MNT_ID | STATX_MNT_ID_UNIQUE, &info);
	return g_strdup_printf("%.36s %u:%u %llu", boot ?: "", info.stx_dev_major,
			       info.stx_dev_minor, (unsigned long long)info.stx_mnt_id);
}

static int has_table(struct store *store)
{
	return (int)sql_number(store, "SELECT 1 FROM setting WHERE key = ?",
			       VALUES(sql_name(MOUNT)));
}

static struct content_state read_state(sqlite3_stmt *query, int column)
{
	return (struct content_state){
		.content = sqlite3_column_int64(query, column),
		.size = sqlite3_column_int64(query, column + 1),
		.checksum = sqlite3_column_int64(query, column + 2),
	};
}

static int read_next(struct store *store, sqlite3_stmt *query, struct unsynced *out)
{
	int rc = sql_step(store, query);

	if (rc > 0)
		*out = (struct unsynced){ read_state(query, 0), read_state(query, 3),
					  sqlite3_column_int(query, 6) };
	return rc;
}

int unsynced_get(struct store *store, int64_t content, struct unsynced *out)
{
	int rc = has_table(store);

	if (rc <= 0)
		return rc;
	scoped_query query = sql_query(store, SELECT " WHERE content = ?", VALUES(INT(content)));
	return read_next(store, query, out);
}

int unsynced_read(struct store *store, GArray **out)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct unsynced));
	int rc = has_table(store);
	scoped_query query = rc > 0 ? sql_query(store, SELECT, NULL) : NULL;
	struct unsynced next;

	while (rc > 0 && (rc = read_next(store, query, &next)) > 0)
		g_array_append_val(all, next);
	if (rc == 0)
		*out = g_steal_pointer(&all);
	return rc;
}

bool unsynced_are_in_doubt(struct store *store)
{
	if (has_table(store) == 0)
		return false;

	g_autofree char *mount = name_mount(store);
	return sql_number(store, "SELECT 1 FROM setting WHERE key = ? AND value != ?",
			  VALUES(sql_name(MOUNT), sql_name(mount))) != 0;
}

static int start_list(struct store *store)
{
	g_autofree char *mount = name_mount(store);

	return sql_script(store,
			  "CREATE TABLE IF NOT EXISTS unsynced (content INTEGER PRIMARY KEY,"
			  " size, checksum, fsynced, fsynced_size, fsynced_checksum, unchecked);"
			  "CREATE INDEX IF NOT EXISTS unsynced_unchecked ON unsynced (content) "
			  "WHERE unchecked")
		       ?: store_set_setting(store, MOUNT, mount);
}

int unsynced_put(struct store *store, const GArray *list)
{
	int rc = list->len ? has_table(store) ?: start_list(store) : 0;

	for (guint i = 0; rc >= 0 && i < list->len; i++) {
		const struct unsynced *one = &g_array_index(list, struct unsynced, i);

		rc = sql_run(store, "REPLACE INTO unsynced VALUES (?, ?, ?, ?, ?, ?, ?)",
			     VALUES(INT(one->written.content), INT(one->written.size),
				    INT(one->written.checksum), INT(one->fsynced.content),
				    INT(one->fsynced.size), INT(one->fsynced.checksum),
				    INT(one->is_unchecked)));
	}
	return MIN(rc, 0);
}

int unsynced_remove(struct store *store, const GArray *contents)
{
	int rc = contents->len ? has_table(store) : 0;

	if (rc <= 0)
		return rc;
	for (guint i = 0; rc >= 0 && i < contents->len; i++)
		rc = sql_run(store, "DELETE FROM unsynced WHERE content = ?",
			     VALUES(INT(g_array_index(contents, int64_t, i))));
	return rc
		       ?: sql_run(store,
				  "DELETE FROM setting WHERE key = ?"
				  " AND NOT EXISTS (SELECT 1 FROM unsynced)",
				  VALUES(sql_name(MOUNT)));
}

int unsynced_clear(struct store *store)
{
	int rc = has_table(store);

	if (rc <= 0)
		return rc;
	return sql_script(store, "DELETE FROM unsynced") ?: store_set_setting(store, MOUNT, NULL);
}

int unsynced_sync(struct store *store)
{
	g_autoptr(GArray) contents = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GArray) all = NULL;
	int rc = unsynced_read(store, &all);

	for (guint i = 0; rc == 0 && i < all->len; i++)
		g_array_append_val(contents,
				   g_array_index(all, struct unsynced, i).written.content);
	return rc ?: contents_sync(store, contents) ?: unsynced_clear(store);
}

static int find_unchecked(struct store *store, GArray *contents)
{
	scoped_query query = sql_query(store, "SELECT content FROM unsynced WHERE unchecked", NULL);
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t content = sqlite3_column_int64(query, 0);

		g_array_append_val(contents, content);
	}
	return rc;
}

int unsynced_sync_unchecked(struct store *store)
{
	g_autoptr(GArray) contents = g_array_new(false, false, sizeof(int64_t));
	int rc = has_table(store);

	if (rc > 0)
		rc = find_unchecked(store, contents);
	if (rc < 0 || !contents->len)
		return rc;
	return contents_sync(store, contents) ?: sql_run(store, "UPDATE unsynced SET fsynced = content, fsynced_size = size,"
			" fsynced_checksum = checksum WHERE unchecked", NULL) ?: store_sync(store);
}
