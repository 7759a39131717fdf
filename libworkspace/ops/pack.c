/* Packs the history of large files, leaving what a fork has as its present content. */

#include "store/pack.h"
#include "ops/history.h"
#include "session/registry.h"
#include "store/content.h"

static bool uses_pool(const char *dir, int pool)
{
	g_autoptr(GArray) pools = NULL;
	int rc = pools_read(dir, &pools);

	for (guint i = 0; rc == 0 && i < pools->len; i++)
		if (g_array_index(pools, int, i) == pool)
			return true;
	return false;
}

static void close_store(void *store)
{
	store_close(store);
}

/* A fork that cannot be opened is left out. It can still read what is packed, only more slowly. */
static GPtrArray *open_forks(const struct ws_workspace *ws)
{
	GPtrArray *forks = g_ptr_array_new_with_free_func(close_store);
	int pool = (int)(store_counters(ws->store)->thaw >> CONTENT_POOL_SHIFT);
	g_autoptr(GPtrArray) ids = NULL;
	int rc = ws_ids(&ws->places, &ids, NULL);

	for (guint i = 0; rc == 0 && i < ids->len; i++) {
		g_autofree char *dir = ws_directory(&ws->places, ids->pdata[i]);
		struct store *fork;

		if (strcmp(ids->pdata[i], ws->id) != 0 && uses_pool(dir, pool) &&
		    store_open(&fork, dir, content_home(ws->store), NULL) == 0)
			g_ptr_array_add(forks, fork);
	}
	return forks;
}

void pack_if_due(struct ws_workspace *ws)
{
	if (!ws->dir || !store_pack_is_due(ws->store))
		return;

	g_autoptr(GPtrArray) forks = open_forks(ws);
	store_pack(ws->store, forks);
}
