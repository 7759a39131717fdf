#include "calls.h"

#include "describe.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* An operation on one side. */
struct call {
	const char *path, *other;
	int fd;
	int *slot;
	int64_t offset, size;
	uint32_t dice;
	GString *seen;
};

#define ONE_OF(call, choices) ((choices)[(call)->dice % G_N_ELEMENTS(choices)])

/* The owner can always read, or the reference could not be copied. */
static const mode_t file_modes[] = { 0644, 0644, 0644, 0600, 0755, 0666, 0640, 0444, 04755 };
static const mode_t directory_modes[] = { 0755, 0755, 0755, 0755, 0700, 0700, 0775, 0750, 0555 };
static const char *const xattr_names[] = { "user.a", "user.b", "user.overlay.opaque" };

static char *data_for(const struct call *call)
{
	char *data = g_malloc(call->size);
	uint32_t state = call->dice;

	for (int64_t i = 0; i < call->size; i++) {
		state = state * 1664525 + 1013904223;
		data[i] = "abcdefghijklmno\n"[state >> 28];
	}
	return data;
}

static int note_count(const struct call *call, ssize_t count)
{
	if (count < 0)
		return -1;
	g_string_append_printf(call->seen, " %zd", count);
	return 0;
}

/* Never waits for the other end of a FIFO. */
static int open_path(const char *path, int flags, mode_t mode)
{
	return open(path, flags | O_NONBLOCK | O_CLOEXEC, mode);
}

/* Content */

static int write_through(const struct call *call, int flags)
{
	g_autofree char *data = data_for(call);
	scoped_fd fd = open_path(call->path, O_WRONLY | flags, ONE_OF(call, file_modes));

	return fd < 0 ? -1 : note_count(call, write(fd, data, call->size));
}

static int call_create(const struct call *call)
{
	return write_through(call, O_CREAT | O_EXCL);
}

static int call_overwrite(const struct call *call)
{
	return write_through(call, O_CREAT | O_TRUNC);
}

static int call_append(const struct call *call)
{
	return write_through(call, O_APPEND);
}

static int call_pwrite(const struct call *call)
{
	g_autofree char *data = data_for(call);

	return note_count(call, pwrite(call->fd, data, call->size, call->offset));
}

static int call_read(const struct call *call)
{
	scoped_fd fd = open_path(call->path, O_RDONLY, 0);

	return fd < 0 ? -1 : describe_content(call->seen, fd);
}

static int call_reread(const struct call *call)
{
	return describe_content(call->seen, call->fd);
}

static int call_truncate(const struct call *call)
{
	return ftruncate(call->fd, call->offset);
}

static int call_fallocate(const struct call *call)
{
	static const int modes[] = { 0, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE };

	return fallocate(call->fd, ONE_OF(call, modes), call->offset, call->size);
}

static int call_mmap(const struct call *call)
{
	g_autofree char *data = data_for(call);
	struct stat st;

	if (fstat(call->fd, &st) < 0)
		return -1;
	char *map = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, call->fd, 0);
	if (map == MAP_FAILED)
		return -1;
	int64_t start = call->offset % st.st_size;

	g_string_append_printf(call->seen, " over %d", map[start]);
	memcpy(map + start, data, MIN(call->size, st.st_size - start));
	return munmap(map, st.st_size);
}

static int call_copy_range(const struct call *call)
{
	scoped_fd source = open_path(call->other, O_RDONLY, 0);
	off_t from = 0, to = call->offset;
	ssize_t count;

	if (source < 0)
		return -1;
	do
		count = copy_file_range(source, &from, call->fd, &to, call->size - from, 0);
	while (count > 0 && from < call->size);
	return note_count(call, count < 0 ? -1 : from);
}

static int call_fsync(const struct call *call)
{
	return fsync(call->fd);
}

static int call_hold(const struct call *call)
{
	close_fd(call->slot);
	*call->slot = open_path(call->path, O_RDWR, 0);
	return *call->slot;
}

/* Names */

static int call_mkdir(const struct call *call)
{
	return mkdir(call->path, ONE_OF(call, directory_modes));
}

static int call_mknod(const struct call *call)
{
	static const mode_t types[] = { S_IFIFO, S_IFSOCK, S_IFREG };

	return mknod(call->path, ONE_OF(call, types) | 0644, 0);
}

static int call_symlink(const struct call *call)
{
	/* None leads upwards, so no rename makes one point out of the tree. */
	static const char *const targets[] = { "a", "b", "c/a", "d", ".", "missing/a" };

	return symlink(ONE_OF(call, targets), call->path);
}

static int call_link(const struct call *call)
{
	return link(call->path, call->other);
}

static int call_unlink(const struct call *call)
{
	return unlink(call->path);
}

static int call_rmdir(const struct call *call)
{
	return rmdir(call->path);
}

static int call_remove_tree(const struct call *call)
{
	errno = -dirs_remove(call->path);
	return errno ? -1 : 0;
}

static int call_rename(const struct call *call)
{
	return rename(call->path, call->other);
}

static int call_rename_noreplace(const struct call *call)
{
	return renameat2(AT_FDCWD, call->path, AT_FDCWD, call->other, RENAME_NOREPLACE);
}

static int call_exchange(const struct call *call)
{
	return renameat2(AT_FDCWD, call->path, AT_FDCWD, call->other, RENAME_EXCHANGE);
}

static int call_list(const struct call *call)
{
	return describe_listing(call->seen, call->path);
}

/* Attributes */

static int call_lstat(const struct call *call)
{
	return describe_file(call->seen, call->path, DETAIL_ALL);
}

static int call_fstat(const struct call *call)
{
	struct stat st;

	if (fstat(call->fd, &st) < 0)
		return -1;
	describe_stat(call->seen, &st, DETAIL_ALL);
	return 0;
}

static int call_chmod(const struct call *call)
{
	bool is_directory = g_file_test(call->path, G_FILE_TEST_IS_DIR);

	return chmod(call->path,
		     is_directory ? ONE_OF(call, directory_modes) : ONE_OF(call, file_modes));
}

static int call_read_forbidden(const struct call *call)
{
	struct stat st;

	/* A directory's mode could not be given back through a symlink that lies in it. */
	if (stat(call->path, &st) < 0 || (!S_ISDIR(st.st_mode) && chmod(call->path, 0) < 0))
		return -1;
	g_string_append(call->seen, call_read(call) < 0 ? strerrorname_np(errno) : "");
	return chmod(call->path, st.st_mode & ALLPERMS);
}

static int call_utimens(const struct call *call)
{
	struct timespec time = { call->dice % LONG_AGO, call->dice % 1000000000 };

	return utimensat(AT_FDCWD, call->path, (struct timespec[]){ time, time },
			 AT_SYMLINK_NOFOLLOW);
}

static int call_setxattr(const struct call *call)
{
	static const int flags[] = { 0, 0, XATTR_CREATE, XATTR_REPLACE };
	g_autofree char *data = data_for(call);

	return lsetxattr(call->path, ONE_OF(call, xattr_names), data, call->size % 200,
			 ONE_OF(call, flags));
}

static int call_removexattr(const struct call *call)
{
	return lremovexattr(call->path, ONE_OF(call, xattr_names));
}

const struct call_kind call_kinds[] = {
	{ "create", 16, TARGET_FRESH, TARGET_NONE, 0, call_create },
	{ "overwrite", 4, TARGET_FILE, TARGET_NONE, 0, call_overwrite },
	{ "append", 4, TARGET_FILE, TARGET_NONE, 0, call_append },
	{ "pwrite", 6, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_pwrite },
	{ "read", 6, TARGET_FILE, TARGET_NONE, 0, call_read },
	{ "reread", 3, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_reread },
	{ "truncate", 3, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_truncate },
	{ "fallocate", 2, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_fallocate },
	{ "mmap", 3, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE | ESCAPES_INOTIFY, call_mmap },
	{ "copy-range", 2, TARGET_FILE, TARGET_FILE, TAKES_OPEN_FILE, call_copy_range },
	{ "fsync", 1, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_fsync },
	{ "hold", 3, TARGET_FILE, TARGET_NONE, 0, call_hold },
	{ "mkdir", 9, TARGET_FRESH, TARGET_NONE, 0, call_mkdir },
	{ "mknod", 1, TARGET_FRESH, TARGET_NONE, MAKES_SPECIAL, call_mknod },
	{ "symlink", 2, TARGET_FRESH, TARGET_NONE, 0, call_symlink },
	{ "link", 3, TARGET_FILE, TARGET_FRESH, ESCAPES_INOTIFY, call_link },
	{ "unlink", 5, TARGET_ANY, TARGET_NONE, SHRINKS, call_unlink },
	{ "rmdir", 4, TARGET_DIRECTORY, TARGET_NONE, SHRINKS, call_rmdir },
	{ "remove-tree", 1, TARGET_DIRECTORY, TARGET_NONE, SHRINKS, call_remove_tree },
	{ "rename", 7, TARGET_ANY, TARGET_FRESH, 0, call_rename },
	{ "rename", 2, TARGET_FILE, TARGET_FILE, 0, call_rename },
	{ "rename", 2, TARGET_DIRECTORY, TARGET_DIRECTORY, 0, call_rename },
	{ "rename-noreplace", 2, TARGET_ANY, TARGET_FRESH, 0, call_rename_noreplace },
	{ "exchange", 2, TARGET_ANY, TARGET_ANY, 0, call_exchange },
	{ "list", 4, TARGET_DIRECTORY, TARGET_NONE, 0, call_list },
	{ "lstat", 5, TARGET_ANY, TARGET_NONE, 0, call_lstat },
	{ "fstat", 3, TARGET_FILE, TARGET_NONE, TAKES_OPEN_FILE, call_fstat },
	{ "chmod", 4, TARGET_ANY, TARGET_NONE, 0, call_chmod },
	{ "read-forbidden", 1, TARGET_FILE, TARGET_NONE, 0, call_read_forbidden },
	{ "utimens", 4, TARGET_ANY, TARGET_NONE, 0, call_utimens },
	{ "setxattr", 4, TARGET_ANY, TARGET_NONE, NEEDS_XATTRS, call_setxattr },
	{ "removexattr", 2, TARGET_ANY, TARGET_NONE, NEEDS_XATTRS, call_removexattr },
	{ 0 },
};

static int make_on_file(const struct operation *operation, struct call *call)
{
	bool held = operation->slot != NO_SLOT;
	scoped_fd opened = held ? -1 : open_path(call->path, O_RDWR, 0);

	call->fd = held ? *call->slot : opened;
	return held || opened >= 0 ? operation->kind->make(call) : -1;
}

char *operation_make(const struct operation *operation, struct side *side)
{
	g_autofree char *path = path_join(side->root, operation->path);
	g_autofree char *other = path_join(side->root, operation->other);
	struct call call = {
		.path = path,
		.other = other,
		.slot = &side->slots[MAX(operation->slot, 0)],
		.offset = operation->offset,
		.size = operation->size,
		.dice = operation->dice,
		.seen = g_string_new(NULL),
	};
	int rc = operation->kind->traits & TAKES_OPEN_FILE ? make_on_file(operation, &call)
							   : operation->kind->make(&call);

	g_string_prepend(call.seen, rc < 0 ? strerrorname_np(errno) : "ok");
	return g_string_free(call.seen, false);
}

void side_init(struct side *side, char *root)
{
	side->root = root;
	for (int i = 0; i < SLOTS; i++)
		side->slots[i] = -1;
}

void side_close_slots(struct side *side)
{
	for (int i = 0; i < SLOTS; i++)
		close_fd(&side->slots[i]);
}

void side_clear(struct side *side)
{
	side_close_slots(side);
	g_free(side->root);
}
