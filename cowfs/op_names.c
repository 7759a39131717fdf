#include "requests.h"

void op_lookup(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	struct found found;
	int rc = overlay_lookup(overlay_of(req), node_of(req, dir), name, &found);

	if (rc == -ENOENT && ((struct served *)fuse_req_userdata(req))->keeps_missing)
		found.name_cacheable = false;
	/* An entry without a node lets the kernel remember that the name is missing. */
	reply_entry(req, rc == -ENOENT ? 0 : rc, &found);
}

void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
	overlay_forget(overlay_of(req), node_of(req, id), count);
	fuse_reply_none(req);
}

/*
 * The kernel asks for a new name only if it believes it to be free. If it is not, the file has
 * just appeared outside; ESTALE has the kernel look again, so that an open() succeeds.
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
	reply_new_name(req, overlay_create(overlay_of(req), node_of(req, dir), name, &file, &found),
		       &found);
}

void op_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t rdev)
{
	create(req, dir, name, (struct new_file){ .mode = mode, .rdev = rdev });
}

void op_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
	create(req, dir, name, (struct new_file){ .mode = S_IFDIR | mode });
}

void op_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name)
{
	create(req, dir, name,
	       (struct new_file){ .mode = S_IFLNK | ACCESSPERMS, .target = target });
}

void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir, const char *name)
{
	struct found found;
	int rc = overlay_link(overlay_of(req), node_of(req, id), node_of(req, dir), name, &found);

	reply_new_name(req, rc, &found);
}

void op_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	fuse_reply_err(req, -overlay_unlink(overlay_of(req), node_of(req, dir), name));
}

void op_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	fuse_reply_err(req, -overlay_rmdir(overlay_of(req), node_of(req, dir), name));
}

void op_rename(fuse_req_t req, fuse_ino_t dir, const char *name, fuse_ino_t new_dir,
	       const char *new_name, unsigned flags)
{
	fuse_reply_err(req, -overlay_rename(overlay_of(req), node_of(req, dir), name,
					    node_of(req, new_dir), new_name, flags));
}

struct page {
	fuse_req_t req;
	char *bytes;
	size_t size, used;
};

static bool add_to_page(const char *name, const struct found *found, int64_t next, void *context)
{
	struct page *page = context;
	struct fuse_entry_param entry = entry_of(overlay_of(page->req), found);
	size_t room = page->size - page->used;
	size_t size = fuse_add_direntry_plus(page->req, page->bytes + page->used, room, name,
					     &entry, next);

	if (size > room)
		return false;
	page->used += size;
	return true;
}

void op_readdirplus(fuse_req_t req, fuse_ino_t dir, size_t size, off_t position,
		    G_GNUC_UNUSED struct fuse_file_info *file)
{
	g_autofree char *bytes = g_malloc(size);
	struct page page = { req, bytes, size, 0 };
	int rc = overlay_list(overlay_of(req), node_of(req, dir), position, add_to_page, &page);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_buf(req, bytes, page.used);
}
