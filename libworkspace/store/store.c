#include "store/store.h"
#include "base/path.h"
#include "store/content.h"
#include "store/rewind.h"
#include "store/sql.h"

#include <assert.h>

#define BUSY_MS 60000

/* A smaller write-ahead log is left for the next verb: folding it in costs two disk syncs. */
#define WAL_KEPT_BYTES (256 * 1024)

/* The tables of format 1. cowfs-format(5) says what they mean. */
static const char schema[] =
	"CREATE TABLE counters (generation, created, next_node, next_content, thaw);"
	"INSERT INTO counters VALUES (2, 0, 2, 0, 0);"
	"CREATE TABLE setting (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID;"

	"CREATE TABLE node (id INTEGER, died INTEGER, born INTEGER, flags, mode, size, mtime,"
	" content, origin, target, uid, gid, rdev, atime, ctime, names, unseen, ino, real_ino,"
	" real_btime, xattrs, PRIMARY KEY (id, died)) WITHOUT ROWID;"
	"CREATE INDEX node_born ON node (born);"
	"CREATE INDEX node_died ON node (died) WHERE died < " ALIVE ";"
	"CREATE INDEX node_ino ON node (ino) WHERE real_ino != 0 AND died = " ALIVE ";"
	"CREATE INDEX node_origin ON node (origin) WHERE origin NOT NULL AND died = " ALIVE ";"

	"CREATE TABLE entry (parent INTEGER, name BLOB, died INTEGER, born INTEGER, node INTEGER,"
	" PRIMARY KEY (parent, name, died)) WITHOUT ROWID;"
	"CREATE INDEX entry_born ON entry (born);"
	"CREATE INDEX entry_node ON entry (node) WHERE node != 0;"
	"CREATE INDEX entry_died ON entry (died) WHERE died < " ALIVE ";"

	"CREATE TABLE base (dir BLOB, name BLOB, died INTEGER, born INTEGER, mode, size, mtime,"
	" content, target, ino, ctime, nlink, PRIMARY KEY (dir, name, died)) WITHOUT ROWID;"
	"CREATE INDEX base_born ON base (born);"
	"CREATE INDEX base_died ON base (died) WHERE died < " ALIVE ";"

	"CREATE TABLE checkpoint (id INTEGER PRIMARY KEY AUTOINCREMENT, generation INTEGER,"
	" time INTEGER, kind INTEGER, label BLOB, event INTEGER);"

	"CREATE TABLE event (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, type TEXT,"
	" generation INTEGER, undone INTEGER, detail TEXT);"
	"CREATE INDEX event_type ON event (type);";

/* Format 2 may have packed contents. Its indexes find large files, symlinks and git's names. */
static const char format_2[] =
	"CREATE INDEX IF NOT EXISTS node_large ON node (died, content) WHERE " LARGE ";"
	"CREATE INDEX IF NOT EXISTS base_large ON base (died, content) WHERE " LARGE ";"
	"CREATE INDEX IF NOT EXISTS node_target ON node (died) WHERE target NOT NULL;"
	"CREATE INDEX IF NOT EXISTS entry_git ON entry (died)"
	" WHERE " IS_GIT_NAME ";"
	"PRAGMA user_version = 2";

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static struct store *store_new(const char *dir, const char *content_dir)
{
	struct store *store = g_new0(struct store, 1);

	store->dir = g_strdup(dir);
	store->content_dir = g_strdup(content_dir);
	store->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	return store;
}

static int connect_to(struct store *store, const char *file, int flags)
{
	if (sqlite3_open_v2(file, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags,
			    NULL))
		return sql_failure(store);
	sqlite3_busy_timeout(store->db, BUSY_MS);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return sql_script(store, "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
				 "PRAGMA journal_size_limit = 4194304");
}

/* The write-ahead log needs shared memory, which a network file system does not give. */
static int choose_journal(struct store *store)
{
	scoped_fd dir = real_open(store->dir, O_PATH);

	if (dir < 0 || real_is_remote(dir))
		return sql_script(store, "PRAGMA journal_mode = DELETE");
	return sql_script(store, "PRAGMA journal_mode = WAL");
}

static int refuse_format(const struct store *store, int64_t format, struct ws_error *err)
{
	int rc = ws_refuse(err, EPROTONOSUPPORT,
			   "cannot open the layer in '%s': it has format %" G_GINT64_FORMAT
			   ", newer than the format %d of this cowfs",
			   store->dir, format, STORE_FORMAT);

	ws_hint(err, "Upgrade cowfs, or give the layer up with 'cowfs discard --purge'.");
	return rc;
}

int store_format(struct store *store)
{
	return (int)sql_number(store, "PRAGMA user_version", NULL);
}

int store_upgrade(struct store *store)
{
	int rc = store_format(store);

	if (rc < 0 || rc >= STORE_FORMAT)
		return MIN(rc, 0);
	rc = store_begin(store) ?: sql_script(store, format_2);
	if (rc == 0)
		return store_commit(store, true);
	store_abort(store);
	return rc;
}

int store_open(struct store **out, const char *dir, const char *content_dir, struct ws_error *err)
{
	g_autofree char *file = path_join(dir, DATABASE);

	if (access(file, F_OK) < 0)
		return ws_fail(err, errno, "cannot open '%s'", file);

	scoped(store) store = store_new(dir, content_dir);
	int rc = connect_to(store, file, 0);
	int64_t format = rc < 0 ? rc : store_format(store);

	if (format > STORE_FORMAT)
		return refuse_format(store, format, err);
	rc = format < 0 ? (int)format : store_load_counters(store);
	if (rc == 0)
		rc = choose_journal(store);
	if (rc == 0 && rows_are_ending(store))
		rc = store_begin(store) ?: store_commit(store, false);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot open the layer");
	*out = g_steal_pointer(&store);
	return 0;
}

static int fill_new(struct store *store)
{
	int rc = sql_script(store, "PRAGMA synchronous = OFF; BEGIN");

	if (rc == 0)
		rc = sql_script(store, schema) ?: sql_script(store, format_2);
	if (rc == 0)
		rc = sql_script(store, "COMMIT; PRAGMA synchronous = NORMAL");
	if (rc == 0)
		rc = store_begin(store);
	if (rc == 0 && store->dir)
		rc = content_new_pool(store);
	/* Some file systems keep coarse times. */
	store->counters.created = time_now() - 2 * NS_PER_SECOND;
	return rc < 0 ? rc : store_commit(store, true);
}

int store_create(struct store **out, const char *dir, const char *content_dir, struct ws_error *err)
{
	scoped(store) store = store_new(dir, content_dir);
	g_autofree char *file = dir ? path_join(dir, DATABASE) : g_strdup(":memory:");
	int rc = connect_to(store, file, SQLITE_OPEN_CREATE);

	if (rc == 0 && dir)
		rc = choose_journal(store);
	if (rc == 0)
		rc = fill_new(store);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot create the layer");
	*out = g_steal_pointer(&store);
	return 0;
}

int store_reopen(struct store **out, const struct store *store, struct ws_error *err)
{
	return store_open(out, store->dir, store->content_dir, err);
}

static void fold_large_wal(struct store *store)
{
	g_autofree char *wal = path_join(store->dir, DATABASE "-wal");
	struct stat st;

	if (stat(wal, &st) == 0 && st.st_size > WAL_KEPT_BYTES) {
		sqlite3_busy_timeout(store->db, 0);
		sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	}
}

void store_close(struct store *store)
{
	g_hash_table_unref(store->statements);
	if (store->db && store->dir)
		fold_large_wal(store);
	sqlite3_close(store->db);
	g_free(store->dir);
	g_free(store->content_dir);
	g_free(store);
}

const char *store_dir(const struct store *store)
{
	return store->dir;
}

int64_t store_data_version(struct store *store)
{
	return sql_number(store, "PRAGMA data_version", NULL);
}

char *store_scratch_dir(const struct store *store)
{
	return path_join(store->dir, "scratch");
}

bool store_is_removed(struct store *store)
{
	int moved = 0;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}

int64_t store_last_write(const char *dir)
{
	g_autofree char *database = path_join(dir, DATABASE);
	g_autofree char *wal = path_join(dir, DATABASE "-wal");
	struct file_info folded = { 0 }, logged = { 0 };

	real_stat(database, &folded);
	real_stat(wal, &logged);
	return logged.size ? MAX(folded.mtime, logged.mtime) : folded.mtime;
}

int64_t store_disk_size(const struct store *store)
{
	static const char *const names[] = { DATABASE, DATABASE "-wal", DATABASE "-shm" };
	int64_t total = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = path_join(store->dir, names[i]);
		struct stat st;

		total += stat(path, &st) == 0 ? st.st_blocks * S_BLKSIZE : 0;
	}
	return total;
}

int store_fail(struct store *store, struct ws_error *err, int rc, const char *what)
{
	if (rc != store->cause_code)
		return ws_fail(err, rc, "%s", what);
	ws_refuse(err, rc, "%s in '%s': %s", what, store->dir ?: "memory", store->cause);
	if (rc == -EUCLEAN)
		ws_hint(err,
			"The real files are untouched. 'cowfs discard --purge' starts afresh.");
	return rc;
}

struct counters *store_counters(struct store *store)
{
	return &store->counters;
}

int store_load_counters(struct store *store)
{
	scoped_query query = sql_query(
		store, "SELECT generation, created, next_node, next_content, thaw FROM counters",
		NULL);
	int rc = sql_step(store, query);

	if (rc <= 0)
		return rc ?: -EUCLEAN;
	store->counters = (struct counters){
		.generation = sqlite3_column_int64(query, 0),
		.created = sqlite3_column_int64(query, 1),
		.next_node = sqlite3_column_int64(query, 2),
		.next_content = sqlite3_column_int64(query, 3),
		.thaw = sqlite3_column_int64(query, 4),
	};
	return 0;
}

int store_begin(struct store *store)
{
	int rc = sql_run(store, "BEGIN IMMEDIATE", NULL);

	if (rc < 0)
		return rc;
	store->writing = true;
	rc = store_load_counters(store);
	if (rc == 0)
		rc = rows_finish_ending(store);
	if (rc < 0)
		store_abort(store);
	return rc;
}

/* SQLite does not sync a commit to a write-ahead log. With a rollback journal it already has. */
int store_sync(struct store *store)
{
	sqlite3_file *journal = NULL;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&journal);
	if (journal && journal->pMethods && journal->pMethods->xSync(journal, SQLITE_SYNC_NORMAL))
		return -EIO;
	return 0;
}

int store_commit(struct store *store, bool durable)
{
	assert(store->writing);

	const struct counters *now = &store->counters;
	int rc = sql_run(store,
			 "UPDATE counters SET generation = ?, created = ?, next_node = ?,"
			 " next_content = ?, thaw = ?",
			 VALUES(INT(now->generation), INT(now->created), INT(now->next_node),
				INT(now->next_content), INT(now->thaw)));

	if (rc == 0)
		rc = sql_run(store, "COMMIT", NULL);
	if (rc < 0) {
		store_abort(store);
		return rc;
	}
	store->writing = false;
	return durable ? store_sync(store) : 0;
}

void store_abort(struct store *store)
{
	if (!sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	store->writing = false;
}

int store_read_begin(struct store *store)
{
	int rc = store->readers || store->writing ? 0 : sql_run(store, "BEGIN", NULL);

	if (rc == 0)
		store->readers++;
	return rc;
}

void store_read_end(struct store *store)
{
	assert(store->readers > 0);
	if (--store->readers == 0 && !store->writing)
		store_abort(store);
}

int64_t store_freeze(struct store *store)
{
	store->counters.thaw = store->counters.next_content;
	return store->counters.generation++;
}

int store_setting(struct store *store, const char *key, char **value)
{
	scoped_query query =
		sql_query(store, "SELECT value FROM setting WHERE key = ?", VALUES(sql_name(key)));
	int rc = sql_step(store, query);

	*value = rc > 0 ? g_strdup(sql_string(query, 0) ?: "") : NULL;
	return MIN(rc, 0);
}

int store_set_setting(struct store *store, const char *key, const char *value)
{
	if (!value)
		return sql_run(store, "DELETE FROM setting WHERE key = ?", VALUES(sql_name(key)));
	return sql_run(store, "REPLACE INTO setting VALUES (?, ?)",
		       VALUES(sql_name(key), sql_name(value)));
}

int64_t store_number(struct store *store, const char *key)
{
	return sql_number(store, "SELECT value FROM setting WHERE key = ?", VALUES(sql_name(key)));
}

int store_set_number(struct store *store, const char *key, int64_t value)
{
	return sql_run(store, "REPLACE INTO setting VALUES (?, ?)",
		       VALUES(sql_name(key), INT(value)));
}

GPtrArray *store_settings(struct store *store, const char *prefix)
{
	GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
	scoped_query query = sql_query(store, "SELECT key FROM setting WHERE key >= ? ORDER BY key",
				       VALUES(sql_name(prefix)));

	while (sql_step(store, query) > 0 && g_str_has_prefix(sql_string(query, 0), prefix))
		g_ptr_array_add(keys, g_strdup(sql_string(query, 0)));
	return keys;
}

/* Page by page: many times faster than row by row, which would build each index anew. */
static int copy_pages(struct store *store, const char *file)
{
	struct store copy = { 0 };
	sqlite3_backup *backup = NULL;
	int status = sqlite3_open(file, &copy.db);

	if (status == SQLITE_OK)
		backup = sqlite3_backup_init(copy.db, "main", store->db, "main");
	if (backup) {
		status = sqlite3_backup_step(backup, -1);
		sqlite3_backup_finish(backup);
	}

	int rc = status == SQLITE_DONE ? 0 : sql_failure(&copy);
	sqlite3_close(copy.db);
	return rc;
}

int store_copy(struct store *store, const char *dir)
{
	g_autofree char *file = path_join(dir, DATABASE);
	g_autoptr(GArray) pools = NULL;
	int rc = store->dir ? pools_read(store->dir, &pools) : 0;

	if (pools)
		rc = pools_add_all(dir, pools);
	return rc < 0 ? rc : copy_pages(store, file);
}

int64_t store_forget_past(struct store *store)
{
	g_autoptr(GArray) none = g_array_new(false, false, sizeof(int64_t));
	int64_t latest = sql_number(store, "SELECT max(id) FROM event", NULL);
	int rc = latest < 0 ? (int)latest
			    : sql_script(store,
					 "DELETE FROM checkpoint;"
					 "DELETE FROM sqlite_sequence WHERE name = 'checkpoint';"
					 "DELETE FROM event WHERE type != 'apply' OR undone");

	if (rc == 0)
		rc = rows_drop_past(store, store->counters.generation - 1, none);
	return rc < 0 ? rc : latest;
}
