#include "store/repair.h"

#include "base/io.h"
#include "base/path.h"
#include "store/content.h"
#include "store/log.h"
#include "store/rewind.h"
#include "store/rows.h"
#include "store/sql.h"
#include "store/unsynced.h"

/* Settings: the latest "reverted" event that the user has seen, and a key for each damaged node. */
#define REPORTED "reported"
#define DAMAGED "damaged:"

/* Only contents that are not frozen can have changed without their row. */
static int find_writable(struct store *store, GArray *ids)
{
	scoped_query query = sql_query(
		store, "SELECT id FROM node WHERE born = ? AND died = " ALIVE " AND content >= ?",
		VALUES(INT(store->counters.generation), INT(store->counters.thaw)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t id = sqlite3_column_int64(query, 0);

		g_array_append_val(ids, id);
	}
	return rc;
}

static int repair_size(struct store *store, int64_t id)
{
	scoped_node_row row = { 0 };
	struct file_info info;
	int rc = node_get(store, GENERATION_NOW, id, &row);

	if (rc <= 0)
		return rc;
	g_autofree char *path = content_path(store, row.content);
	if (real_stat_at(AT_FDCWD, path, &info) < 0 || info.size == row.size)
		return 0;
	row.size = info.size;
	row.mtime = row.ctime = info.mtime;
	return node_put(store, &row);
}

int store_repair_sizes(struct store *store)
{
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
	int rc = find_writable(store, ids);

	for (guint i = 0; rc == 0 && i < ids->len; i++)
		rc = repair_size(store, g_array_index(ids, int64_t, i));
	store_freeze(store);
	return rc ?: unsynced_sync(store);
}

/* A content on the unsynced list that did not reach the disk whole. */
struct lost_content {
	struct unsynced listed;
	bool is_decided; /* the fields below are set, and hold for all its rows */
	bool has_earlier, follows;
	struct content_state earlier; /* what its rows get; if follows is set, their origin */
	int64_t mtime;                /* of the earlier state, or 0 */
};

struct repair {
	struct store *store;
	GHashTable *losses; /* by content */
	json_t *reverted, *damaged;
};

/* Returns 1 if the content starts with that state, and cuts off what was written later. */
static int cut_back_to(const struct store *store, const struct content_state *state)
{
	scoped_fd fd = content_open(store, state->content, O_RDWR);
	struct file_info info;
	uint64_t checksum;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	int rc = real_stat_at(fd, "", &info) ?: checksum_file(fd, 0, state->size, &checksum);
	if (rc != 0 || info.size < state->size || checksum != state->checksum)
		return rc;
	return info.size > state->size && ftruncate(fd, state->size) < 0 ? -errno : 1;
}

/* A file that was overwritten after an fsync keeps the size it had then, as it may on any disk. */
static int mark_torn(const struct store *store, struct lost_content *loss)
{
	const struct content_state *fsynced = &loss->listed.fsynced;
	scoped_fd fd = content_open_in_view(store, fsynced->content, O_RDONLY);
	g_autofree char *path = content_path(store, fsynced->content);
	struct file_info info;

	if (fd < 0 || real_stat_at(fd, "", &info) < 0)
		return 0;
	loss->earlier =
		(struct content_state){ fsynced->content, MIN(info.size, fsynced->size), 0 };
	loss->has_earlier = true;
	if (truncate(path, loss->earlier.size) < 0 && errno != ENOENT)
		return -errno;
	return content_mark_damaged(store, fsynced->content, DAMAGE_TORN);
}

/* A file that was fsynced goes back to that state, and never to an older one. */
static int go_back_to_fsync(const struct store *store, struct lost_content *loss)
{
	int rc = loss->listed.is_unchecked ? 0 : cut_back_to(store, &loss->listed.fsynced);

	loss->is_decided = true;
	if (rc <= 0)
		return rc ?: mark_torn(store, loss);
	loss->earlier = loss->listed.fsynced;
	loss->has_earlier = true;
	return 0;
}

/* Returns 1 if the content matches its listing. One without a checksum must have been fsynced. */
static int is_as_listed(const struct store *store, const struct unsynced *listed)
{
	g_autofree char *path = content_path(store, listed->written.content);

	if (!listed->is_unchecked)
		return cut_back_to(store, &listed->written);
	return memcmp(&listed->written, &listed->fsynced, sizeof(listed->written)) == 0 &&
	       truncate(path, listed->written.size) == 0;
}

static int find_losses(struct repair *repair)
{
	g_autoptr(GArray) all = NULL;
	int rc = unsynced_read(repair->store, &all);

	for (guint i = 0; rc >= 0 && i < all->len; i++) {
		struct lost_content found = { .listed = g_array_index(all, struct unsynced, i) };

		rc = is_as_listed(repair->store, &found.listed);
		if (rc != 0)
			continue;
		struct lost_content *loss = g_memdup2(&found, sizeof(found));

		g_hash_table_insert(repair->losses, &loss->listed.written.content, loss);
		if (loss->listed.fsynced.content)
			rc = go_back_to_fsync(repair->store, loss);
	}
	return MIN(rc, 0);
}

static bool is_unchanged(const struct base_row *base)
{
	struct file_info real;

	return real_stat(base->path, &real) == 0 && fingerprint_matches(&base->fingerprint, &real);
}

static bool copy_again(const struct store *store, const struct base_row *base,
		       const struct content_state *wanted)
{
	scoped_fd source = is_unchanged(base) ? real_open(base->path, O_RDONLY | O_NONBLOCK) : -1;
	uint64_t checksum;

	if (source < 0 || checksum_file(source, 0, wanted->size, &checksum) < 0 ||
	    checksum != wanted->checksum)
		return false;

	scoped_fd target = content_create(store, wanted->content);
	return target >= 0 && copy_data(target, source, wanted->size) == 0 &&
	       cut_back_to(store, wanted) == 1;
}

/* A node or base row that refers to a lost content. */
struct affected_row {
	int64_t content, born;
	int64_t node; /* or 0 for the base at path */
	char *path;
};

static void affected_row_clear(void *affected)
{
	g_free(((struct affected_row *)affected)->path);
}

/* Bases come first and old rows before new ones, so that each finds its earlier state repaired. */
static int find_affected_rows(struct repair *repair, GArray *rows)
{
	scoped_query query = sql_query(
		repair->store,
		"SELECT content, born, 0, rtrim(dir, '/') || '/' || name, 0 AS is_node FROM base"
		" WHERE content IN (SELECT content FROM unsynced) UNION ALL"
		" SELECT content, born, id, NULL, 1 FROM node"
		" WHERE content IN (SELECT content FROM unsynced) ORDER BY is_node, born",
		NULL);
	int rc;

	while ((rc = sql_step(repair->store, query)) > 0) {
		struct affected_row affected = { .content = sqlite3_column_int64(query, 0),
						 .born = sqlite3_column_int64(query, 1),
						 .node = sqlite3_column_int64(query, 2) };

		if (!g_hash_table_contains(repair->losses, &affected.content))
			continue;
		affected.path = g_strdup(sql_string(query, 3));
		g_array_append_val(rows, affected);
	}
	return rc;
}

/* A base is copied again from the real file. Without a copy, an edit outside is a conflict. */
static int repair_base(struct repair *repair, const struct affected_row *affected,
		       struct lost_content *loss)
{
	g_autofree char *dir = path_parent(affected->path);
	scoped_base_row base = { 0 };
	int rc = base_get(repair->store, affected->born, affected->path, &base);

	if (rc <= 0)
		return rc;
	if (!loss->is_decided && copy_again(repair->store, &base, &loss->listed.written)) {
		g_hash_table_remove(repair->losses, &affected->content);
		return 0;
	}
	return sql_run(
		repair->store,
		"UPDATE base SET content = 0 WHERE dir = ? AND name = ? AND content = ?",
		VALUES(sql_name(dir), sql_name(path_name(affected->path)), INT(affected->content)));
}

static bool is_whole(const struct repair *repair, int64_t content)
{
	const struct lost_content *loss = g_hash_table_lookup(repair->losses, &content);
	scoped_fd fd = content ? content_open(repair->store, content, O_PATH) : -1;

	return fd >= 0 && (!loss || (loss->has_earlier && loss->earlier.content == content));
}

static void go_back_to(struct lost_content *loss, int64_t content, int64_t size, int64_t mtime)
{
	loss->has_earlier = true;
	loss->earlier = (struct content_state){ content, size, 0 };
	loss->mtime = mtime;
}

/*
 * The file in the generation before the row's, or the one that had its name then. Returns 0 if the
 * layer had neither. A deleted name reads as an empty file.
 */
static int get_predecessor(struct store *store, const struct affected_row *affected,
			   struct node_row *row)
{
	int rc = node_get(store, affected->born - 1, affected->node, row);

	if (rc != 0)
		return rc;
	scoped_query query =
		sql_query(store,
			  "SELECT old.node FROM entry new INDEXED BY entry_node JOIN entry old"
			  " USING (parent, name) WHERE new.node = ?1 AND new.node != 0"
			  " AND new.born = ?2 AND old.died = ?2",
			  VALUES(INT(affected->node), INT(affected->born)));

	rc = sql_step(store, query);
	if (rc <= 0 || sqlite3_column_int64(query, 0) == WHITEOUT)
		return rc;
	return node_get(store, affected->born - 1, sqlite3_column_int64(query, 0), row);
}

static int go_back_to_base(struct repair *repair, const struct affected_row *affected,
			   const struct node_row *row, struct lost_content *loss)
{
	g_autofree char *path = g_strdup(row->origin);
	scoped_base_row base = { 0 };
	int rc = path ? 1 : node_path(repair->store, affected->node, &path);

	if (rc > 0)
		rc = base_get(repair->store, affected->born, path, &base);
	if (rc <= 0 || !S_ISREG(base.mode))
		return MIN(rc, 0);
	if (is_whole(repair, base.content)) {
		go_back_to(loss, base.content, base.fingerprint.size, base.fingerprint.mtime);
	} else if (is_unchanged(&base) && (row->origin || !base.fingerprint.size)) {
		go_back_to(loss, 0, base.fingerprint.size, base.fingerprint.mtime);
		loss->follows = row->origin;
	}
	return 0;
}

static int find_earlier(struct repair *repair, const struct affected_row *affected,
			struct lost_content *loss)
{
	scoped_node_row before = { 0 };
	scoped_node_row row = { 0 };
	int rc = node_get(repair->store, affected->born, affected->node, &row);

	loss->is_decided = true;
	if (rc > 0)
		rc = get_predecessor(repair->store, affected, &before);
	if (rc < 0)
		return rc;
	if (rc == 0 || node_reads_origin(&before))
		return go_back_to_base(repair, affected, &row, loss);
	if (is_whole(repair, before.content))
		go_back_to(loss, before.content, before.size, before.mtime);
	return 0;
}

/* Git never writes an object that it finds by name, so a damaged one has to go. */
static int remove_if_git_object(struct store *store, int64_t node, const char *path)
{
	g_autofree char *name = NULL;
	int64_t parent;
	int rc;

	if (!path_git_component(path) ||
	    !g_regex_match_simple("/objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[^/]+)$", path,
				  G_REGEX_RAW, 0))
		return 0;
	while ((rc = entry_of_node(store, node, &parent, &name)) > 0) {
		rc = entry_remove(store, parent, name);
		g_clear_pointer(&name, g_free);
		if (rc < 0)
			return rc;
	}
	return rc ?: node_remove(store, node) ?: 1;
}

int store_note_damaged(struct store *store, int64_t node)
{
	g_autofree char *key = g_strdup_printf(DAMAGED "%" G_GINT64_FORMAT, node);

	return store_set_setting(store, key, "");
}

static int report_loss(struct repair *repair, const struct affected_row *affected,
		       const struct lost_content *loss)
{
	int64_t content = loss->earlier.content;
	bool is_back = loss->has_earlier && (!content || is_whole(repair, content));
	g_autofree char *path = NULL;
	int rc = is_back ? 0 : store_note_damaged(repair->store, affected->node);

	if (rc == 0)
		rc = (int)sql_number(
			repair->store,
			"SELECT 1 FROM node WHERE id = ? AND born = ? AND died = " ALIVE,
			VALUES(INT(affected->node), INT(affected->born)));
	if (rc > 0)
		rc = node_path(repair->store, affected->node, &path);
	if (rc <= 0)
		return rc;

	rc = is_back ? 1 : remove_if_git_object(repair->store, affected->node, path);
	if (rc < 0)
		return rc;

	json_array_append_new(rc ? repair->reverted : repair->damaged, text_to_json(path));
	return 0;
}

/* Rows are changed in place: the checkpoints that name them cannot have the lost bytes either. */
static int repair_node(struct repair *repair, const struct affected_row *affected,
		       struct lost_content *loss)
{
	int rc = loss->is_decided ? 0 : find_earlier(repair, affected, loss);

	if (rc == 0 && loss->has_earlier)
		rc = sql_run(repair->store,
			     "UPDATE node SET content = ?, size = ?, flags = flags & ~?,"
			     " mtime = coalesce(nullif(?, 0), mtime) WHERE id = ? AND born = ?",
			     VALUES(INT(loss->earlier.content), INT(loss->earlier.size),
				    INT(loss->follows ? NODE_UPPER_DATA : 0), INT(loss->mtime),
				    INT(affected->node), INT(affected->born)));
	return rc ?: report_loss(repair, affected, loss);
}

static int repair_rows(struct repair *repair)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct affected_row));

	g_array_set_clear_func(rows, affected_row_clear);
	int rc = find_affected_rows(repair, rows);
	for (guint i = 0; rc == 0 && i < rows->len; i++) {
		const struct affected_row *affected = &g_array_index(rows, struct affected_row, i);
		struct lost_content *loss = g_hash_table_lookup(repair->losses, &affected->content);

		if (loss)
			rc = affected->node ? repair_node(repair, affected, loss)
					    : repair_base(repair, affected, loss);
	}
	return rc;
}

static int mark_losses(const struct repair *repair)
{
	GHashTableIter each;
	void *content;
	int rc = 0;

	g_hash_table_iter_init(&each, repair->losses);
	while (rc == 0 && g_hash_table_iter_next(&each, &content, NULL))
		if (!is_whole(repair, *(int64_t *)content))
			rc = content_mark_damaged(repair->store, *(int64_t *)content, DAMAGE_LOST);
	return rc ?: contents_sync_disk(repair->store);
}

static int log_paths(struct store *store, const char *type, json_t *paths)
{
	int64_t id = json_array_size(paths)
			     ? log_add(store, type, 0, json_pack("{sO}", "paths", paths))
			     : 0;

	return (int)MIN(id, 0);
}

int store_repair_contents(struct store *store)
{
	g_autoptr(GHashTable) losses =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	json_auto_t *reverted = json_array(), *damaged = json_array();
	struct repair repair = { store, losses, reverted, damaged };
	int rc = find_losses(&repair);

	if (rc == 0 && g_hash_table_size(losses))
		rc = repair_rows(&repair) ?: mark_losses(&repair);
	if (rc == 0)
		rc = log_paths(store, "reverted", reverted) ?: log_paths(store, "damaged", damaged);
	store_freeze(store);
	return rc ?: unsynced_sync(store);
}

GPtrArray *store_take_reverted(struct store *store)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read_after(store, "reverted", store_number(store, REPORTED), &events);

	for (guint i = 0; rc >= 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];
		const json_t *list = json_object_get(event->detail, "paths");

		for (size_t at = 0; at < json_array_size(list); at++)
			g_ptr_array_add(
				paths, g_strdup(json_string_value(json_array_get(list, at)) ?: ""));
		store_set_number(store, REPORTED, event->id);
	}
	return paths;
}

GPtrArray *store_find_damaged(struct store *store)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) keys = store_settings(store, DAMAGED);

	for (guint i = 0; i < keys->len; i++) {
		int64_t node = g_ascii_strtoll((char *)keys->pdata[i] + strlen(DAMAGED), NULL, 10);
		scoped_node_row row = { 0 };
		char *path;

		if (node_get(store, GENERATION_NOW, node, &row) <= 0)
			continue;
		scoped_fd fd = content_open(store, row.content, O_PATH);
		if (fd == -ENOENT && node_path(store, node, &path) > 0)
			g_ptr_array_add(paths, path);
	}
	g_ptr_array_sort(paths, path_compare_elements);
	return paths;
}
