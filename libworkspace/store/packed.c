#include "store/packed.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "store/delta.h"

#include <assert.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#define CLONE_PROBE_SIZE 65536 /* whole blocks on any file system */

/* The contents that rebuilding one reads. */
struct chain {
	GArray *contents;           /* the content itself, then each base; the last is plain */
	struct delta_header header; /* of the first, if that is packed */
	int64_t bytes;              /* the disk space of them all */
};

static void chain_clear(struct chain *chain)
{
	g_array_unref(chain->contents);
}

#define scoped_chain __attribute__((cleanup(chain_clear))) struct chain

static int pool_of(int64_t content)
{
	return (int)(content >> CONTENT_POOL_SHIFT);
}

char *delta_path(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);

	return g_strconcat(path, DELTA_SUFFIX, NULL);
}

bool content_is_plain(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);

	return access(path, F_OK) == 0;
}

/* Takes over path. */
static int open_path(char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), error = errno;

	g_free(path);
	return fd < 0 ? -error : fd;
}

int pool_lock(const struct store *store, int pool, int operation)
{
	scoped_fd fd = open_path(g_strdup_printf("%s/%d", content_home(store), pool));

	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
		return -errno;
	return take_fd(&fd);
}

/* A file without a name leaves nothing behind after a kill. */
static int open_nameless(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);
	g_autofree char *bucket = path_parent(path);
	int fd = open(bucket, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

/* Gives a nameless file the name path, durably, in place of any file there. */
static int publish(const struct store *store, int64_t content, int fd, const char *path)
{
	g_autofree char *temporary = g_strconcat(path, UNFINISHED_SUFFIX, NULL);

	unlink(temporary);
	if (fsync(fd) < 0 ||
	    linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	if (rename(temporary, path) == 0)
		return content_sync(store, content, fd);

	int rc = -errno;
	unlink(temporary);
	return rc;
}

/* Appends one content to the chain. Returns 1 and its header if it is packed, or else 0. */
static int read_link(const struct store *store, int64_t content, struct chain *chain,
		     struct delta_header *header)
{
	scoped_fd fd = open_path(content_path(store, content));
	bool is_packed = fd == -ENOENT;
	struct file_info info = { 0 };

	g_array_append_val(chain->contents, content);
	if (is_packed)
		fd = open_path(delta_path(store, content));
	int rc = fd < 0 ? fd : real_stat_at(fd, "", &info);

	chain->bytes += info.blocks * 512;
	if (rc == 0 && is_packed)
		rc = delta_read_header(fd, header);
	if (rc != 0 || !is_packed)
		return rc == -ENOENT ? -EBADMSG : rc;
	return header->base > content && pool_of(header->base) == pool_of(content) ? 1 : -EBADMSG;
}

/* Fails with -EBADMSG if the chain is broken, and leaves in it what it has found by then. */
static int read_chain(const struct store *store, int64_t content, struct chain *chain)
{
	*chain = (struct chain){ .contents = g_array_new(false, false, sizeof(int64_t)) };

	int rc = read_link(store, content, chain, &chain->header);
	for (struct delta_header header = chain->header; rc > 0;)
		rc = read_link(store, header.base, chain, &header);
	return rc;
}

static int64_t room_needed(const struct chain *chain)
{
	return MIN(chain->bytes, chain->header.size);
}

int packed_check_room(const struct store *store, int64_t bytes)
{
	struct statvfs fs;

	return bytes && statvfs(content_home(store), &fs) == 0 && dirs_room(&fs) < bytes ? -ENOSPC
											 : 0;
}

/* Copies the plain file at the end of the chain, and applies the deltas from there back. */
static int apply_chain(const struct store *store, const struct chain *chain, int target)
{
	const int64_t *contents = &g_array_index(chain->contents, int64_t, 0);
	guint last = chain->contents->len - 1;
	scoped_fd plain = open_path(content_path(store, contents[last]));
	int rc = plain < 0 ? plain : copy_data(target, plain, chain->header.size);

	for (guint i = last; rc == 0 && i-- > 0;) {
		scoped_fd delta = open_path(delta_path(store, contents[i]));

		rc = delta < 0 ? delta : delta_apply(target, chain->header.size, delta);
	}
	/* The content had this size once, so only a damaged header can make it too large. */
	return rc == -EFBIG ? -EBADMSG : rc;
}

/* With the pool locked: opens the plain file, or rebuilds the content in a nameless one. */
static int rebuild(const struct store *store, int64_t content)
{
	scoped_chain chain;
	int rc = read_chain(store, content, &chain);

	if (rc < 0 || chain.contents->len == 1)
		return rc ?: open_path(content_path(store, content));

	scoped_fd fd =
		packed_check_room(store, room_needed(&chain)) ?: open_nameless(store, content);
	rc = fd < 0 ? fd : apply_chain(store, &chain, fd) ?: delta_verify(fd, &chain.header);
	if (rc < 0)
		return rc;
	/* The search for holes has moved the offset. */
	return lseek(fd, 0, SEEK_SET) < 0 ? -errno : take_fd(&fd);
}

int packed_open(const struct store *store, int64_t content, bool only_path)
{
	scoped_fd lock = pool_lock(store, pool_of(content), LOCK_SH);
	scoped_fd delta = lock < 0 ? lock : open_path(delta_path(store, content));

	/* It may have been unpacked since the caller looked. */
	if (delta == -ENOENT)
		return open_path(content_path(store, content));
	if (delta < 0 || only_path)
		return take_fd(&delta);

	int fd = rebuild(store, content);
	return fd == -EBADMSG ? -EIO : fd;
}

/* Returns a nameless delta, or -ECANCELED if it would save little. */
static int make_delta(const struct store *store, int64_t content, int source, int64_t base,
		      int base_fd)
{
	assert(base > content && pool_of(base) == pool_of(content));

	scoped_fd delta = open_nameless(store, content);
	int rc = delta < 0 ? delta : delta_write(delta, source, base_fd, base);

	return rc > 0 ? take_fd(&delta) : rc ?: -ECANCELED;
}

/* Packing needs nameless files. With reflinks, a copy has shared its blocks from the start. */
static bool is_worth_packing(const struct store *store, int64_t content, int source)
{
	const struct file_clone_range probe = { .src_fd = source, .src_length = CLONE_PROBE_SIZE };
	scoped_fd fd = open_nameless(store, content);

	return fd != -EOPNOTSUPP && (fd < 0 || ioctl(fd, FICLONERANGE, &probe) < 0);
}

int packed_prepare(const struct store *store, int64_t content, int64_t base)
{
	scoped_fd source = open_path(content_path(store, content));
	scoped_fd base_fd = open_path(content_path(store, base));

	if (source < 0 || base_fd < 0)
		return MIN(source, base_fd);
	if (!is_worth_packing(store, content, source))
		return -ECANCELED;

	scoped_fd delta = make_delta(store, content, source, base, base_fd);
	if (delta >= 0 && fsync(delta) < 0)
		return -errno;
	return take_fd(&delta);
}

int packed_install(const struct store *store, int64_t content, int64_t base, int delta)
{
	g_autofree char *plain = content_path(store, content);
	g_autofree char *packed = delta_path(store, content);
	scoped_fd lock = pool_lock(store, pool_of(content), LOCK_EX | LOCK_NB);

	if (lock < 0)
		return lock;
	if (!content_is_plain(store, content) || !content_is_plain(store, base))
		return -EAGAIN;
	return publish(store, content, delta, packed) ?: unlink(plain) < 0 ? -errno : 0;
}

int64_t packed_room_needed(const struct store *store, int64_t content)
{
	scoped_fd lock = pool_lock(store, pool_of(content), LOCK_SH);

	if (lock < 0)
		return 0;
	scoped_chain chain;
	return read_chain(store, content, &chain) < 0 ? 0 : room_needed(&chain);
}

/* With the pool locked: makes fd, from rebuild(), the only form of the content. */
static int keep_plain(const struct store *store, int64_t content, int fd)
{
	g_autofree char *plain = content_path(store, content);
	g_autofree char *packed = delta_path(store, content);
	int rc = content_is_plain(store, content) ? content_sync(store, content, fd)
						  : publish(store, content, fd, plain);

	if (rc == 0)
		unlink(packed);
	return rc;
}

int packed_unpack(const struct store *store, int64_t content)
{
	scoped_fd lock = pool_lock(store, pool_of(content), LOCK_EX);
	scoped_fd fd = lock < 0 ? lock : rebuild(store, content);

	if (fd == -EBADMSG)
		return content_mark_damaged(store, content, DAMAGE_LOST) ?: fd;
	return fd < 0 ? fd : keep_plain(store, content, fd);
}

/* With the pool locked: packs a content against another base, or with 0 makes it plain. */
static int change_base(const struct store *store, int64_t content, int64_t base)
{
	g_autofree char *packed = delta_path(store, content);
	scoped_fd fd = rebuild(store, content);

	if (fd < 0 || !base)
		return fd < 0 ? fd : keep_plain(store, content, fd);

	scoped_fd base_fd = rebuild(store, base);
	scoped_fd delta = base_fd < 0 ? base_fd : make_delta(store, content, fd, base, base_fd);

	if (delta == -ECANCELED)
		return keep_plain(store, content, fd);
	return delta < 0 ? delta : publish(store, content, delta, packed);
}

int packed_detach(const struct store *store, int64_t content, content_filter *is_needed,
		  void *context, GHashTable *kept)
{
	scoped_chain chain = { .contents = g_array_new(false, false, sizeof(int64_t)) };
	struct delta_header header = { 0 };
	int rc = read_link(store, content, &chain, &header);

	/* A kill has left both forms. The delta goes, since its base may. */
	if (rc == 0)
		return change_base(store, content, 0);
	while (rc > 0 && !is_needed(header.base, context))
		rc = read_link(store, header.base, &chain, &header);
	if (rc < 0 && rc != -EBADMSG)
		return rc;
	if (chain.contents->len == 1 || change_base(store, content, rc > 0 ? header.base : 0) == 0)
		return 0;
	for (guint i = 1; i < chain.contents->len; i++)
		g_hash_table_add(kept, g_memdup2(&g_array_index(chain.contents, int64_t, i),
						 sizeof(int64_t)));
	return 0;
}
