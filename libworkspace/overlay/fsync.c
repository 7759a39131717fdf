#include "internal.h"

#include "store/content.h"

static bool is_current(const struct node *node)
{
	return node->unsynced && node->unsynced->written.content == node->row->content;
}

static void remember(struct node *node, const struct unsynced *state)
{
	node->unsynced = node->unsynced ?: g_new(struct unsynced, 1);
	*node->unsynced = *state;
}

struct unsynced *node_unsynced(struct node *node)
{
	struct unsynced listed;

	if (!node->row || !node_owns_content(node))
		return NULL;
	if (!is_current(node)) {
		if (unsynced_get(node->overlay->store, node->row->content, &listed) <= 0)
			return NULL;
		remember(node, &listed);
	}
	node->unsynced->written.size = node->row->size;
	return node->unsynced;
}

bool node_is_fsynced(struct node *node)
{
	const struct unsynced *state = node_unsynced(node);

	return state && state->fsynced.content == state->written.content;
}

void node_set_content(struct node *node, const struct unsynced *content)
{
	struct unsynced state = *content;

	/* An emptied file goes back to its fsynced content. A frozen one is in an earlier row. */
	if (is_current(node) && (!node->row->content || node_owns_content(node)))
		state.fsynced = node->unsynced->fsynced;
	remember(node, &state);
	node->row->content = state.written.content;
	node->synced = false;
}

/* Unlocks. */
static int sync_content(struct node *node)
{
	struct overlay *overlay = node->overlay;
	scoped(open_file) file = NULL;
	int64_t content = node->row->content;
	bool named = node->synced;
	int fd = file_borrow(node, &file), rc;

	if (fd < 0)
		return fd;
	overlay_unlock(overlay);
	if (named)
		rc = fdatasync(fd) < 0 ? -errno : 0;
	else
		rc = content_sync(overlay->store, content, fd);
	overlay_lock(overlay);
	node->synced = rc == 0 && content == node->row->content;
	if (rc == 0 && !named && content_is_frozen(&overlay->counters, content))
		save_synced(overlay, content);
	return rc;
}

static void note_fsynced(struct node *node, const struct content_state *state)
{
	struct content_state *fsynced = &node->unsynced->fsynced;

	if (memcmp(fsynced, state, sizeof(*state)) == 0)
		return;
	if (fsynced->content && fsynced->content != state->content) {
		save_garbage(node->overlay, fsynced->content);
		node->overlay->unsaved->durable = true;
	}
	*fsynced = *state;
	save_node(node);
}

int node_fsync(struct node *node)
{
	if (!node->row)
		return 0;

	bool is_tracked = node->row->content ? node_unsynced(node) != NULL : is_current(node);
	struct content_state state =
		is_tracked ? node->unsynced->written : (struct content_state){ 0 };
	int rc = node->row->content ? sync_content(node) : 0;

	if (rc == 0 && is_tracked && node->row->content == state.content)
		note_fsynced(node, &state);
	return rc;
}

int overlay_fsync(struct overlay *overlay, struct node *node)
{
	overlay_lock(overlay);
	int rc = node_fsync(node);
	overlay_unlock(overlay);

	return rc < 0 ? rc : overlay_save(overlay, true, NULL);
}
