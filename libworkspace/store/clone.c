#include "store/clone.h"

#include "base/path.h"
#include "store/pools.h"
#include "store/rewind.h"
#include "store/sql.h"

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
