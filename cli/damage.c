#include "damage.h"

#include "output.h"
#include "style.h"

#include "store/repair.h"

#define PATHS_SHOWN 10

static void list_paths(const struct ws_workspace *ws, const GPtrArray *paths)
{
	for (guint i = 0; i < MIN(paths->len, PATHS_SHOWN); i++) {
		g_autofree char *shown = style_path(ws, paths->pdata[i]);

		tell("  %s", shown);
	}
	if (paths->len > PATHS_SHOWN)
		tell("  and %u more: see 'cowfs log --json'", paths->len - PATHS_SHOWN);
}

static void report_reverted(struct ws_workspace *ws)
{
	g_autoptr(GPtrArray) paths = store_take_reverted(ws->store);
	g_autofree char *files = style_count(paths->len, "file");

	if (!paths->len)
		return;
	tell("cowfs: after a power cut, %s went back to an earlier state:", files);
	list_paths(ws, paths);
}

static void report_damaged(struct ws_workspace *ws)
{
	g_autoptr(GPtrArray) paths = store_find_damaged(ws->store);
	g_autofree char *files = style_count(paths->len, "file");

	if (!paths->len)
		return;
	tell("cowfs: after a power cut, %s %s damaged:", files, paths->len == 1 ? "is" : "are");
	list_paths(ws, paths);
	tell("Write each again, delete it inside, or drop it with 'cowfs discard PATH'.");
}

void report_damage(struct ws_workspace *ws)
{
	report_reverted(ws);
	report_damaged(ws);
}
