#include "apply/replace.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/xattrs.h"

#include <stdio.h>
#include <sys/xattr.h>

/* Files up to this size, such as logins, are written even into the disk's reserve. */
#define ALWAYS_WRITTEN_BYTES ((int64_t)1024 * 1024)

void inherit_attributes(int fd, const char *path)
{
	scoped_fd model = real_open(path, O_PATH);
	g_autoptr(GBytes) set = NULL;
	struct file_info info;
	struct xattr xattr;

	if (model < 0 || real_stat_at(model, "", &info) < 0 || !S_ISREG(info.mode))
		return;
	/* A user who may not change the owner may still be able to set the group. */
	if (fchown(fd, info.uid, info.gid) < 0 && fchown(fd, -1, info.gid) < 0)
		errno = 0;
	xattrs_read(model, &set);
	for (size_t cursor = 0; xattrs_next(set, &cursor, &xattr);)
		if (strcmp(xattr.name, "security.capability") != 0)
			fsetxattr(fd, xattr.name, xattr.value, xattr.size, 0);
}

int rename_to_free_name(int from_dir, const char *from, int to_dir, const char *to)
{
	struct file_info info;

	if (renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno != EINVAL)
		return -errno;
	/* Network file systems lack the flag. */
	if (real_stat_at(to_dir, to, &info) == 0)
		return -EEXIST;
	return renameat(from_dir, from, to_dir, to) < 0 ? -errno : 0;
}

static int open_or_make_dir(const char *path)
{
	int found = real_open(path, O_RDONLY | O_DIRECTORY);

	if (found != -ENOENT)
		return found;

	g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
	scoped_fd dir = real_open("/", O_PATH | O_DIRECTORY);

	for (char **name = names; *name; name++) {
		if (mkdirat(dir, *name, 0700) < 0 && errno != EEXIST)
			return -errno;
		int next = openat(dir, *name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (next < 0)
			return -errno;
		close_fd(&dir);
		dir = next;
	}
	return real_open(path, O_RDONLY | O_DIRECTORY);
}

/* Checks that name is the expected regular file, or missing. now gets its state: mode 0 if none. */
static int check_real(int dir, const char *name, const struct fingerprint *expected,
		      struct file_info *now)
{
	*now = (struct file_info){ 0 };
	int rc = real_stat_at(dir, name, now);

	if (rc == -ENOENT)
		return expected && expected->ctime ? -ESTALE : 0;
	if (rc < 0)
		return rc;
	if (!S_ISREG(now->mode))
		return S_ISDIR(now->mode) ? -EISDIR : -EEXIST;
	return expected && !fingerprint_matches(expected, now) ? -ESTALE : 0;
}

static int check_room(int fd, const struct file_info *source)
{
	int64_t bytes = MIN(source->size, source->blocks * 512);
	struct statvfs fs;

	if (bytes <= ALWAYS_WRITTEN_BYTES || fstatvfs(fd, &fs) < 0)
		return 0;
	return bytes > dirs_room(&fs) ? -ENOSPC : 0;
}

static int fill(int fd, int source, const char *path, uint32_t mode)
{
	struct file_info info;
	int rc = real_stat_at(source, "", &info);

	if (rc == 0)
		rc = check_room(fd, &info) ?: copy_data(fd, source, info.size);
	if (rc < 0)
		return rc;
	inherit_attributes(fd, path);
	return fchmod(fd, mode & ACCESSPERMS) < 0 || fsync(fd) < 0 ? -errno : 0;
}

/* Writes a temporary file in dir, checks the real file again, and renames over it. */
static int replace_in(int dir, const char *path, int source, uint32_t mode,
		      const struct fingerprint *expected, struct fingerprint *written)
{
	g_autofree char *temporary = g_strdup_printf(".cowfs-%08x", g_random_int());
	const char *name = path_name(path);
	struct file_info info;
	int rc = check_real(dir, name, expected, &info);

	if (rc < 0)
		return rc;
	scoped_fd fd = openat(dir, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	rc = fill(fd, source, path, info.mode ?: mode);
	if (rc == 0)
		rc = check_real(dir, name, expected, &info);
	if (rc == 0 && renameat(dir, temporary, dir, name) < 0)
		rc = -errno;
	if (rc < 0) {
		unlinkat(dir, temporary, 0);
		return rc;
	}
	if (written && real_stat_at(fd, "", &info) == 0)
		*written = fingerprint_of(&info);
	return fsync(dir) < 0 ? -errno : 0;
}

int replace_real_file(const char *path, int source, uint32_t mode,
		      const struct fingerprint *expected, struct fingerprint *written,
		      struct ws_error *err)
{
	g_autofree char *parent = path_parent(path);
	scoped_fd dir = open_or_make_dir(parent);
	int rc = dir < 0 ? dir : replace_in(dir, path, source, mode, expected, written);

	if (rc == -ESTALE)
		return ws_refuse(err, rc, "cannot write '%s': it was changed outside", path);
	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", path) : 0;
}
