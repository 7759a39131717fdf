#include "base/real.h"
#include "base/io.h"
#include "base/path.h"
#include "base/remote.h"
#include "base/scoped.h"
#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>

static int open_at(int dir, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC | O_NOFOLLOW,
		.mode = flags & O_CREAT ? 0600 : 0,
		.resolve = RESOLVE_NO_SYMLINKS,
	};
	int fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static int open_path(const char *path, int flags)
{
	scoped_fd dir = AT_FDCWD;

	while (strnlen(path, PATH_MAX) == PATH_MAX) {
		const char *cut = memrchr(path, '/', PATH_MAX);

		if (!cut || cut == path)
			return -ENAMETOOLONG;
		g_autofree char *part = g_strndup(path, cut - path);
		int next = open_at(dir, part, O_PATH | O_DIRECTORY);

		if (next < 0)
			return next;
		close_fd(&dir);
		dir = next;
		path = cut + 1;
	}
	return open_at(dir, path, flags);
}

/* O_PATH may succeed without the server. The calls that follow will need it, so ask it now. */
static int open_work(struct remote_call *call)
{
	int fd = open_path(call->path, call->flags);

	if (fd >= 0 && (call->flags & O_PATH))
		fstatfs(fd, &(struct statfs){ 0 });
	return fd;
}

int real_open(const char *path, int flags)
{
	struct remote_mount *mount = remote_mount_of(path);

	if (!mount)
		return open_path(path, flags);
	return remote_run(
		mount, open_work,
		&(struct remote_call){ .path = path, .flags = flags, .returns_fd = true });
}

int real_open_parent(const char *path, const char **name)
{
	g_autofree char *parent = path_parent(path);

	*name = path_name(path);
	return real_open(parent, O_PATH | O_DIRECTORY);
}

int real_stat_at(int dir, const char *name, struct file_info *info)
{
	struct statx st;

	if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT,
		  STATX_BASIC_STATS | STATX_BTIME, &st) < 0)
		return -errno;
	*info = (struct file_info){
		.mode = st.stx_mode,
		.uid = st.stx_uid,
		.gid = st.stx_gid,
		.nlink = st.stx_nlink,
		.dev = makedev(st.stx_dev_major, st.stx_dev_minor),
		.ino = st.stx_ino,
		.rdev = makedev(st.stx_rdev_major, st.stx_rdev_minor),
		.size = (int64_t)st.stx_size,
		.blocks = (int64_t)st.stx_blocks,
		.atime = time_from_parts(st.stx_atime.tv_sec, st.stx_atime.tv_nsec),
		.mtime = time_from_parts(st.stx_mtime.tv_sec, st.stx_mtime.tv_nsec),
		.ctime = time_from_parts(st.stx_ctime.tv_sec, st.stx_ctime.tv_nsec),
	};
	if (st.stx_mask & STATX_BTIME)
		info->btime = time_from_parts(st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
	return 0;
}

static int run_on_mount(int (*work)(struct remote_call *call), struct remote_call *call)
{
	struct remote_mount *mount = remote_mount_of(call->path);

	return mount ? remote_run(mount, work, call) : work(call);
}

static int stat_work(struct remote_call *call)
{
	scoped_fd fd = open_path(call->path, O_PATH);

	return fd < 0 ? fd : real_stat_at(fd, "", &call->info);
}

int real_stat(const char *path, struct file_info *info)
{
	struct remote_call call = { .path = path };
	int rc = run_on_mount(stat_work, &call);

	if (rc == 0)
		*info = call.info;
	return rc;
}

int real_readlink(const char *path, char **target)
{
	char buffer[PATH_MAX];
	scoped_fd fd = real_open(path, O_PATH);

	if (fd < 0)
		return fd;
	ssize_t length = readlinkat(fd, "", buffer, sizeof(buffer));
	if (length < 0)
		return -errno;
	*target = g_strndup(buffer, length);
	return 0;
}

static bool is_dir_entry(int dir, const struct dirent64 *entry)
{
	struct file_info info = { 0 };

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return real_stat_at(dir, entry->d_name, &info) == 0 && S_ISDIR(info.mode);
}

static int read_names(int fd, bool only_dirs, GPtrArray **out)
{
	_Alignas(struct dirent64) char buffer[32768];
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	ssize_t size;

	while ((size = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(buffer + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
			    (!only_dirs || is_dir_entry(fd, entry)))
				g_ptr_array_add(names, g_strdup(entry->d_name));
			at += entry->d_reclen;
		}
	}
	if (size < 0)
		return -errno;
	*out = g_steal_pointer(&names);
	return 0;
}

int real_list_at(int dir, const char *name, GPtrArray **names)
{
	scoped_fd fd = open_at(dir, name, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? fd : read_names(fd, false, names);
}

static int list_work(struct remote_call *call)
{
	scoped_fd fd = open_path(call->path, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? fd : read_names(fd, call->only_dirs, &call->names);
}

static int list_path(const char *path, bool only_dirs, GPtrArray **names)
{
	struct remote_call call = { .path = path, .is_listing = true, .only_dirs = only_dirs };
	int rc = run_on_mount(list_work, &call);

	if (rc == 0)
		*names = call.names;
	return rc;
}

int real_list(const char *path, GPtrArray **names)
{
	return list_path(path, false, names);
}

int real_list_dirs(const char *path, GPtrArray **names)
{
	return list_path(path, true, names);
}

bool real_is_missing(int rc)
{
	return rc == -ENOENT || rc == -ENOTDIR || rc == -ELOOP;
}

bool real_is_remote(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) < 0 || remote_is_magic((uint32_t)fs.f_type);
}

struct fingerprint fingerprint_of(const struct file_info *info)
{
	return (struct fingerprint){ info->ino, info->size, info->mtime, info->ctime, info->nlink };
}

bool fingerprint_matches(const struct fingerprint *fingerprint, const struct file_info *info)
{
	/* Adding, moving or removing another name of the file moves its ctime too. */
	return fingerprint->ctime && fingerprint->ino == info->ino &&
	       fingerprint->size == info->size && fingerprint->mtime == info->mtime &&
	       (fingerprint->ctime == info->ctime || fingerprint->nlink > 1 || info->nlink > 1);
}

int64_t time_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return time_from_parts(now.tv_sec, now.tv_nsec);
}

int64_t time_from_parts(int64_t seconds, int64_t nanoseconds)
{
	const int64_t limit = INT64_MAX / NS_PER_SECOND - 1;

	return CLAMP(seconds, -limit, limit) * NS_PER_SECOND + nanoseconds;
}

struct timespec time_to_timespec(int64_t time)
{
	int64_t rest = time % NS_PER_SECOND;

	if (rest < 0)
		return (struct timespec){ time / NS_PER_SECOND - 1, rest + NS_PER_SECOND };
	return (struct timespec){ time / NS_PER_SECOND, rest };
}

bool file_is_database(int fd)
{
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)];

	return read_all_at(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, magic, sizeof(magic)) == 0;
}

/*
 * The kernel refuses a read lease while there is a writer, even one in another container, and a
 * write lease while there is a reader too.
 */
static bool refuses_lease(int fd, int type)
{
	/* A program that comes while we hold the lease raises a signal. This one is ignored. */
	if (fcntl(fd, F_SETSIG, SIGURG) < 0)
		return false;
	/* NFS and SMB also refuse for reasons of their own. */
	if (fcntl(fd, F_SETLEASE, type) < 0)
		return errno == EAGAIN && !real_is_remote(fd);
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

static bool is_held_by_cowfs(const char *link)
{
	g_autofree char *fds = g_path_get_dirname(link);
	g_autofree char *comm = g_strconcat(fds, "/../comm", NULL);
	g_autofree char *name = NULL;

	return !g_file_get_contents(comm, &name, NULL, NULL) || strcmp(name, "cowfs\n") == 0 ||
	       strcmp(name, "cowfsd\n") == 0;
}

/* cowfsd keeps open what it has read, so /proc must show a reader that is another program. */
static bool has_reader(int fd)
{
	g_autofree char *path = g_file_read_link(fd_path(fd).text, NULL);
	bool found = false;
	glob_t links;

	if (!path || !refuses_lease(fd, F_WRLCK) ||
	    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links) != 0)
		return false;
	for (size_t i = 0; !found && i < links.gl_pathc; i++) {
		g_autofree char *target = g_file_read_link(links.gl_pathv[i], NULL);

		found = g_strcmp0(target, path) == 0 && !is_held_by_cowfs(links.gl_pathv[i]);
	}
	globfree(&links);
	return found;
}

static bool has_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool real_is_busy_at(int dir, const char *name)
{
	scoped_fd fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && (has_lock(fd) || refuses_lease(fd, F_RDLCK) ||
			   (file_is_database(fd) && has_reader(fd)));
}

bool real_is_busy(const char *path)
{
	const char *name;
	scoped_fd dir = real_open_parent(path, &name);

	return dir >= 0 && real_is_busy_at(dir, name);
}
