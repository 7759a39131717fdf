#include "changes/database.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"

#include <sqlite3.h>

#define PAGE_SIZE_MIN 512

static const char *const suffixes[SIDECARS] = {
	[SIDECAR_WAL] = "-wal",
	[SIDECAR_JOURNAL] = "-journal",
	[SIDECAR_SHM] = "-shm",
};

char *database_sidecar_path(const char *path, enum sidecar which)
{
	return g_strconcat(path, suffixes[which], NULL);
}

char *database_main_path(const char *path)
{
	const char *suffix = strrchr(path, '-');

	for (int which = 0; suffix && which < SIDECARS; which++)
		if (strcmp(suffix, suffixes[which]) == 0)
			return g_strndup(path, suffix - path);
	return NULL;
}

bool version_is_database(struct store *store, const struct version *version)
{
	if (!S_ISREG(version->mode) || !version->size || version->size % PAGE_SIZE_MIN)
		return false;

	scoped_fd fd = version_open(store, version);
	return fd >= 0 && file_is_database(fd);
}

bool diff_entry_is_database(const struct layer_diff *diff, const struct diff_entry *entry)
{
	return version_is_database(diff->store, &entry->new) ||
	       version_is_database(diff->store, &entry->old);
}

/* Whether the base and the view of entry are each a regular file or absent. */
static bool is_regular(const struct diff_entry *entry)
{
	return (!entry->old.mode || S_ISREG(entry->old.mode)) &&
	       (!entry->new.mode || S_ISREG(entry->new.mode));
}

const struct diff_entry *database_of_sidecar(const struct layer_diff *diff,
					     const struct diff_entry *entry)
{
	g_autofree char *path = database_main_path(entry->path);
	const struct diff_entry *main =
		path && is_regular(entry) ? layer_diff_find(diff, path) : NULL;

	return main && diff_entry_is_database(diff, main) ? main : NULL;
}

const char *database_path_for(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	const struct diff_entry *main = entry ? database_of_sidecar(diff, entry) : NULL;

	return main ? main->path : path;
}

bool database_is_empty_sidecar(const struct layer_diff *diff, const struct diff_entry *entry)
{
	g_autofree char *path = database_main_path(entry->path);
	struct version main;

	return path && is_regular(entry) &&
	       (g_str_has_suffix(entry->path, suffixes[SIDECAR_SHM]) ||
		(!entry->old.size && !entry->new.size)) &&
	       layer_diff_view(diff, path, &main) == 0 && version_is_database(diff->store, &main);
}

/* A real sidecar that is not in the diff was made later, and the view does not show it. */
static struct database database_in_diff(const struct layer_diff *diff, const char *path,
					const struct version *main, bool is_view)
{
	struct database database = { .main = *main };

	for (int which = 0; which < SIDECARS; which++) {
		g_autofree char *sidecar_path = database_sidecar_path(path, which);
		const struct diff_entry *entry = layer_diff_find(diff, sidecar_path);

		if (entry && is_regular(entry))
			database.sidecars[which] = is_view ? entry->new : entry->old;
	}
	return database;
}

struct database database_in_base(const struct layer_diff *diff, const char *path,
				 const struct version *main)
{
	return database_in_diff(diff, path, main, false);
}

struct database database_in_view(const struct layer_diff *diff, const char *path,
				 const struct version *main)
{
	return database_in_diff(diff, path, main, true);
}

struct database database_in_real(const char *path, const struct version *main,
				 GStringChunk *strings)
{
	struct database database = { .main = *main };

	for (int which = 0; which < SIDECARS; which++) {
		g_autofree char *sidecar_path = database_sidecar_path(path, which);
		struct version real;

		if (version_of_real(&real, sidecar_path, strings) == 0 && S_ISREG(real.mode))
			database.sidecars[which] = real;
	}
	return database;
}

bool database_replays(struct store *store, const struct database *database, enum sidecar which)
{
	const struct version *file = &database->sidecars[which];
	char first;

	if (which == SIDECAR_SHM || !file->size)
		return false;
	if (which == SIDECAR_WAL)
		return true;

	/* A journal that stays after its transaction has its header zeroed. */
	scoped_fd fd = version_open(store, file);
	return fd < 0 || read_all_at(fd, &first, 1, 0) != 1 || first;
}

bool database_has_log(struct store *store, const struct database *database)
{
	return database_replays(store, database, SIDECAR_WAL) ||
	       database_replays(store, database, SIDECAR_JOURNAL);
}

#define DATABASE_SIZE_MAX ((int64_t)256 * 1024 * 1024) /* with its logs */
#define COMPARISON_SECONDS 5
#define STEPS_PER_CHECK 1000 /* of SQLite's, between two looks at the clock */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool is_small(const struct database *database)
{
	int64_t room = DATABASE_SIZE_MAX - MIN(database->main.size, DATABASE_SIZE_MAX + 1);

	for (int which = 0; which < SIDECAR_SHM && room >= 0; which++)
		room -= database->sidecars[which].size;
	return room >= 0;
}

/* Whether a journal names a super-journal, a path that SQLite would delete after a rollback. */
static bool names_super_journal(int fd, int64_t size)
{
	static const unsigned char magic[] = { 0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7 };
	unsigned char end[sizeof(magic)];

	return read_all_at(fd, end, sizeof(end), size - (int64_t)sizeof(end)) != sizeof(end) ||
	       memcmp(end, magic, sizeof(magic)) == 0;
}

static bool copy_file(struct store *store, const struct version *version, const char *path,
		      bool is_journal)
{
	scoped_fd source = version_open(store, version);
	scoped_fd copy = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return source >= 0 && copy >= 0 && copy_data(copy, source, version->size) == 0 &&
	       !(is_journal && names_super_journal(copy, version->size));
}

static bool copy_database(struct store *store, const struct database *database, const char *path)
{
	for (int which = 0; which < SIDECARS; which++) {
		g_autofree char *sidecar_path = database_sidecar_path(path, which);

		if (database_replays(store, database, which) &&
		    !copy_file(store, &database->sidecars[which], sidecar_path,
			       which == SIDECAR_JOURNAL))
			return false;
	}
	return copy_file(store, &database->main, path, false);
}

static int is_late(void *deadline)
{
	return g_get_monotonic_time() > *(int64_t *)deadline;
}

/* Keeps the untrusted schema from running anything, and stops queries at the deadline. */
static bool harden(sqlite3 *db, int64_t *deadline)
{
	static const int settings[][2] = {
		{ SQLITE_DBCONFIG_DEFENSIVE, 1 },        { SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0 },
		{ SQLITE_DBCONFIG_ENABLE_VIEW, 0 },      { SQLITE_DBCONFIG_ENABLE_TRIGGER, 0 },
		{ SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		if (sqlite3_db_config(db, settings[i][0], settings[i][1], NULL) != SQLITE_OK)
			return false;
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, DATABASE_SIZE_MAX);
	sqlite3_progress_handler(db, STEPS_PER_CHECK, is_late, deadline);
	return sqlite3_drop_modules(db, NULL) == SQLITE_OK &&
	       sqlite3_exec(db,
			    "PRAGMA cell_size_check = ON; PRAGMA locking_mode = EXCLUSIVE;"
			    "PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY",
			    NULL, NULL, NULL) == SQLITE_OK;
}

/* Opens a private copy at dir/name, since opening a database replays its log. NULL on failure. */
static sqlite3 *open_copy(struct store *store, const struct database *database, const char *dir,
			  const char *name, int64_t *deadline)
{
	g_autofree char *path = path_join(dir, name);
	g_autoptr(sqlite3) db = NULL;

	if (!copy_database(store, database, path) ||
	    sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
		return NULL;
	return harden(db, deadline) ? g_steal_pointer(&db) : NULL;
}

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql)
{
	sqlite3_stmt *query = NULL;

	sqlite3_prepare_v2(db, sql, -1, &query, NULL);
	return query;
}

static bool same_value(sqlite3_stmt *a, sqlite3_stmt *b, int column)
{
	int type = sqlite3_column_type(a, column);

	if (type != sqlite3_column_type(b, column))
		return false;
	if (type == SQLITE_INTEGER)
		return sqlite3_column_int64(a, column) == sqlite3_column_int64(b, column);
	if (type == SQLITE_FLOAT)
		return sqlite3_column_double(a, column) == sqlite3_column_double(b, column);

	const void *first = sqlite3_column_blob(a, column);
	const void *second = sqlite3_column_blob(b, column);
	int size = sqlite3_column_bytes(a, column);

	return size == sqlite3_column_bytes(b, column) &&
	       (!size || (first && second && memcmp(first, second, size) == 0));
}

/* Whether sql gives the same rows in both databases. False on any error. */
static bool same_result(sqlite3 *a, sqlite3 *b, const char *sql)
{
	g_autoptr(sqlite3_stmt) first = prepare(a, sql);
	g_autoptr(sqlite3_stmt) second = prepare(b, sql);

	while (first && second) {
		int status = sqlite3_step(first);

		if (status != sqlite3_step(second))
			return false;
		if (status != SQLITE_ROW)
			return status == SQLITE_DONE;
		for (int i = 0; i < sqlite3_column_count(first); i++)
			if (!same_value(first, second, i))
				return false;
	}
	return false;
}

/* Compares all columns but virtual generated ones and the rowid, which VACUUM changes. */
static bool same_table(sqlite3 *a, sqlite3 *b, const char *table)
{
	enum {
		COLUMN_NAME = 1,
		COLUMN_HIDDEN = 6,
		HIDDEN_COMPUTED = 2,
	};
	char *pragma = sqlite3_mprintf("PRAGMA table_xinfo(%Q)", table);
	g_autoptr(sqlite3_stmt) columns = prepare(a, pragma);
	sqlite3_str *text = sqlite3_str_new(a);
	int status;

	sqlite3_str_appendall(text, "SELECT 0");
	while ((status = sqlite3_step(columns)) == SQLITE_ROW)
		if (sqlite3_column_int(columns, COLUMN_HIDDEN) != HIDDEN_COMPUTED)
			sqlite3_str_appendf(text, ", \"%w\"",
					    sqlite3_column_text(columns, COLUMN_NAME));
	sqlite3_str_appendf(text, " FROM \"%w\" NOT INDEXED", table);

	char *sql = sqlite3_str_finish(text);
	bool is_same = status == SQLITE_DONE && same_result(a, b, sql);

	sqlite3_free(sql);
	sqlite3_free(pragma);
	return is_same;
}

/* Skips virtual tables, which have no root page: their rows are in ordinary tables. */
static bool same_tables(sqlite3 *a, sqlite3 *b, int64_t *deadline)
{
	g_autoptr(sqlite3_stmt) tables =
		prepare(a, "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0");
	int status;

	while ((status = sqlite3_step(tables)) == SQLITE_ROW)
		if (is_late(deadline) ||
		    !same_table(a, b, (const char *)sqlite3_column_text(tables, 0)))
			return false;
	return status == SQLITE_DONE;
}

static bool compare_in(const char *dir, struct store *store, const struct database *a,
		       const struct database *b)
{
	int64_t deadline = g_get_monotonic_time() + (int64_t)COMPARISON_SECONDS * G_USEC_PER_SEC;
	g_autoptr(sqlite3) first = open_copy(store, a, dir, "a", &deadline);
	g_autoptr(sqlite3) second = first ? open_copy(store, b, dir, "b", &deadline) : NULL;

	return second && same_result(first, second, "PRAGMA user_version") &&
	       same_result(first, second, "PRAGMA application_id") &&
	       same_result(
		       first, second,
		       "SELECT type, name, sql, rootpage > 0 FROM sqlite_schema ORDER BY 1, 2") &&
	       same_tables(first, second, &deadline);
}

/*
 * Whether two databases have the same schema, version numbers and rows. False if either is damaged
 * or too large, or if the comparison takes too long.
 */
static bool same_rows(struct store *store, const struct database *a, const struct database *b)
{
	g_autofree char *scratch = store_scratch_dir(store);
	g_autofree char *dir = NULL;

	if (!is_small(a) || !is_small(b) || dirs_make_temporary(scratch, &dir, NULL) < 0)
		return false;

	bool is_same = compare_in(dir, store, a, b);

	dirs_remove(dir);
	return is_same;
}

static bool have_same_log(struct store *store, const struct database *a, const struct database *b,
			  enum sidecar which)
{
	return (!database_replays(store, a, which) && !database_replays(store, b, which)) ||
	       version_same_data(store, &a->sidecars[which], &b->sidecars[which]) == 1;
}

static bool have_same_bytes(struct store *store, const struct database *a, const struct database *b)
{
	return have_same_log(store, a, b, SIDECAR_WAL) &&
	       have_same_log(store, a, b, SIDECAR_JOURNAL) &&
	       version_same_data(store, &a->main, &b->main) == 1;
}

bool databases_agree(struct store *store, const struct database *a, const struct database *b)
{
	if (have_same_bytes(store, a, b))
		return true;
	return version_is_database(store, &a->main) && version_is_database(store, &b->main) &&
	       same_rows(store, a, b);
}

bool database_is_unchanged(const struct layer_diff *diff, const struct diff_entry *entry)
{
	const struct database base = database_in_base(diff, entry->path, &entry->old);
	const struct database view = database_in_view(diff, entry->path, &entry->new);

	if (entry->old.mode != entry->new.mode)
		return false;
	/* A file without upper data still shows the real one, whatever became of that. */
	if (!entry->new.content && g_strcmp0(entry->new.origin, entry->path) == 0 &&
	    have_same_log(diff->store, &base, &view, SIDECAR_WAL))
		return true;
	/* Agents' own databases are large and change in every run, so compare only their bytes. */
	if (policy_is_scratch(diff->policy, entry->path, S_IFREG))
		return have_same_bytes(diff->store, &base, &view);
	return databases_agree(diff->store, &base, &view);
}

int database_discard(struct layer *layer, const char *path)
{
	int rc = layer_discard(layer, path);

	for (int which = 0; rc == 0 && which < SIDECARS; which++) {
		g_autofree char *sidecar_path = database_sidecar_path(path, which);
		struct version view;

		rc = layer_view(layer, sidecar_path, &view);
		if (rc == 0 && (!view.mode || S_ISREG(view.mode)))
			rc = layer_discard(layer, sidecar_path);
		else if (rc == -ENAMETOOLONG)
			rc = 0;
	}
	return rc;
}
