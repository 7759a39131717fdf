/*
 * Deletes the contents that no workspace refers to. A marker in a workspace's directory says that
 * it uses a pool; one in the content directory says that a prune of the pool is pending.
 */

#include "base/dirs.h"
#include "ops/history.h"
#include "session/daemon.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/unsynced.h"

#include <stdlib.h>
#include <sys/file.h>

/* A workspace that uses one of the pools being pruned. */
struct pool_user {
	char *dir;
	GArray *pools;
	bool is_readable;
	bool has_open;    /* its daemon needs contents that may have no row */
	int64_t thaw;     /* contents from this number on, in its pool, may not have rows yet */
	GArray *contents; /* those that its rows or its daemon refer to, sorted */
};

static int compare_contents(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

void contents_sort(GArray *contents)
{
	g_array_sort(contents, compare_contents);
}

bool contents_have(const GArray *contents, int64_t content)
{
	return contents->len &&
	       bsearch(&content, contents->data, contents->len, sizeof(content), compare_contents);
}

static bool has_pool(const GArray *pools, int pool)
{
	for (guint i = 0; i < pools->len; i++)
		if (g_array_index(pools, int, i) == pool)
			return true;
	return false;
}

/* Whether two arrays of pools have one in common. */
static bool overlap(const GArray *a, const GArray *b)
{
	for (guint i = 0; i < a->len; i++)
		if (has_pool(b, g_array_index(a, int, i)))
			return true;
	return false;
}

int prune_lock(const struct places *places, struct ws_error *err)
{
	g_autofree char *home = ws_content_home(places);
	int rc = dirs_make(home, err);

	if (rc < 0)
		return rc;
	scoped_fd fd = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return ws_fail(err, errno, "cannot lock '%s'", home);
	return take_fd(&fd);
}

int prune_plan(const struct ws_workspace *ws, GArray **out, struct ws_error *err)
{
	g_autofree char *home = ws_content_home(&ws->places);
	g_autoptr(GArray) own = NULL;
	int rc = pools_read(ws->dir, &own);

	if (rc == 0)
		rc = pools_read(home, out);
	if (rc != 0)
		return ws_fail(err, rc, "cannot find the contents of '%s'", ws->dir);
	for (guint i = 0; i < own->len; i++) {
		int pool = g_array_index(own, int, i);

		if (!has_pool(*out, pool))
			g_array_append_val(*out, pool);
		/* Go on without the mark: on a full disk, freeing space matters most. */
		(void)pools_add(home, pool);
	}
	return 0;
}

bool prune_is_pending(const struct ws_workspace *ws)
{
	g_autofree char *home = ws_content_home(&ws->places);
	g_autoptr(GArray) own = NULL;
	g_autoptr(GArray) pending = NULL;

	return pools_read(home, &pending) == 0 && pending->len && pools_read(ws->dir, &own) == 0 &&
	       overlap(own, pending);
}

/* Appends the contents of deleted files that are still open. Returns 1 if a daemon runs. */
static int read_open(struct pool_user *user, struct ws_workspace *ws)
{
	g_auto(GStrv) numbers = NULL;
	int rc = daemon_ask(ws, MESSAGE(ASK_OPEN), NULL, &numbers, NULL);

	if (rc != 0)
		return rc == -ESRCH ? 0 : rc;
	for (char **number = numbers; *number; number++) {
		int64_t content = g_ascii_strtoll(*number, NULL, 10);

		g_array_append_val(user->contents, content);
		user->has_open = true;
	}
	return 1;
}

/* Appends the contents that a power cut would bring back in place of unsynced ones. */
static int read_fsynced(struct pool_user *user, struct store *store)
{
	g_autoptr(GArray) listed = NULL;
	int rc = unsynced_read(store, &listed);

	for (guint i = 0; rc == 0 && i < listed->len; i++) {
		const struct unsynced *state = &g_array_index(listed, struct unsynced, i);

		if (state->fsynced.content && state->fsynced.content != state->written.content)
			g_array_append_val(user->contents, state->fsynced.content);
	}
	return rc;
}

/* Fills in thaw, has_open and contents. Returns false if the store or the daemon fails. */
static bool read_contents(struct pool_user *user, const char *id)
{
	scoped(ws_workspace) ws = NULL;

	if (ws_open_id(&ws, id, NULL) < 0)
		return false;

	/* Read thaw first: whatever is made after this has a number from there on. */
	user->thaw = store_counters(ws->store)->thaw;

	/* An undo can give an open file a row, and a program take it away, so ask on both sides. */
	int is_served = read_open(user, ws);
	if (is_served < 0 || store_read_begin(ws->store) < 0)
		return false;
	int rc = contents_read(ws->store, true, user->contents)
			 ?: contents_read(ws->store, false, user->contents);
	if (rc == 0 && is_served)
		rc = read_fsynced(user, ws->store);
	store_read_end(ws->store);
	if (rc == 0 && is_served)
		rc = read_open(user, ws);
	contents_sort(user->contents);
	return rc >= 0;
}

static void user_clear(void *element)
{
	struct pool_user *user = element;

	g_free(user->dir);
	g_array_unref(user->pools);
	g_array_unref(user->contents);
}

/* Appends a struct pool_user for each workspace that uses one of pools. */
static int find_users(const struct places *places, const GArray *pools, GArray *users,
		      struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = NULL;
	int rc = ws_ids(places, &ids, err);

	for (guint i = 0; rc == 0 && i < ids->len; i++) {
		g_autofree char *dir = ws_directory(places, ids->pdata[i]);
		g_autoptr(GArray) used = NULL;

		rc = pools_read(dir, &used);
		if (rc != 0)
			return ws_fail(err, rc, "cannot find the contents of '%s'", dir);
		if (!overlap(used, pools))
			continue;

		struct pool_user user = {
			.dir = g_steal_pointer(&dir),
			.pools = g_steal_pointer(&used),
			.contents = g_array_new(false, false, sizeof(int64_t)),
		};
		user.is_readable = read_contents(&user, ids->pdata[i]);
		g_array_append_val(users, user);
	}
	return rc;
}

/* Whether the workspace puts its new contents in pool. */
static bool adds_to(const struct pool_user *user, int64_t pool)
{
	return user->thaw >> CONTENT_POOL_SHIFT == pool;
}

static bool is_in_use(int64_t content, void *context)
{
	const GArray *users = context;

	for (guint i = 0; i < users->len; i++) {
		const struct pool_user *user = &g_array_index(users, struct pool_user, i);

		if (contents_have(user->contents, content) ||
		    (adds_to(user, content >> CONTENT_POOL_SHIFT) && content >= user->thaw))
			return true;
	}
	return false;
}

/* Deletes the unused contents of a pool, and the pool too if it is empty and nobody adds to it. */
static int prune_pool(const char *home, GArray *users, int pool)
{
	bool has_writer = false, has_open = false;

	for (guint i = 0; i < users->len; i++) {
		const struct pool_user *user = &g_array_index(users, struct pool_user, i);

		if (!user->is_readable && has_pool(user->pools, pool))
			return 0;
		has_open |= user->has_open && has_pool(user->pools, pool);
		has_writer |= adds_to(user, pool);
	}

	int64_t remaining = pool_prune(home, pool, is_in_use, users);
	if (remaining == 0 && !has_writer) {
		remaining = pool_delete(home, pool);
		for (guint i = 0; i < users->len; i++)
			pools_remove(g_array_index(users, struct pool_user, i).dir, pool);
	}
	if (remaining >= 0 && !has_open)
		pools_remove(home, pool);
	return (int)MIN(remaining, 0);
}

int prune_pools(const struct places *places, const GArray *pools, struct ws_error *err)
{
	g_autofree char *home = ws_content_home(places);
	g_autoptr(GArray) users = owning_array(sizeof(struct pool_user), user_clear);

	int rc = find_users(places, pools, users, err);
	for (guint i = 0; rc == 0 && i < pools->len; i++) {
		rc = prune_pool(home, users, g_array_index(pools, int, i));
		if (rc < 0)
			ws_fail(err, rc, "cannot free space in '%s'", home);
	}
	return rc;
}
