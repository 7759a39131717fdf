#include "requests.h"

#include "base/xattrs.h"

void op_getattr(fuse_req_t req, fuse_ino_t id, G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct found found = { 0 };

	reply_attr(req, overlay_getattr(overlay_of(req), node_of(req, id), &found), &found);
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

void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int asked,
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
	int rc = overlay_setattr(overlay_of(req), node_of(req, id), fields_of(asked), &values,
				 &found);

	reply_attr(req, rc, &found);
}

void op_readlink(fuse_req_t req, fuse_ino_t id)
{
	g_autofree char *target = NULL;
	int rc = overlay_readlink(overlay_of(req), node_of(req, id), &target);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_readlink(req, target);
}

/* Access control lists would be stored but not obeyed; without them programs use chmod. */
static bool is_supported(const char *name)
{
	return g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "security.") ||
	       g_str_has_prefix(name, "trusted.");
}

/* With no room, the caller asks only for the size. */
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

void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t room)
{
	g_autoptr(GBytes) set = NULL;
	struct xattr found = { 0 };
	int rc = is_supported(name) ? overlay_xattrs(overlay_of(req), node_of(req, id), &set)
				    : -ENOTSUP;

	if (rc == 0 && !xattrs_find(set, name, &found))
		rc = -ENODATA;
	reply_value(req, rc, found.value, found.size, room);
}

void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t room)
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

void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size,
		 int flags)
{
	int rc = is_supported(name) ? overlay_set_xattr(overlay_of(req), node_of(req, id), name,
							value, size, flags)
				    : -ENOTSUP;

	fuse_reply_err(req, -rc);
}

void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	op_setxattr(req, id, name, NULL, 0, 0);
}

void op_statfs(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id)
{
	struct statvfs fs;

	reply_statfs(req, overlay_statfs(overlay_of(req), &fs), &fs);
}
