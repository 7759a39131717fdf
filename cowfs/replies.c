#include "requests.h"

/* How long the kernel may trust an answer: until a notice, or else for less than a second. */
#define LASTING_SECONDS (365.0 * 24 * 60 * 60)
#define BRIEF_SECONDS 0.5

#define BLOCK 4096

static double timeout(bool cacheable)
{
	return cacheable ? LASTING_SECONDS : BRIEF_SECONDS;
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

struct fuse_entry_param entry_of(struct overlay *overlay, const struct found *found)
{
	return (struct fuse_entry_param){
		.ino = id_of(overlay, found->node),
		.attr = stat_of(&found->info),
		.attr_timeout = attr_timeout(found),
		/* Each try at a hidden name is logged. */
		.entry_timeout = found->hidden || found->name_is_volatile
					 ? 0
					 : timeout(found->name_cacheable),
	};
}

void reply_entry(fuse_req_t req, int rc, const struct found *found)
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

void reply_attr(fuse_req_t req, int rc, const struct found *found)
{
	struct stat st = stat_of(&found->info);

	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_attr(req, &st, attr_timeout(found));
}

void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs)
{
	if (rc < 0)
		fuse_reply_err(req, -rc);
	else
		fuse_reply_statfs(req, fs);
}
