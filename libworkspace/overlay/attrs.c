/* Reads and changes attributes: getattr, setattr, readlink and extended attributes. */

#include "internal.h"

#include "base/xattrs.h"
#include "policy/system.h"

#include <sys/xattr.h>

#define BLOCK 4096

/* A smaller file is assumed to have no holes, so its blocks are computed from its size. */
#define SPARSE_MIN ((int64_t)64 * 1024)

/* The limit for all of one file's extended attributes; a larger set could not be listed. */
#define XATTRS_MAX ((size_t)128 * 1024)

static struct file_info info_of_row(const struct node_row *row)
{
	int64_t size = S_ISDIR(row->mode) ? BLOCK : row->size;

	return (struct file_info){
		.mode = row->mode,
		.uid = row->uid,
		.gid = row->gid,
		.rdev = row->rdev,
		.size = size,
		.blocks = S_ISLNK(row->mode) ? 0
					     : (size / BLOCK + (size % BLOCK > 0)) * (BLOCK / 512),
		.atime = row->atime,
		.mtime = row->mtime,
		.ctime = row->ctime,
	};
}

/* Overrides a real file's info with the row's attributes, and with its times if they are newer. */
static void apply_row(struct file_info *info, const struct node_row *row)
{
	if (row->flags & NODE_UPPER_ATTRS) {
		info->mode = row->mode;
		info->uid = row->uid;
		info->gid = row->gid;
	}
	if (row->ctime > info->ctime) {
		info->atime = row->atime;
		info->mtime = row->mtime;
		info->ctime = row->ctime;
	}
}

static bool info_cacheable(const struct node *node, const struct file_info *real)
{
	if (!node_reads_lower(node))
		return true;
	if (node->dir)
		return real && dir_is_cacheable(node);
	/* Nothing watches the origin of a file that has a row. */
	return !node->row && node->dentries && dir_is_cacheable(node->dentries->dir);
}

/* A system file is shown as the user's own. Under sudo, which maps the user to 0, it is root's. */
static void own_if_system(const struct node *node, struct file_info *info)
{
	const struct policy *policy = node->overlay->rules.policy;
	g_autofree char *path = policy_has_system(policy) ? node_real_path(node) : NULL;

	if (path && policy_system_root(policy, path)) {
		info->uid = getuid();
		info->gid = getgid();
	}
}

void attrs_from(const struct node *node, const struct file_info *real, struct found *found)
{
	const struct node_row *row = node->row;
	struct file_info *info = &found->info;

	*info = real ? *real : info_of_row(row);
	own_if_system(node, info);
	info->ino = node->dir && real ? real_ino_of(node->overlay, real) : node->ino;
	found->info_cacheable = info_cacheable(node, real);
	/* The kernel looks at a directory's time before it uses its cached listing. */
	found->info_is_volatile = node->dir && is_pack_dir(node);
	if (node->dir)
		links_note_real(node->dir, real);
	if (!row)
		return;
	apply_row(info, row);
	/* Until links_count(), a directory has one link, which tells find(1) not to rely on it. */
	info->nlink = row->names + row->unseen;
}

/* Relocks. Fills in the attributes of a node that no longer reads from a real file. */
static int upper_attrs(struct node *node, struct found *found)
{
	int64_t content = node->row->content;
	struct stat st;
	bool counted = false;

	if (content && node->row->size >= SPARSE_MIN) {
		g_autofree char *path = content_path(node->overlay->store, content);

		counted = UNLOCKED(node->overlay, stat(path, &st) == 0);
	}
	attrs_from(node, NULL, found);
	if (counted)
		found->info.blocks = st.st_blocks;
	return 0;
}

/* Relocks. Gets the attributes of a removed or replaced real file from its cached descriptor. */
static int removed_file_attrs(struct node *node, struct found *found)
{
	scoped(open_file) file = NULL;
	struct file_info real;
	int fd = node->file ? file_borrow(node, &file) : -1;

	if (fd < 0 || real_stat_at(fd, "", &real) < 0)
		return -ESTALE;
	if (node->dentries)
		invalidate_name(node->dentries->dir, node->dentries->name);
	attrs_from(node, &real, found);
	found->info_cacheable = false;
	return 0;
}

int node_attrs(struct node *node, struct found *found)
{
	struct file_info real;
	int rc = -ENOENT;

	if (node_reads_lower(node)) {
		if (node->dir)
			watch_dir(node);
		rc = node_stat_lower(node, &real);
	}
	if (!node_reads_lower(node))
		return upper_attrs(node, found);

	if (rc == 0 && node_matches(node, &real)) {
		attrs_from(node, &real, found);
		return 0;
	}
	if (rc < 0 && rc != -ENOENT)
		return rc == HIDDEN ? -ESTALE : rc;
	if (!node->row || (rc == 0 && S_ISREG(real.mode) && !node->dir && !node_is_dead(node)))
		return removed_file_attrs(node, found);
	attrs_from(node, NULL, found);
	return 0;
}

/* Relocks. The attributes for the kernel, which alone needs a directory's link count. */
static int counted_attrs(struct node *node, struct found *found)
{
	int rc = node_attrs(node, found);

	if (rc == 0)
		links_count(node, found);
	return rc;
}

int overlay_getattr(struct overlay *overlay, struct node *node, struct found *found)
{
	LOCKED(overlay);

	return counted_attrs(node, found);
}

int copy_up_times(struct node *node, bool with_atime)
{
	struct found now;

	if (!node_reads_lower(node))
		return 0;
	int rc = node_attrs(node, &now);
	if (rc < 0 || !node->row)
		return rc ?: -ESTALE;
	if (with_atime)
		node->row->atime = now.info.atime;
	node->row->mtime = now.info.mtime;
	return 0;
}

/* Relocks. Checks the rules and copies up the node; with_attrs adds its mode, owner and xattrs. */
static int copy_up_for_setattr(struct node *node, bool with_attrs)
{
	int rc = prepare_node_change(node) ?: copy_up_metadata(node);

	if (rc == 0 && with_attrs)
		rc = copy_up_attrs(node);
	return rc ?: copy_up_times(node, true);
}

void drop_setid(struct node *node)
{
	uint32_t bits = node->mode & (node->mode & S_IXGRP ? S_ISUID | S_ISGID : S_ISUID);

	if (!bits || node->dir)
		return;
	node->mode = node->row->mode &= ~bits;
	invalidate_node(node);
}

int overlay_setattr(struct overlay *overlay, struct node *node, unsigned fields,
		    const struct file_info *values, struct found *found)
{
	LOCKED(overlay);
	int rc = copy_up_for_setattr(node, fields & (SET_MODE | SET_UID | SET_GID));

	if (rc == 0 && (fields & SET_SIZE))
		rc = node_truncate(node, values->size);
	else if (rc == 0 && (fields & SET_MODE))
		rc = copy_up_small_data(node);
	if (rc < 0 || !node->row)
		return rc ?: -ESTALE;

	struct node_row *row = node->row;
	if (fields & (SET_UID | SET_GID | SET_SIZE))
		drop_setid(node);
	if (fields & SET_MODE)
		node->mode = row->mode = (row->mode & S_IFMT) | (values->mode & ALLPERMS);
	if (fields & SET_UID)
		row->uid = values->uid;
	if (fields & SET_GID)
		row->gid = values->gid;
	if (fields & SET_ATIME)
		row->atime = values->atime;
	if (fields & SET_MTIME)
		row->mtime = values->mtime;
	row->ctime = time_now();
	node_mark_dirty(node);
	return counted_attrs(node, found);
}

/* Relocks. Opens a node's real file with O_PATH. Returns -ESTALE if it is gone or hidden. */
static int open_visible(struct node *node)
{
	g_autofree char *path = node_real_path(node);
	struct file_info real;

	/* A masked file's extended attributes stay hidden. */
	__auto_type stat_real = S_ISLNK(node->mode) ? real_stat_shown : real_stat_visible;

	overlay_unlock(node->overlay);
	int rc = path ? stat_real(node->overlay, -1, path, &real) : -ENOENT;
	int fd = rc < 0 ? rc : real_open(path, O_PATH);
	overlay_lock(node->overlay);
	return fd == HIDDEN || real_is_missing(fd) ? -ESTALE : fd;
}

int overlay_readlink(struct overlay *overlay, struct node *node, char **target)
{
	LOCKED(overlay);
	char text[PATH_MAX];

	if (!S_ISLNK(node->mode))
		return -EINVAL;
	if (node->row) {
		*target = g_strdup(node->row->target ?: "");
		return 0;
	}

	scoped_fd fd = open_visible(node);
	ssize_t length = fd < 0 ? 0 : readlinkat(fd, "", text, sizeof(text));
	if (fd < 0 || length < 0)
		return fd < 0 ? fd : -ESTALE;
	*target = g_strndup(text, length);

	g_autofree char *path = node_real_path(node);
	if (path)
		note_link(overlay, path, *target);
	return 0;
}

int overlay_xattrs(struct overlay *overlay, struct node *node, GBytes **set)
{
	overlay_lock(overlay);
	bool is_upper = node->row && (node->row->flags & NODE_UPPER_ATTRS);

	*set = is_upper && node->row->xattrs ? g_bytes_ref(node->row->xattrs) : NULL;
	scoped_fd fd = is_upper ? -ESTALE : open_visible(node);
	overlay_unlock(overlay);
	if (fd < 0)
		return fd == -ESTALE ? 0 : fd;
	return xattrs_read(fd, set);
}

int overlay_set_xattr(struct overlay *overlay, struct node *node, const char *name,
		      const void *value, size_t size, int flags)
{
	LOCKED(overlay);
	struct xattr old;
	int rc = copy_up_for_setattr(node, true);

	if (rc < 0)
		return rc;
	struct node_row *row = node->row;
	bool exists = xattrs_find(row->xattrs, name, &old);
	if (exists && (flags & XATTR_CREATE))
		return -EEXIST;
	if (!exists && (!value || (flags & XATTR_REPLACE)))
		return -ENODATA;

	g_autoptr(GBytes) set = xattrs_with(row->xattrs, (struct xattr){ name, value, size });
	if (set && g_bytes_get_size(set) > XATTRS_MAX)
		return -ENOSPC;
	g_bytes_unref(row->xattrs);
	row->xattrs = g_steal_pointer(&set);
	row->ctime = time_now();
	node_mark_dirty(node);
	return 0;
}
