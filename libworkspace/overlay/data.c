/*
 * Changes a file's data: write, truncate, fallocate and fsync. Each change updates the content's
 * checksum, which shows after a power cut whether the data reached the disk (store/unsynced.h).
 */

#include "internal.h"

#include "base/dirs.h"

/* Relocks. As prepare_node_change(), for a regular file only. */
static int prepare_data_change(struct node *node)
{
	return S_ISREG(node->mode) ? prepare_node_change(node) : -EINVAL;
}

/* Relocks. Copies up a file's metadata and data, and returns a descriptor for writing. */
static int copy_up_and_open(struct node *node, struct open_file **file)
{
	int rc = copy_up_metadata(node) ?: copy_up_for_write(node, ALL_BYTES);

	return rc < 0 ? rc : file_borrow(node, file);
}

/* Records the new size and times, adds change to the checksum, and marks the node dirty. */
static void mark_written(struct node *node, int64_t size, uint64_t change)
{
	struct unsynced *state = node_unsynced(node);

	assert(!node_reads_lower(node));
	if (state)
		state->written.checksum += change;
	space_resize(node, size);
	node->row->mtime = node->row->ctime = time_now();
	node_mark_dirty(node);
}

/*
 * Relocks. Whether a reload has just replaced the file's data. Invalidating the file makes the
 * kernel write back its dirty pages, and those must not overwrite the new data.
 */
static bool is_outdated_page(struct node *node)
{
	const int64_t *before = g_hash_table_lookup(node->overlay->replaced, node);
	scoped(open_file) file = NULL;

	if (!before)
		return false;
	scoped_fd old = content_open(node->overlay->store, *before, O_RDONLY);
	int now = file_borrow(node, &file);

	bool same = UNLOCKED(node->overlay, old >= 0 && now >= 0 && same_data(old, now) > 0);
	if (same)
		g_hash_table_remove(node->overlay->replaced, node);
	return !same;
}

/* Relocks. Does the pwrite(), and sets *change to the difference that it makes to the checksum. */
static ssize_t write_content(struct node *node, int fd, const void *data, size_t size,
			     int64_t offset, uint64_t *change)
{
	int64_t old_end = MIN(node->row->size, offset + (int64_t)size);
	uint64_t added = 0, removed;

	overlay_unlock(node->overlay);
	ssize_t written = checksum_file(fd, offset, old_end, &removed);
	if (written == 0 && (written = pwrite(fd, data, size, offset)) < 0)
		written = -errno;
	if (written > 0) {
		/* A short write has left the rest of the old bytes. */
		checksum_file(fd, offset + written, old_end, &added);
		*change = added + checksum_bytes(data, written, offset) - removed;
	}
	overlay_lock(node->overlay);
	return written;
}

/* A write: check the rules, copy up, check the space, write, and mark the node dirty. */
ssize_t overlay_write(struct overlay *overlay, struct node *node, const void *data, size_t size,
		      int64_t offset, enum write_kind kind)
{
	LOCKED(overlay);
	scoped(open_file) file = NULL;

	if (kind == WRITE_MAPPED && is_outdated_page(node))
		return (ssize_t)size;

	/* A program never hears that the writeback of a mapped page has failed. */
	space_exempt(kind == WRITE_MAPPED);
	int fd = prepare_data_change(node) ?: copy_up_and_open(node, &file);
	space_exempt(false);
	if (fd < 0)
		return fd;
	if (kind == WRITE_APPEND && offset != node->row->size) {
		offset = node->row->size;
		invalidate_node(node);
	}
	int rc = space_take(overlay, offset + (int64_t)size - node->row->size, (int64_t)size);
	if (rc < 0 && !file_is_allocated(fd, offset + (int64_t)size))
		return space_refuse(overlay, rc);

	uint64_t change = 0;
	ssize_t written = write_content(node, fd, data, size, offset, &change);
	if (written <= 0)
		return written;
	if (kind != WRITE_MAPPED)
		drop_setid(node);
	mark_written(node, MAX(node->row->size, offset + written), change);
	return written;
}

int node_truncate(struct node *node, int64_t size)
{
	scoped(open_file) file = NULL;
	int rc = S_ISREG(node->mode) ? copy_up_for_write(node, size) : -EINVAL;
	uint64_t added = 0, removed = 0;

	if (rc == 0)
		rc = space_check(node->overlay, size - node->row->size, 0);
	if (rc == 0 && size != node->row->size) {
		int fd = file_borrow(node, &file);

		if (fd < 0)
			return fd;
		const struct unsynced *state = node_unsynced(node);
		int64_t old_size = node->row->size;
		/* To update the checksum, read the shorter part: what stays, or what goes. */
		bool little_stays = state && size < old_size / 2;

		removed = little_stays ? state->written.checksum : 0;
		overlay_unlock(node->overlay);
		rc = little_stays ? checksum_file(fd, 0, size, &added)
				  : checksum_file(fd, size, old_size, &removed);
		if (rc == 0 && ftruncate(fd, size) < 0)
			rc = -errno;
		overlay_lock(node->overlay);
	}
	if (rc == 0)
		mark_written(node, size, added - removed);
	return rc;
}

int overlay_fallocate(struct overlay *overlay, struct node *node, int mode, int64_t offset,
		      int64_t length)
{
	HOLDING(&fallocate_lock);
	LOCKED(overlay);
	scoped(open_file) file = NULL;
	struct stat st;
	int fd = prepare_data_change(node) ?: copy_up_and_open(node, &file);
	int rc = MIN(fd, 0);

	if (rc == 0 && !(mode & FALLOC_FL_PUNCH_HOLE))
		rc = space_check(overlay, offset + length - node->row->size, length);
	if (rc < 0)
		return rc;

	/* Every mode but plain allocation replaces the range with zeros. */
	int64_t end = mode & ~FALLOC_FL_KEEP_SIZE ? offset + length : offset;
	uint64_t added, removed;
	int64_t reserved = mode & FALLOC_FL_PUNCH_HOLE ? 0 : length;

	overlay->space.pending += reserved;
	overlay_unlock(overlay);
	rc = checksum_file(fd, offset, end, &removed);
	if (rc == 0 && fallocate(fd, mode, offset, length) < 0)
		rc = -errno;
	checksum_file(fd, offset, end, &added);
	/* A call that fails half-way may have changed the size too. */
	bool sized = fstat(fd, &st) == 0;
	overlay_lock(overlay);
	overlay->space.pending -= reserved;
	drop_setid(node);
	if (sized)
		mark_written(node, st.st_size, added - removed);
	return rc;
}

/* Whether node->unsynced describes the node's present content. */
static bool has_unsynced_state(const struct node *node)
{
	return node->unsynced && node->unsynced->written.content == node->row->content;
}

static void set_unsynced(struct node *node, const struct unsynced *state)
{
	node->unsynced = node->unsynced ?: g_new(struct unsynced, 1);
	*node->unsynced = *state;
}

struct unsynced *node_unsynced(struct node *node)
{
	struct unsynced listed;

	if (!node->row || !node_owns_content(node))
		return NULL;
	if (!has_unsynced_state(node)) {
		if (unsynced_get(node->overlay->store, node->row->content, &listed) <= 0)
			return NULL;
		set_unsynced(node, &listed);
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

	/* Carry over the last fsynced state, unless an earlier row holds it as a frozen content. */
	if (has_unsynced_state(node) && (!node->row->content || node_owns_content(node)))
		state.fsynced = node->unsynced->fsynced;
	set_unsynced(node, &state);
	node->row->content = state.written.content;
	node->name_synced = false;
}

/* Relocks. Syncs the node's content and, the first time, the directories that name it. */
static int sync_content(struct node *node)
{
	struct overlay *overlay = node->overlay;
	scoped(open_file) file = NULL;
	int64_t content = node->row->content;
	bool was_synced = node->name_synced;
	int fd = file_borrow(node, &file), rc;

	if (fd < 0)
		return fd;
	overlay_unlock(overlay);
	if (was_synced)
		rc = fdatasync(fd) < 0 ? -errno : 0;
	else
		rc = content_sync(overlay->store, content, fd);
	overlay_lock(overlay);
	node->name_synced = rc == 0 && content == node->row->content;
	if (rc == 0 && !was_synced && content_is_frozen(&overlay->counters, content))
		queue_synced(overlay, content);
	return rc;
}

/* Records the state that an fsync has made durable, and frees the content that it supersedes. */
static void note_fsynced(struct node *node, const struct content_state *state)
{
	struct content_state *fsynced = &node->unsynced->fsynced;

	if (memcmp(fsynced, state, sizeof(*state)) == 0)
		return;
	if (fsynced->content && fsynced->content != state->content) {
		queue_garbage(node->overlay, fsynced->content);
		queue_durable(node->overlay);
	}
	*fsynced = *state;
	node_mark_dirty(node);
}

int node_fsync(struct node *node)
{
	if (!node->row)
		return 0;

	bool is_tracked =
		node->row->content ? node_unsynced(node) != NULL : has_unsynced_state(node);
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
