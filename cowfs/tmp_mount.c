/* The daemon's second mount, which serves the workspace's /tmp, even while the view is paused. */

#include "daemon.h"

#include "base/dirs.h"
#include "tmp/tmp.h"

#include <dirent.h>
#include <limits.h>
#include <sys/xattr.h>

/*
 * For attributes and existing names. Commands add files to the real directory, so missing names are
 * not cached. Nor is the name in the root, which a discard replaces.
 */
#define CACHE_SECONDS 86400.0

/* The st_blksize shown. Programs size their buffers by it, and each write costs a request. */
#define BLOCK_BYTES 65536

static struct tmp *tmp_of(fuse_req_t req)
{
	return fuse_req_userdata(req);
}

static struct tmp_node *node_at(fuse_req_t req, fuse_ino_t id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return id == FUSE_ROOT_ID ? tmp_root(tmp_of(req)) : (struct tmp_node *)(uintptr_t)id;
}

static struct tmp_name name_at(fuse_req_t req, fuse_ino_t dir, const char *text)
{
	return (struct tmp_name){ node_at(req, dir), text };
}

static int fd_of(const struct fuse_file_info *file)
{
	return (int)file->fh;
}

static struct stat as_shown(struct stat st)
{
	st.st_blksize = BLOCK_BYTES;
	return st;
}

static struct fuse_entry_param entry_in(fuse_ino_t dir, const struct tmp_found *found)
{
	return (struct fuse_entry_param){
		.ino = (uintptr_t)found->node,
		.attr = as_shown(found->st),
		.attr_timeout = CACHE_SECONDS,
		.entry_timeout = dir == FUSE_ROOT_ID ? 0 : CACHE_SECONDS,
	};
}

static void reply_found(fuse_req_t req, int rc, fuse_ino_t dir, const struct tmp_found *found)
{
	const struct fuse_entry_param entry = entry_in(dir, found);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_entry(req, &entry);
}

/* Replies with errno if a system call's result is negative, and else with success. */
static void reply_result(fuse_req_t req, int result)
{
	fuse_reply_err(req, result < 0 ? errno : 0);
}

static void on_init(G_GNUC_UNUSED void *context, struct fuse_conn_info *connection)
{
	/* Data changes only through this mount, so a read needs no getattr first. */
	connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_HANDLE_KILLPRIV);
}

/* Names */

static void on_lookup(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	struct tmp_found found = { 0 };

	reply_found(req, tmp_lookup(tmp_of(req), name_at(req, dir, name), &found), dir, &found);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
	tmp_forget(tmp_of(req), node_at(req, id), count);
	fuse_reply_none(req);
}

static void make(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, const char *target)
{
	struct tmp_found found = { 0 };
	int rc = tmp_make(tmp_of(req), name_at(req, dir, name), mode, target, &found);

	reply_found(req, rc, dir, &found);
}

/* Without a capability, the only device that can be made is number 0. */
static void on_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t device)
{
	if (device)
		fuse_reply_err(req, EPERM);
	else
		make(req, dir, name, mode, NULL);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
	make(req, dir, name, S_IFDIR | mode, NULL);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name)
{
	make(req, dir, name, S_IFLNK, target);
}

static void on_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir, const char *name)
{
	struct tmp_found found = { 0 };
	int rc = tmp_link(tmp_of(req), node_at(req, id), name_at(req, dir, name), &found);

	reply_found(req, rc, dir, &found);
}

static void on_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	fuse_reply_err(req, -tmp_remove(tmp_of(req), name_at(req, dir, name), 0));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	fuse_reply_err(req, -tmp_remove(tmp_of(req), name_at(req, dir, name), AT_REMOVEDIR));
}

static void on_rename(fuse_req_t req, fuse_ino_t dir, const char *name, fuse_ino_t new_dir,
		      const char *new_name, unsigned flags)
{
	fuse_reply_err(req, -tmp_rename(tmp_of(req), name_at(req, dir, name),
					name_at(req, new_dir, new_name), flags));
}

/* Attributes */

static void reply_stat(fuse_req_t req, int rc, int fd)
{
	struct stat st;

	if (rc < 0 || fstat(fd, &st) < 0) {
		fuse_reply_err(req, rc < 0 ? -rc : errno);
		return;
	}
	st = as_shown(st);
	fuse_reply_attr(req, &st, CACHE_SECONDS);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	scoped_fd opened = file ? -1 : tmp_open_path(tmp_of(req), node_at(req, id));
	int fd = file ? fd_of(file) : opened;

	reply_stat(req, fd, fd);
}

static struct timespec time_to_set(struct timespec given, bool asked, bool now)
{
	if (now)
		return (struct timespec){ .tv_nsec = UTIME_NOW };
	return asked ? given : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

/* With is_open, truncates through the descriptor, which works even if the file is read-only. */
static int set_attributes(int fd, bool is_open, const struct stat *st, int asked)
{
	const struct fd_path path = fd_path(fd);
	const struct timespec times[] = {
		time_to_set(st->st_atim, asked & FUSE_SET_ATTR_ATIME,
			    asked & FUSE_SET_ATTR_ATIME_NOW),
		time_to_set(st->st_mtim, asked & FUSE_SET_ATTR_MTIME,
			    asked & FUSE_SET_ATTR_MTIME_NOW),
	};
	uid_t user = asked & FUSE_SET_ATTR_UID ? st->st_uid : (uid_t)-1;
	gid_t group = asked & FUSE_SET_ATTR_GID ? st->st_gid : (gid_t)-1;

	if (asked & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID) && chown(path.text, user, group) < 0)
		return -errno;
	if (asked & FUSE_SET_ATTR_MODE && chmod(path.text, st->st_mode & ALLPERMS) < 0)
		return -errno;
	if (asked & FUSE_SET_ATTR_SIZE &&
	    (is_open ? ftruncate(fd, st->st_size) : truncate(path.text, st->st_size)) < 0)
		return -errno;
	return utimensat(AT_FDCWD, path.text, times, 0) < 0 ? -errno : 0;
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int asked,
		       struct fuse_file_info *file)
{
	scoped_fd opened = file ? -1 : tmp_open_path(tmp_of(req), node_at(req, id));
	int fd = file ? fd_of(file) : opened;

	reply_stat(req, fd < 0 ? fd : set_attributes(fd, file != NULL, st, asked), fd);
}

static void on_readlink(fuse_req_t req, fuse_ino_t id)
{
	char target[PATH_MAX + 1] = "";
	scoped_fd fd = tmp_open_path(tmp_of(req), node_at(req, id));

	if (fd < 0 || readlinkat(fd, "", target, PATH_MAX) < 0)
		fuse_reply_err(req, fd < 0 ? -fd : errno);
	else
		fuse_reply_readlink(req, target);
}

/* Opens a node for a "user." attribute only: the daemon may be root, and ACLs are not enforced. */
static int open_for_xattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	if (name && !g_str_has_prefix(name, "user."))
		return -ENOTSUP;
	return tmp_open_path(tmp_of(req), node_at(req, id));
}

/* With a NULL name, lists the names. If room is 0, the caller asks only for the size. */
static void on_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t room)
{
	g_autofree char *value = g_malloc(room);
	scoped_fd fd = open_for_xattr(req, id, name);
	const struct fd_path path = fd_path(fd);
	ssize_t size = -1;

	if (fd >= 0)
		size = name ? getxattr(path.text, name, value, room)
			    : listxattr(path.text, value, room);
	if (size < 0)
		fuse_reply_err(req, fd < 0 ? -fd : errno);
	else if (room == 0)
		fuse_reply_xattr(req, size);
	else
		fuse_reply_buf(req, value, size);
}

static void on_listxattr(fuse_req_t req, fuse_ino_t id, size_t room)
{
	on_getxattr(req, id, NULL, room);
}

static void on_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value,
			size_t size, int flags)
{
	scoped_fd fd = tmp_check_room(tmp_of(req), (int64_t)size) ?: open_for_xattr(req, id, name);

	if (fd < 0)
		fuse_reply_err(req, -fd);
	else
		reply_result(req, setxattr(fd_path(fd).text, name, value, size, flags));
}

static void on_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	scoped_fd fd = open_for_xattr(req, id, name);

	if (fd < 0)
		fuse_reply_err(req, -fd);
	else
		reply_result(req, removexattr(fd_path(fd).text, name));
}

static void on_statfs(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id)
{
	struct statvfs fs;

	reply_statfs(req, tmp_statfs(tmp_of(req), &fs), &fs);
}

/* Open files and directories */

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	int fd = tmp_open(tmp_of(req), node_at(req, id), file->flags);

	file->fh = fd;
	file->keep_cache = true;
	if (fd < 0)
		fuse_reply_err(req, -fd);
	else if (fuse_reply_open(req, file) < 0)
		close(fd);
}

static void on_create(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode,
		      struct fuse_file_info *file)
{
	struct tmp_found found = { 0 };
	int fd = tmp_create(tmp_of(req), name_at(req, dir, name), mode, file->flags, &found);
	const struct fuse_entry_param entry = entry_in(dir, &found);

	file->fh = fd;
	if (fd < 0)
		fuse_reply_err(req, -fd);
	else if (fuse_reply_create(req, &entry, file) < 0)
		close(fd);
}

static void on_release(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, struct fuse_file_info *file)
{
	reply_result(req, close(fd_of(file)));
}

static void on_read(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	reply_read(req, NULL, fd_of(file), size, offset);
}

static void on_write(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *file)
{
	int rc = tmp_check_room(tmp_of(req), (int64_t)size);

	if (rc < 0 && file_is_allocated(fd_of(file), offset + (int64_t)size))
		rc = 0;

	ssize_t count = rc < 0 ? rc : pwrite(fd_of(file), data, size, offset);

	if (count < 0)
		fuse_reply_err(req, rc < 0 ? -rc : errno);
	else
		fuse_reply_write(req, count);
}

static void on_fallocate(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, int mode, off_t offset,
			 off_t length, struct fuse_file_info *file)
{
	HOLDING(&fallocate_lock);
	int rc = mode & FALLOC_FL_PUNCH_HOLE ? 0 : tmp_check_room(tmp_of(req), length);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		reply_result(req, fallocate(fd_of(file), mode, offset, length));
}

static void on_lseek(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, off_t offset, int whence,
		     struct fuse_file_info *file)
{
	reply_lseek(req, fd_of(file), offset, whence);
}

static void on_fsync(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, int only_data,
		     struct fuse_file_info *file)
{
	reply_result(req, only_data ? fdatasync(fd_of(file)) : fsync(fd_of(file)));
}

static void on_readdir(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, size_t size, off_t position,
		       struct fuse_file_info *file)
{
	g_autofree char *real = g_malloc(size);
	g_autofree char *listing = g_malloc(size);
	int fd = fd_of(file);
	ssize_t length = lseek(fd, position, SEEK_SET) < 0 ? -1 : getdents64(fd, real, size);
	size_t used = 0;

	for (ssize_t at = 0; at < length;) {
		const struct dirent64 *entry = (const void *)(real + at);
		const struct stat st = { .st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type) };
		size_t needed = fuse_add_direntry(req, listing + used, size - used, entry->d_name,
						  &st, entry->d_off);

		if (needed > size - used)
			break;
		used += needed;
		at += entry->d_reclen;
	}
	if (length < 0)
		fuse_reply_err(req, errno);
	else
		fuse_reply_buf(req, listing, used);
}

static const struct fuse_lowlevel_ops tmp_handlers = {
	.init = on_init,
	.lookup = on_lookup,
	.forget = on_forget,
	.mknod = on_mknod,
	.mkdir = on_mkdir,
	.symlink = on_symlink,
	.link = on_link,
	.unlink = on_unlink,
	.rmdir = on_rmdir,
	.rename = on_rename,
	.getattr = on_getattr,
	.setattr = on_setattr,
	.readlink = on_readlink,
	.getxattr = on_getxattr,
	.listxattr = on_listxattr,
	.setxattr = on_setxattr,
	.removexattr = on_removexattr,
	.statfs = on_statfs,
	.open = on_open,
	.opendir = on_open,
	.create = on_create,
	.release = on_release,
	.releasedir = on_release,
	.read = on_read,
	.write = on_write,
	.fallocate = on_fallocate,
	.lseek = on_lseek,
	.fsync = on_fsync,
	.fsyncdir = on_fsync,
	.readdir = on_readdir,
};

static struct {
	struct tmp *tmp;
	struct fuse_session *session;
	struct workers *workers;
	bool is_up;
} mount;

int tmp_mount(const struct view_setup *setup, struct ws_error *err)
{
	if (mount.is_up)
		return 0;
	if (!mount.tmp)
		mount.tmp = tmp_new(setup->tmp_dir);
	mkdir(setup->tmp_mountpoint, 0700);

	int rc = connection_mount(&mount.session, &tmp_handlers, mount.tmp, setup->tmp_mountpoint,
				  false, err);
	if (rc < 0)
		return rc;
	rc = workers_start(&mount.workers, mount.session, err);
	if (rc < 0)
		fuse_session_unmount(mount.session);
	mount.is_up = rc == 0;
	return rc;
}

void tmp_unmount(const struct view_setup *setup)
{
	if (mount.is_up) {
		workers_pause(mount.workers);
		fuse_session_unmount(mount.session);
		mount.is_up = false;
	}
	rmdir(setup->tmp_mountpoint);
}
