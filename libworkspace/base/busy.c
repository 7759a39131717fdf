#include "base/busy.h"

#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"

#include <glob.h>
#include <signal.h>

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

/* Daemons keep open what they have read, so a refused lease is not enough. */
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
