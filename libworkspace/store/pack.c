#include "store/pack.h"

#include "base/io.h"
#include "store/packed.h"
#include "store/repair.h"
#include "store/rows.h"
#include "store/sql.h"
#include "store/unsynced.h"

#include <assert.h>

#define PACKED "packed" /* a setting: the latest generation that store_pack() has dealt with */

/* A hard link to a real git object takes no space, and is not the layer's to replace. */
#define PACKABLE LARGE " AND content != 0 AND NOT flags & 8"
static_assert(NODE_LINKED == 8, "PACKABLE spells the flag out");

/* The rows that ended after generation ?1, up to ?2. */
#define ENDED " FROM node INDEXED BY node_large WHERE died > ?1 AND died <= ?2 AND " PACKABLE

struct node_content {
	int64_t node, content;
};

static int collect(struct store *store, sqlite3_stmt *query, GArray *found)
{
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_content one = { sqlite3_column_int64(query, 0),
					    sqlite3_column_int64(query, 1) };

		g_array_append_val(found, one);
	}
	return rc;
}

/*
 * The contents of the layer's own pool whose rows ended in a span, oldest first. With each comes
 * the newest that its file had before: if a rollback ended that one, it had no later base then.
 */
static int find_replaced(struct store *store, int64_t after, int64_t until, GArray *found)
{
	int64_t thaw = store->counters.thaw;
	scoped_query query = sql_query(
		store,
		"WITH ended AS (SELECT id, content" ENDED "),"
		" replaced AS (SELECT * FROM ended UNION"
		" SELECT id, (SELECT max(content) FROM node WHERE id = ended.id AND died <= ?1"
		" AND content < ?4 AND " PACKABLE ") FROM ended)"
		" SELECT * FROM replaced WHERE content >= ?3 AND content < ?4 ORDER BY content",
		VALUES(INT(after), INT(until),
		       INT(thaw >> CONTENT_POOL_SHIFT << CONTENT_POOL_SHIFT), INT(thaw)));

	return collect(store, query, found);
}

/*
 * The next frozen, plain content of the same file, or of one that took its name; 0 if there is
 * none. The present or a checkpoint must have it, since content_remove() may delete any other.
 */
static int64_t find_base(struct store *store, const struct node_content *old)
{
	scoped_query query = sql_query(
		store,
		"SELECT DISTINCT content FROM node WHERE id IN (SELECT ?1 UNION SELECT new.node"
		" FROM entry old INDEXED BY entry_node JOIN entry new USING (parent, name)"
		" WHERE old.node = ?1 AND old.node != 0 AND new.died > old.died)"
		" AND content > ?2 AND content < ?3 AND " PACKABLE " AND (died = " ALIVE
		" OR EXISTS (SELECT 1 FROM checkpoint WHERE generation >= born"
		" AND generation < died)) ORDER BY content",
		VALUES(INT(old->node), INT(old->content), INT(store->counters.thaw)));
	int rc;

	while ((rc = sql_step(store, query)) > 0)
		if (content_is_plain(store, sqlite3_column_int64(query, 0)))
			return sqlite3_column_int64(query, 0);
	return rc;
}

/* Returns 1 if a present row has the large content, else 0. */
static int is_present(struct store *store, int64_t content)
{
	return (int)sql_number(
		store,
		"SELECT 1 FROM node WHERE died = " ALIVE " AND content = ?1 AND " LARGE
		" UNION ALL SELECT 1 FROM base WHERE died = " ALIVE " AND content = ?1 AND " LARGE,
		VALUES(INT(content)));
}

static bool is_present_in_any(const GPtrArray *stores, int64_t content)
{
	for (guint i = 0; i < stores->len; i++)
		if (is_present(stores->pdata[i], content) > 0)
			return true;
	return false;
}

/* A repair after a power cut may shorten or rename a content that is still listed as unsynced. */
static int make_durable(struct store *store, int64_t content, int64_t base)
{
	g_autoptr(GArray) both = g_array_new(false, false, sizeof(int64_t));

	g_array_append_val(both, content);
	g_array_append_val(both, base);
	int rc = contents_sync(store, both) ?: store_begin(store) ?: unsynced_remove(store, both);
	if (rc == 0)
		return store_commit(store, true);
	store_abort(store);
	return rc;
}

/* The transaction writes nothing. It keeps a rollback from making the content present meanwhile. */
static int replace_with_delta(struct store *store, int64_t content, int64_t base, int delta)
{
	/* Freeing the blocks can be slow. It happens when this closes, after the transaction. */
	g_autofree char *path = content_path(store, content);
	G_GNUC_UNUSED scoped_fd held = open(path, O_PATH | O_CLOEXEC);
	int rc = store_begin(store) ?: is_present(store, content);

	if (rc == 0)
		rc = packed_install(store, content, base, delta);
	store_abort(store);
	return MIN(rc, 0);
}

static int pack_content(struct store *store, const struct node_content *old, const GPtrArray *forks)
{
	int64_t content = old->content;

	if (!content_is_plain(store, content) || is_present_in_any(forks, content))
		return 0;
	int rc = is_present(store, content);
	int64_t base = rc == 0 ? find_base(store, old) : MIN(rc, 0);

	if (base <= 0)
		return (int)base;
	assert(content_is_frozen(&store->counters, base));

	scoped_fd delta = packed_prepare(store, content, base);
	if (delta < 0)
		return delta == -ECANCELED ? 0 : delta;
	return make_durable(store, content, base)
		       ?: replace_with_delta(store, content, base, delta);
}

bool store_pack_is_due(struct store *store)
{
	if (store_format(store) < STORE_FORMAT)
		return true;
	return store_load_counters(store) == 0 &&
	       sql_number(store, "SELECT 1" ENDED,
			  VALUES(INT(store_number(store, PACKED)),
				 INT(store->counters.generation - 1))) > 0;
}

int store_pack(struct store *store, const GPtrArray *forks)
{
	assert(!store->writing && !store->readers);

	/* Only a repair may take a content off the list that a power cut has left. */
	if (unsynced_are_in_doubt(store))
		return -EAGAIN;

	g_autoptr(GArray) replaced = g_array_new(false, false, sizeof(struct node_content));
	int rc = store_upgrade(store) ?: store_load_counters(store);
	int64_t frozen = store->counters.generation - 1;

	if (rc == 0)
		rc = find_replaced(store, store_number(store, PACKED), frozen, replaced);
	if (rc < 0)
		return rc;

	/* One failure does not stop the others, which may free the space that it lacked. */
	for (guint i = 0; i < replaced->len; i++) {
		int one = pack_content(store, &g_array_index(replaced, struct node_content, i),
				       forks);

		rc = rc ?: one;
	}
	return rc ?: store_set_number(store, PACKED, frozen);
}

/* The large contents of the rows that the current generation has added. A base has node 0. */
static int find_added(struct store *store, GArray *found)
{
	scoped_query query = sql_query(store,
				       "SELECT id, content FROM node INDEXED BY node_born WHERE "
				       "born = ?1 AND +died = " ALIVE " AND " PACKABLE
				       " UNION SELECT 0, content FROM base INDEXED BY base_born"
				       " WHERE born = ?1 AND +died = " ALIVE
				       " AND content != 0 AND " LARGE " ORDER BY content DESC",
				       VALUES(INT(store->counters.generation)));

	return collect(store, query, found);
}

int store_unpack_present(struct store *store)
{
	assert(store->writing);

	g_autoptr(GArray) added = g_array_new(false, false, sizeof(struct node_content));
	int64_t room = 0, previous = 0;
	int rc = find_added(store, added);

	for (guint i = 0; rc == 0 && i < added->len; i++) {
		int64_t content = g_array_index(added, struct node_content, i).content;

		if (content != previous && !content_is_plain(store, content))
			room += packed_room_needed(store, content);
		previous = content;
	}
	if (rc == 0)
		rc = packed_check_room(store, room);
	for (guint i = 0; rc == 0 && i < added->len; i++) {
		const struct node_content *one = &g_array_index(added, struct node_content, i);

		if (!content_is_plain(store, one->content))
			rc = packed_unpack(store, one->content);
		if (rc == -EBADMSG || rc == -ENOENT)
			rc = one->node ? store_note_damaged(store, one->node) : 0;
	}
	return rc;
}
