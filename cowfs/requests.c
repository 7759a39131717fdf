/* The view's FUSE handlers. Each turns a request into a call of overlay.h, and replies once. */

#include "events.h"

#include "base/xattrs.h"

#include <signal.h>
#include <sys/utsname.h>

/* How long the kernel may cache a reply: until it is invalidated, or else only briefly. */
#define FOREVER_SECONDS (365.0 * 24 * 60 * 60)
#define BRIEF_SECONDS 0.5

#define BLOCK 4096

static struct overlay *overlay_of(fuse_req_t req)
{
	return ((struct served *)fuse_req_userdata(req))->overlay;
}

/* The kernel knows a node by its address. */
static struct node *node_of(fuse_req_t req, fuse_ino_t id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return id == FUSE_ROOT_ID ? overlay_root(overlay_of(req)) : (struct node *)(uintptr_t)id;
}

static double timeout(bool cacheable)
{
	return cacheable ? FOREVER_SECONDS : BRIEF_SECONDS;
}

static double attr_timeout(const struct found *found)
{
	return found->info_is_volatile ? 0 : timeout(found->info_cacheable);
}

static struct stat stat_of(const struct file_info *info)
{
	return (struct stat){
		.st_ino = info->ino,
		.st_mode = info->mode,
		.st_nlink = info->nlink,
		.st_uid = info->uid,
		.st_gid = info->gid,
		.st_rdev = info->rdev,
		.st_size = info->size,
		.st_blksize = BLOCK,
		.st_blocks = info->blocks,
		.st_atim = time_to_timespec(info->atime),
		.st_mtim = time_to_timespec(info->mtime),
		.st_ctim = time_to_timespec(info->ctime),
	};
}

static struct fuse_entry_param entry_of(struct overlay *overlay, const struct found *found)
{
	return (struct fuse_entry_param){
		.ino = id_of(overlay, found->node),
		.attr = stat_of(&found->info),
		.attr_timeout = attr_timeout(found),
		/* A hidden name is not cached, so that each run's attempt is logged. */
		.entry_timeout = found->hidden || found->name_is_volatile
					 ? 0
					 : timeout(found->name_cacheable),
	};
}

static void reply_entry(fuse_req_t req, int rc, const struct found *found)
{
	struct overlay *overlay = overlay_of(req);

	if (rc < 0) {
		fuse_reply_err(req, -rc);
		return;
	}
	struct fuse_entry_param entry = entry_of(overlay, found);
	if (fuse_reply_entry(req, &entry) < 0 && found->node)
		overlay_forget(overlay, found->node, 1);
}

static void reply_attr(fuse_req_t req, int rc, const struct found *found)
{
	struct stat st = stat_of(&found->info);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_attr(req, &st, attr_timeout(found));
}

void reply_read(fuse_req_t req, struct remote_mount *mount, int fd, size_t size, off_t offset)
{
	g_autofree char *bytes = NULL;
	ssize_t count = fd < 0 ? fd : remote_read(mount, fd, &bytes, size, offset);

	if (count < 0)
		fuse_reply_err(req, (int)-count);
	else
		fuse_reply_buf(req, bytes, count);
}

void reply_lseek(fuse_req_t req, int fd, off_t offset, int whence)
{
	off_t found = fd < 0 ? -1 : lseek(fd, offset, whence);

	if (found < 0)
		fuse_reply_err(req, fd < 0 ? -fd : errno);
	else
		fuse_reply_lseek(req, found);
}

void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs)
{
	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_statfs(req, fs);
}

/* Whether one of the daemon's own threads made the request. */
static bool is_own(fuse_req_t req)
{
	return tgkill(getpid(), fuse_req_ctx(req)->pid, 0) == 0;
}

static void op_lookup(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	struct found found;
	int rc = event_calls_is_caller(req)
			 ? event_calls_lookup(node_of(req, dir), name, &found)
			 : overlay_lookup(overlay_of(req), node_of(req, dir), name, &found);

	if (found.hidden && !is_own(req))
		overlay_log_hidden(overlay_of(req), node_of(req, dir), name);
	if (rc == -ENOENT && ((struct served *)fuse_req_userdata(req))->keeps_negatives)
		found.name_cacheable = false;
	if (rc == -ENOENT && event_calls_forbid_negative(name))
		found.name_is_volatile = true;
	/* A reply with node id 0 makes the kernel cache a negative dentry. */
	reply_entry(req, rc == -ENOENT ? 0 : rc, &found);
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
	overlay_forget(overlay_of(req), node_of(req, id), count);
	fuse_reply_none(req);
}

/*
 * The kernel creates a name only if it believes it to be free, so EEXIST means that the file has
 * just appeared outside. ESTALE makes the kernel look it up again, and an open() then succeeds.
 */
static void reply_new_name(fuse_req_t req, int rc, const struct found *found)
{
	reply_entry(req, rc == -EEXIST ? -ESTALE : rc, found);
}

static void create(fuse_req_t req, fuse_ino_t dir, const char *name, struct new_file file)
{
	struct found found;

	file.uid = fuse_req_ctx(req)->uid;
	file.gid = fuse_req_ctx(req)->gid;
	int rc = event_calls_is_caller(req)
			 ? event_calls_create(node_of(req, dir), name, file.mode, &found)
			 : overlay_create(overlay_of(req), node_of(req, dir), name, &file, &found);

	reply_new_name(req, rc, &found);
}

static void op_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t rdev)
{
	create(req, dir, name, (struct new_file){ .mode = mode, .rdev = rdev });
}

static void op_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
	create(req, dir, name, (struct new_file){ .mode = S_IFDIR | mode });
}

static void op_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name)
{
	create(req, dir, name,
	       (struct new_file){ .mode = S_IFLNK | ACCESSPERMS, .target = target });
}

static void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir, const char *name)
{
	struct found found;
	int rc = overlay_link(overlay_of(req), node_of(req, id), node_of(req, dir), name, &found);

	reply_new_name(req, rc, &found);
}

static void op_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	int rc = event_calls_is_caller(req)
			 ? event_calls_remove_or_rename()
			 : overlay_unlink(overlay_of(req), node_of(req, dir), name);

	fuse_reply_err(req, -rc);
}

static void op_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	int rc = event_calls_is_caller(req)
			 ? event_calls_remove_or_rename()
			 : overlay_rmdir(overlay_of(req), node_of(req, dir), name);

	fuse_reply_err(req, -rc);
}

static void op_rename(fuse_req_t req, fuse_ino_t dir, const char *name, fuse_ino_t new_dir,
		      const char *new_name, unsigned flags)
{
	int rc = event_calls_is_caller(req)
			 ? event_calls_remove_or_rename()
			 : overlay_rename(overlay_of(req), node_of(req, dir), name,
					  node_of(req, new_dir), new_name, flags);

	fuse_reply_err(req, -rc);
}

struct dirent_buffer {
	fuse_req_t req;
	char *bytes;
	size_t size, used;
};

static bool add_dirent(const char *name, const struct found *found, int64_t next, void *context)
{
	struct dirent_buffer *buffer = context;
	struct fuse_entry_param entry = entry_of(overlay_of(buffer->req), found);
	size_t room = buffer->size - buffer->used;
	size_t size = fuse_add_direntry_plus(buffer->req, buffer->bytes + buffer->used, room, name,
					     &entry, next);

	if (size > room)
		return false;
	buffer->used += size;
	return true;
}

static void op_readdirplus(fuse_req_t req, fuse_ino_t dir, size_t size, off_t position,
			   G_GNUC_UNUSED struct fuse_file_info *file)
{
	g_autofree char *bytes = g_malloc(size);
	struct dirent_buffer buffer = { req, bytes, size, 0 };
	int rc = overlay_list(overlay_of(req), node_of(req, dir), position, add_dirent, &buffer);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_buf(req, bytes, buffer.used);
}

static void op_getattr(fuse_req_t req, fuse_ino_t id, G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct found found = { 0 };
	int rc = event_calls_is_caller(req)
			 ? event_calls_getattr(node_of(req, id), &found)
			 : overlay_getattr(overlay_of(req), node_of(req, id), &found);

	reply_attr(req, rc, &found);
}

static unsigned fields_of(int asked)
{
	return (asked & FUSE_SET_ATTR_MODE ? SET_MODE : 0) |
	       (asked & FUSE_SET_ATTR_UID ? SET_UID : 0) |
	       (asked & FUSE_SET_ATTR_GID ? SET_GID : 0) |
	       (asked & FUSE_SET_ATTR_SIZE ? SET_SIZE : 0) |
	       (asked & FUSE_SET_ATTR_ATIME ? SET_ATIME : 0) |
	       (asked & FUSE_SET_ATTR_MTIME ? SET_MTIME : 0);
}

static int64_t time_of(struct timespec given, bool now)
{
	return now ? time_now() : time_from_parts(given.tv_sec, given.tv_nsec);
}

static void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int asked,
		       G_GNUC_UNUSED struct fuse_file_info *file)
{
	const struct file_info values = {
		.mode = st->st_mode,
		.uid = st->st_uid,
		.gid = st->st_gid,
		.size = st->st_size,
		.atime = time_of(st->st_atim, asked & FUSE_SET_ATTR_ATIME_NOW),
		.mtime = time_of(st->st_mtim, asked & FUSE_SET_ATTR_MTIME_NOW),
	};
	struct found found = { 0 };
	int rc = event_calls_is_caller(req) ? event_calls_getattr(node_of(req, id), &found)
					    : overlay_setattr(overlay_of(req), node_of(req, id),
							      fields_of(asked), &values, &found);

	reply_attr(req, rc, &found);
}

static void op_readlink(fuse_req_t req, fuse_ino_t id)
{
	g_autofree char *target = NULL;
	int rc = overlay_readlink(overlay_of(req), node_of(req, id), &target);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_readlink(req, target);
}

/* Access control lists would be stored but not enforced. Refused, programs fall back to chmod. */
static bool is_supported(const char *name)
{
	return g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "security.") ||
	       g_str_has_prefix(name, "trusted.");
}

/* Replies to getxattr or listxattr. If room is 0, the caller asks only for the size. */
static void reply_value(fuse_req_t req, int rc, const void *value, size_t size, size_t room)
{
	if (rc < 0)
		fuse_reply_err(req, -rc);
	else if (room == 0)
		fuse_reply_xattr(req, size);
	else if (size > room)
		fuse_reply_err(req, ERANGE);
	else
		fuse_reply_buf(req, value, size);
}

static void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t room)
{
	g_autoptr(GBytes) set = NULL;
	struct xattr found = { 0 };
	int rc = is_supported(name) ? overlay_xattrs(overlay_of(req), node_of(req, id), &set)
				    : -ENOTSUP;

	if (rc == 0 && !xattrs_find(set, name, &found))
		rc = -ENODATA;
	reply_value(req, rc, found.value, found.size, room);
}

static void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t room)
{
	g_autoptr(GBytes) set = NULL;
	g_autoptr(GString) names = g_string_new(NULL);
	struct xattr xattr;
	int rc = overlay_xattrs(overlay_of(req), node_of(req, id), &set);

	for (size_t cursor = 0; xattrs_next(set, &cursor, &xattr);)
		if (is_supported(xattr.name))
			g_string_append_c(g_string_append(names, xattr.name), '\0');
	reply_value(req, rc, names->str, names->len, room);
}

static void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value,
			size_t size, int flags)
{
	int rc = is_supported(name) ? overlay_set_xattr(overlay_of(req), node_of(req, id), name,
							value, size, flags)
				    : -ENOTSUP;

	fuse_reply_err(req, -rc);
}

static void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	op_setxattr(req, id, name, NULL, 0, 0);
}

static void op_statfs(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id)
{
	struct statvfs fs;

	reply_statfs(req, overlay_statfs(overlay_of(req), &fs), &fs);
}

/* After ENOSYS the kernel sends no more open requests, and keeps files' pages cached. */
static void op_open(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id,
		    G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req, ENOSYS);
}

static void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		    G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct overlay *overlay = overlay_of(req);
	struct open_file *borrowed;
	int fd = preload_is_caller() ? overlay_borrow_once(overlay, node_of(req, id), &borrowed)
				     : overlay_borrow_file(overlay, node_of(req, id), &borrowed);

	reply_read(req, fd < 0 ? NULL : overlay_file_mount(borrowed), fd, size, offset);
	if (!preload_is_caller())
		prefetch_note_read();
	if (fd >= 0)
		overlay_return_file(overlay, borrowed);
}

static void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	enum write_kind kind = file->flags & O_APPEND ? WRITE_APPEND : WRITE_AT;
	ssize_t count = overlay_write(overlay_of(req), node_of(req, id), data, size, offset,
				      file->writepage ? WRITE_MAPPED : kind);

	if (count < 0)
		fuse_reply_err(req, (int)-count);
	else
		fuse_reply_write(req, count);
}

static void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
			 G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req,
		       -overlay_fallocate(overlay_of(req), node_of(req, id), mode, offset, length));
}

/* The kernel sends only SEEK_DATA and SEEK_HOLE. */
static void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
		     G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct overlay *overlay = overlay_of(req);
	struct open_file *borrowed;
	int fd = overlay_borrow_file(overlay, node_of(req, id), &borrowed);

	reply_lseek(req, fd, offset, whence);
	if (fd >= 0)
		overlay_return_file(overlay, borrowed);
}

static void op_fsync(fuse_req_t req, fuse_ino_t id, G_GNUC_UNUSED int only_data,
		     G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req, -overlay_fsync(overlay_of(req), node_of(req, id)));
}

#define EXPIRE_SINCE_MINOR 38

/* High, so that the kernel does not hold back page writeback behind all other requests. */
#define BACKGROUND_MAX 65535

/* A kernel bug. Late 7.1 releases have the fix, and only lose a little speed by counting here. */
static bool kernel_keeps_negatives(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return strverscmp(system.release, "6.19") >= 0 && strverscmp(system.release, "7.2") < 0;
}

static void op_init(void *context, struct fuse_conn_info *connection)
{
	struct served *served = context;

	connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
	/* With no open request to carry it, O_TRUNC must come as a change of size. */
	connection->want &= ~FUSE_CAP_ATOMIC_O_TRUNC;
	/* Always use READDIRPLUS. For setuid bits, see connection.c. */
	connection->want &= ~(FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_READDIRPLUS_AUTO);
	connection->max_background = connection->congestion_threshold = BACKGROUND_MAX;
	served->can_expire = connection->proto_minor >= EXPIRE_SINCE_MINOR;
	served->keeps_negatives = kernel_keeps_negatives();
}

/* With no create handler, the kernel creates files with mknod, and sends no release for them. */
const struct fuse_lowlevel_ops request_handlers = {
	.init = op_init,
	.lookup = op_lookup,
	.forget = op_forget,
	.mknod = op_mknod,
	.mkdir = op_mkdir,
	.symlink = op_symlink,
	.link = op_link,
	.unlink = op_unlink,
	.rmdir = op_rmdir,
	.rename = op_rename,
	.readdirplus = op_readdirplus,
	.getattr = op_getattr,
	.setattr = op_setattr,
	.readlink = op_readlink,
	.getxattr = op_getxattr,
	.listxattr = op_listxattr,
	.setxattr = op_setxattr,
	.removexattr = op_removexattr,
	.statfs = op_statfs,
	.open = op_open,
	.opendir = op_open,
	.read = op_read,
	.write = op_write,
	.fallocate = op_fallocate,
	.lseek = op_lseek,
	.fsync = op_fsync,
	.fsyncdir = op_fsync,
};
