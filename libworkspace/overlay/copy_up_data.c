/* Copies up data and attributes, copies shared contents before a write, and records bases. */

#include "internal.h"

#include "base/xattrs.h"

/* If a real file changes during each of this many copies, the last copy is used. */
#define TRIES 3

/* The parameters and results of copying one real file into a content. */
struct copy {
	const char *path;
	int64_t length;  /* the bytes to copy if the file is too large to merge */
	int64_t content; /* 0 afterwards if nothing was copied */
	int64_t size;
	struct unsynced unsynced;
	struct file_info real;
	GBytes *xattrs;
	bool is_stable; /* the real file did not change during the copy */
	bool is_link;   /* make a hard link instead of a copy */
};

static int take_checksum(int fd, struct unsynced *copy)
{
	copy->is_unchecked = copy->written.size > CHECKED_COPY_MAX;
	return copy->is_unchecked
		       ? 0
		       : checksum_file(fd, 0, copy->written.size, &copy->written.checksum);
}

/* Takes the lock. Fails unless there is room for a copy of so many bytes. */
static int begin_copy(struct overlay *overlay, int64_t bytes)
{
	LOCKED(overlay);
	int rc = space_check(overlay, 0, bytes);

	if (rc == 0)
		overlay->space.pending += bytes;
	return rc;
}

static void end_copy(struct overlay *overlay, int64_t bytes)
{
	LOCKED(overlay);

	overlay->space.pending -= bytes;
}

/* Creates the content that copy describes from source, whose info it gets. Returns a descriptor. */
static int fill_content(struct overlay *overlay, const struct content_state *copy, int source,
			const struct file_info *info)
{
	int64_t bytes = MIN(copy->size, info->blocks * 512);
	int rc = begin_copy(overlay, bytes);

	if (rc < 0)
		return rc;
	scoped_fd target = content_create(overlay->store, copy->content);
	rc = target < 0 ? target : copy_data(target, source, copy->size);
	if (rc < 0)
		content_remove(overlay->store, copy->content);
	end_copy(overlay, bytes);
	return rc < 0 ? rc : take_fd(&target);
}

static int copy_once(struct overlay *overlay, int source, struct copy *copy)
{
	struct file_info after;
	int rc = real_stat_at(source, "", &copy->real);

	if (rc < 0 || !S_ISREG(copy->real.mode))
		return rc ?: -ESTALE;
	copy->size = copy->real.size;
	if (copy->size > MERGE_SIZE_MAX)
		copy->size = MIN(copy->size, copy->length);
	if (copy->size > 0) {
		copy->unsynced.written = (struct content_state){ copy->content, copy->size, 0 };
		scoped_fd target =
			fill_content(overlay, &copy->unsynced.written, source, &copy->real);

		rc = target < 0 ? target : take_checksum(target, &copy->unsynced);
		if (rc < 0)
			return rc;
	}

	struct fingerprint before = fingerprint_of(&copy->real);
	copy->is_stable =
		real_stat_at(source, "", &after) == 0 && fingerprint_matches(&before, &after);
	return 0;
}

static int link_once(struct overlay *overlay, int source, struct copy *copy)
{
	int rc = content_link(overlay->store, copy->content, source)
			 ?: real_stat_at(source, "", &copy->real);

	copy->size = copy->real.size;
	copy->unsynced.written = (struct content_state){ copy->content, copy->size, 0 };
	copy->is_stable = true;
	return rc;
}

/* Relocks. Copies the file at copy->path to a new content. Returns -ESTALE if the file is gone. */
static int copy_real(struct overlay *overlay, struct copy *copy)
{
	copy->content = overlay->counters.next_content++;
	overlay_unlock(overlay);

	int rc = real_stat_visible(overlay, -1, copy->path, &copy->real);
	scoped_fd source = rc < 0 ? rc : real_open(copy->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	rc = source < 0 ? source : xattrs_read(source, &copy->xattrs);
	for (int i = 0; rc == 0 && i < TRIES && !copy->is_stable; i++)
		rc = copy->is_link ? link_once(overlay, source, copy)
				   : copy_once(overlay, source, copy);
	if (copy->size == 0) {
		copy->content = 0;
		copy->unsynced = (struct unsynced){ 0 };
	}
	overlay_lock(overlay);
	/* Never list a hard link as unsynced: a repair would truncate the real file with it. */
	if (rc == 0 && copy->content && !copy->is_link)
		queue_unsynced(overlay, &copy->unsynced);
	return rc == HIDDEN || real_is_missing(rc) ? -ESTALE : rc;
}

/* Stores in the row the attributes that the view shows now. real and xattrs may be NULL. */
static void set_upper_attrs(struct node *node, const struct file_info *real, GBytes *xattrs)
{
	struct node_row *row = node->row;
	struct found shown;

	attrs_from(node, real, &shown);
	if (!(row->flags & NODE_UPPER_ATTRS))
		row->xattrs = xattrs ? g_bytes_ref(xattrs) : NULL;
	row->flags |= NODE_UPPER_ATTRS;
	node->mode = row->mode = shown.info.mode;
	row->uid = shown.info.uid;
	row->gid = shown.info.gid;
	row->atime = shown.info.atime;
	row->mtime = shown.info.mtime;
	row->ctime = shown.info.ctime;
	if (node->dir)
		row->ino = node->ino = shown.info.ino;
	node_mark_dirty(node);
}

int copy_up_attrs(struct node *node)
{
	g_autoptr(GBytes) xattrs = NULL;
	struct file_info real;

	if (!node->row || (node->row->flags & NODE_UPPER_ATTRS))
		return node->row ? 0 : -ESTALE;

	g_autofree char *origin = g_strdup(node->row->origin);
	overlay_unlock(node->overlay);
	scoped_fd fd = origin ? real_open(origin, O_PATH) : -ENOENT;
	bool found = fd >= 0 && real_stat_at(fd, "", &real) == 0 && xattrs_read(fd, &xattrs) == 0;
	overlay_lock(node->overlay);

	if (!node->row)
		return -ESTALE;
	found = found && node_matches(node, &real);
	set_upper_attrs(node, found && node_reads_lower(node) ? &real : NULL,
			found ? xattrs : NULL);
	return 0;
}

/* The base for a copied file. If the file changed meanwhile, the fingerprint never matches. */
static struct base_row base_of(const struct copy *copy)
{
	struct base_row base = {
		.path = (char *)copy->path,
		.mode = copy->real.mode,
		.content = copy->is_link || copy->real.size <= MERGE_SIZE_MAX ? copy->content : 0,
		.fingerprint = fingerprint_of(&copy->real),
	};

	if (!copy->is_stable)
		base.fingerprint.ctime = 0;
	return base;
}

/*
 * Makes the copy the base of the node's origin, if the node still has that name. Until now the view
 * showed the real file's data, so outside edits up to this point are no conflict.
 */
static void update_base(struct node *node, const struct copy *copy)
{
	struct base_row base = base_of(copy);

	for (struct dentry *dentry = node->dentries; dentry; dentry = dentry->next) {
		g_autofree char *path = dentry_real_path(dentry);

		if (dentry->base == BASE_COPIED || g_strcmp0(path, copy->path) != 0)
			continue;
		queue_base(node->overlay, &base);
		dentry->base = base.content ? BASE_COPIED : BASE_FINGERPRINT;
		if (base.content)
			node->row->flags |= NODE_BASE_SHARES_DATA;
	}
}

/* Relocks. Copies or links the origin of a busy node, and switches the node to the new content. */
static int copy_node(struct node *node, int64_t length, bool is_link)
{
	g_autofree char *origin = g_strdup(node->row->origin);
	struct copy copy = { .path = origin, .length = length, .is_link = is_link };
	int rc = copy_real(node->overlay, &copy);
	g_autoptr(GBytes) xattrs = copy.xattrs;

	if (rc == 0 && (!node->row || (node->real_ino && !node_matches(node, &copy.real)))) {
		queue_garbage(node->overlay, copy.content);
		return -ESTALE;
	}
	/* Truncating to zero succeeds even if the origin is gone or unreadable. */
	if (rc < 0 && (length > 0 || !node->row || (rc != -ESTALE && rc != -EACCES)))
		return rc;

	set_upper_attrs(node, rc == 0 ? &copy.real : NULL, xattrs);
	node->row->flags |= NODE_UPPER_DATA | (is_link ? NODE_LINKED | NODE_BASE_SHARES_DATA : 0);
	node_set_content(node, &copy.unsynced);
	node->row->size = 0;
	space_resize(node, copy.size);
	file_replace(node, -1);
	/* Cached pages may predate an outside edit, whose inotify event is ignored from now on. */
	if (length > 0)
		invalidate_node(node);
	if (rc == 0)
		update_base(node, &copy);
	return 0;
}

/* Relocks. Copies up the data, unless another thread has done so. */
static int copy_up_once(struct node *node, int64_t length, bool is_link)
{
	node_wait(node);
	if (!node->row || !node_reads_origin(node->row))
		return node->row ? 0 : -ESTALE;
	node_set_busy(node, true);
	int rc = copy_node(node, length, is_link);
	node_set_busy(node, false);
	return rc;
}

int copy_up_data(struct node *node, int64_t length)
{
	return copy_up_once(node, length, false);
}

int copy_up_by_link(struct node *node)
{
	return copy_up_once(node, ALL_BYTES, true);
}

int copy_up_small_data(struct node *node)
{
	struct found now;

	if (!S_ISREG(node->mode) || !node_reads_lower(node))
		return 0;
	int rc = node_attrs(node, &now);
	if (rc == 0 && now.info.size <= MERGE_SIZE_MAX)
		rc = copy_up_data(node, ALL_BYTES);
	/* An unreadable file can still be renamed or have its mode changed. */
	return node->row && (rc == -EACCES || rc == -ESTALE) ? 0 : rc;
}

/* Relocks. Copies the node's content to the one that copy names. Returns the new descriptor. */
static int copy_content(struct node *node, struct unsynced *copy)
{
	struct overlay *overlay = node->overlay;
	const struct unsynced *known = node->unsynced;
	int64_t from = node->row->content, to = copy->written.content, size = copy->written.size;
	bool is_known = size && size == node->row->size && known &&
			known->written.content == from && !known->is_unchecked;
	struct file_info info;

	if (is_known)
		copy->written.checksum = known->written.checksum;
	overlay_unlock(overlay);
	int fd;
	if (size == 0) {
		fd = content_create(overlay->store, to);
	} else {
		scoped_fd source = content_open_in_view(overlay->store, from, O_RDONLY);
		int rc = source < 0 ? source : real_stat_at(source, "", &info);
		scoped_fd target =
			rc < 0 ? rc : fill_content(overlay, &copy->written, source, &info);

		rc = target < 0 || is_known ? MIN(target, 0) : take_checksum(source, copy);
		fd = rc < 0 ? rc : take_fd(&target);
	}
	overlay_lock(overlay);
	return fd == -ENOENT ? -EIO : fd;
}

/* Relocks. Fails if copying up the first length bytes would exceed the layer's size limit. */
static int check_size_limit(struct node *node, int64_t length)
{
	struct found now;

	if (!node->overlay->rules.max_size || !node_reads_lower(node) || node_attrs(node, &now) < 0)
		return 0;
	return space_check(node->overlay, MIN(now.info.size, length), 0);
}

int copy_up_for_write(struct node *node, int64_t length)
{
	int rc = check_size_limit(node, length) ?: copy_up_data(node, length);

	/*
	 * A small file's first copy belongs to its base, so it is copied again. Truncating to zero
	 * must not touch an fsynced content, which a power cut may need.
	 */
	if (rc < 0 || (node_owns_content(node) && (length > 0 || !node_is_fsynced(node))))
		return rc;

	struct node_row *row = node->row;
	int64_t size = MIN(row->size, length);
	struct unsynced copy = { .written.size = size };
	int fd = -1;

	if (length > 0 && size == 0)
		fd = prealloc_take(node->overlay, &copy.written.content);
	if (length > 0 && fd < 0) {
		copy.written.content = node->overlay->counters.next_content++;
		node_set_busy(node, true);
		fd = copy_content(node, &copy);
		node_set_busy(node, false);
		if (fd < 0)
			return fd;
	}
	/* A hard link did not count towards the layer's size, and the copy does. */
	if (row->flags & NODE_LINKED)
		row->size = 0;
	row->flags &= ~(NODE_BASE_SHARES_DATA | NODE_LINKED);
	space_resize(node, size);
	node_set_content(node, &copy);
	file_replace(node, fd);
	node_mark_dirty(node);
	return 0;
}

/* Whether dir, or an ancestor, is an opaque directory that has replaced a real one. */
static bool shadows_real(const struct node *dir)
{
	for (; !dir->dir->origin && dir->dentries; dir = dir->dentries->dir)
		if (dir->dentries->base)
			return true;
	return false;
}

/* The path of the base that a name may have without a copy of its data, or NULL. */
static char *uncopied_base_path(const struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	if (dir->dir->origin)
		return dentry && dentry->base == BASE_FINGERPRINT ? dentry_real_path(dentry) : NULL;
	return shadows_real(dir) ? child_view_path(dir, name) : NULL;
}

int copy_base_data(struct node *dir, const char *name)
{
	g_autofree char *path = uncopied_base_path(dir, name);
	scoped_base_row base = { 0 };
	int rc = path ? base_find(dir->overlay, path, &base) : 0;

	if (rc <= 0 || !S_ISREG(base.mode) || base.content || base.fingerprint.size == 0 ||
	    base.fingerprint.size > MERGE_SIZE_MAX)
		return MIN(rc, 0);

	struct copy copy = { .path = path };
	rc = copy_real(dir->overlay, &copy);
	g_bytes_unref(copy.xattrs);
	if (rc < 0)
		return rc == -ESTALE || rc == -EACCES ? 0 : rc;
	if (!copy.is_stable || !fingerprint_matches(&base.fingerprint, &copy.real)) {
		queue_garbage(dir->overlay, copy.content);
		return 0;
	}

	struct dentry *dentry = dentry_find(dir, name);
	base.content = copy.content;
	queue_base(dir->overlay, &base);
	if (dentry && dentry->base)
		dentry->base = BASE_COPIED;
	return 0;
}
