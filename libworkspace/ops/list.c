/* The verb list: counts the changes and the disk space of every workspace. */

#include "apply/apply.h"
#include "base/dirs.h"
#include "changes/changes.h"
#include "ops/history.h"
#include "session/daemon.h"
#include "session/edit.h"
#include "session/registry.h"
#include "store/content.h"

#define BLOCK_BYTES 512

/*
 * The disk space of contents, each counted once, leaving out those in counted (sorted, or NULL).
 * Sorts contents.
 */
static int64_t space_of(const struct store *store, GArray *contents, const GArray *counted)
{
	int64_t total = 0;

	contents_sort(contents);
	for (guint i = 0; i < contents->len; i++) {
		int64_t content = g_array_index(contents, int64_t, i);

		if ((i > 0 && content == g_array_index(contents, int64_t, i - 1)) ||
		    (counted && contents_have(counted, content)))
			continue;
		total += content_disk_size(store, content);
	}
	return total;
}

/* The disk space of everything below dir, without dir itself. */
static int64_t space_within(const char *dir)
{
	struct stat st;

	return stat(dir, &st) < 0 ? 0 : MAX(dirs_size(dir) - st.st_blocks * BLOCK_BYTES, 0);
}

/* Finds the figures that take reading all rows. Contents that forks share count for each. */
static int count_all(struct ws_workspace *ws, struct list_cache *figures, struct ws_error *err)
{
	g_autoptr(GArray) present = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GArray) past = g_array_new(false, false, sizeof(int64_t));
	scoped(changes) changes = NULL;
	int rc = changes_load(&changes, ws, &(struct changes_query){ .quick = true }, err);

	if (rc < 0)
		return rc;
	rc = contents_read(ws->store, true, present) ?: contents_read(ws->store, false, past);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot measure the layer");
	figures->changes = changes_count_listed(changes);
	figures->present_size = space_of(ws->store, present, NULL);
	figures->past_size = space_of(ws->store, past, present);
	list_cache_write(figures, ws);
	return 0;
}

/* Sets changes, size and history_size. */
static int measure(struct ws_workspace *ws, struct ws_summary *summary, struct ws_error *err)
{
	g_autofree char *tmp = ws_tmp(ws);
	struct list_cache figures;
	int rc = list_cache_read(&figures, ws) ? 0 : count_all(ws, &figures, err);

	g_free(figures.key);
	if (rc < 0)
		return rc;

	int64_t in_tmp = space_within(tmp), database = store_disk_size(ws->store);
	summary->changes = figures.changes;
	summary->history_size =
		figures.past_size + MAX(space_within(ws->dir) - in_tmp - database, 0);
	summary->size = figures.present_size + in_tmp + database + summary->history_size;
	return 0;
}

/* Fills in the part of a summary that needs the open workspace. */
static int inspect(struct ws_workspace *ws, struct ws_summary *summary, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	int rc = ws_activity(ws, &activity, err);

	if (rc < 0)
		return rc;
	summary->mountpoint = g_strdup(activity.mountpoint);
	summary->command = g_strdup(activity.command);
	return ws_flush(ws, err) ?: measure(ws, summary, err);
}

/* Never fails: for a damaged workspace it sets problem. */
static struct ws_summary summarize(const char *id)
{
	struct ws_summary summary = { .name = name_in_short(id) };
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };
	int rc = ws_open_id(&ws, id, &err);

	if (rc == 0 || ws_locate_id(&ws, id, NULL) == 0) {
		summary.address = g_strdup(ws->address);
		summary.project = g_strdup(ws->project);
		summary.last_use = ws->dir ? store_last_write(ws->dir) : 0;
	}
	if (rc < 0 || inspect(ws, &summary, &err) < 0)
		summary.problem = g_strdup(err.message);
	return summary;
}

static void summary_clear(void *element)
{
	struct ws_summary *summary = element;

	g_free(summary->name);
	g_free(summary->address);
	g_free(summary->project);
	g_free(summary->problem);
	g_free(summary->mountpoint);
	g_free(summary->command);
}

int ws_list(const struct places *places, void (*notify)(const char *line), GArray **out,
	    struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = NULL;

	apply_recover_any(places, notify);
	int rc = ws_ids(places, &ids, err);
	if (rc < 0)
		return rc;
	*out = owning_array(sizeof(struct ws_summary), summary_clear);
	for (guint i = 0; i < ids->len; i++) {
		struct ws_summary summary = summarize(ids->pdata[i]);

		g_array_append_val(*out, summary);
	}
	return 0;
}
