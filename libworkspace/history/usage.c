#include "history/usage.h"

#include "base/dirs.h"
#include "base/path.h"
#include "history/sweep.h"
#include "store/content.h"
#include "store/pools.h"

#define BLOCK_BYTES 512

/* Each of contents counts once, unless it is among counted, which may be NULL. */
static int64_t space_of(const struct store *store, GArray *contents, const GArray *counted)
{
	int64_t total = 0;

	contents_sort(contents);
	for (guint i = 0; i < contents->len; i++) {
		int64_t content = g_array_index(contents, int64_t, i);
		struct stat st;

		if ((i > 0 && content == g_array_index(contents, int64_t, i - 1)) ||
		    (counted && contents_have(counted, content)))
			continue;
		g_autofree char *path = content_path(store, content);
		if (stat(path, &st) == 0)
			total += st.st_blocks * BLOCK_BYTES;
	}
	return total;
}

static int64_t space_within(const char *dir)
{
	struct stat st;

	return stat(dir, &st) < 0 ? 0 : MAX(dirs_size(dir) - st.st_blocks * BLOCK_BYTES, 0);
}

int usage_measure(struct ws_workspace *ws, struct usage *usage, struct ws_error *err)
{
	g_autoptr(GArray) present = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GArray) past = g_array_new(false, false, sizeof(int64_t));
	g_autofree char *tmp = path_join(ws->dir, "tmp");
	int rc = contents_read(ws->store, true, present);

	if (rc == 0)
		rc = contents_read(ws->store, false, past);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot measure the layer");

	int64_t in_tmp = space_within(tmp);
	usage->present = space_of(ws->store, present, NULL) + in_tmp;
	usage->past = space_of(ws->store, past, present) + MAX(space_within(ws->dir) - in_tmp, 0);
	return 0;
}
