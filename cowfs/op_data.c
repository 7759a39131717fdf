#include "requests.h"

#include "prefetch.h"

#include "base/io.h"

/* After this answer the kernel opens files without asking, and keeps their pages. */
void op_open(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t id, G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req, ENOSYS);
}

void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
	     G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct overlay *overlay = overlay_of(req);
	g_autofree char *bytes = g_malloc(size);
	struct open_file *borrowed;
	int fd = overlay_borrow_file(overlay, node_of(req, id), &borrowed);
	ssize_t count = fd < 0 ? fd : read_all_at(fd, bytes, size, offset);

	if (count < 0)
		fuse_reply_err(req, (int)-count);
	else
		fuse_reply_buf(req, bytes, count);
	prefetch_note_read();
	if (fd >= 0)
		overlay_return_file(overlay, borrowed);
}

void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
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

void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
		  G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req,
		       -overlay_fallocate(overlay_of(req), node_of(req, id), mode, offset, length));
}

/* The kernel asks only where data and holes are. */
void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
	      G_GNUC_UNUSED struct fuse_file_info *file)
{
	struct overlay *overlay = overlay_of(req);
	struct open_file *borrowed;
	int fd = overlay_borrow_file(overlay, node_of(req, id), &borrowed);

	if (fd < 0) {
		fuse_reply_err(req, -fd);
		return;
	}
	off_t found = lseek(fd, offset, whence);
	if (found < 0)
		fuse_reply_err(req, errno);
	else
		fuse_reply_lseek(req, found);
	overlay_return_file(overlay, borrowed);
}

void op_fsync(fuse_req_t req, fuse_ino_t id, G_GNUC_UNUSED int only_data,
	      G_GNUC_UNUSED struct fuse_file_info *file)
{
	fuse_reply_err(req, -overlay_fsync(overlay_of(req), node_of(req, id)));
}
