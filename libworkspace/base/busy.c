#include "base/busy.h"

#include "base/real.h"
#include "base/scoped.h"

#include <signal.h>

/* The kernel refuses a read lease while there is a writer, even one in another container. */
static bool has_writer(int fd)
{
	/* A writer that comes while we hold the lease raises a signal. This one is ignored. */
	if (fcntl(fd, F_SETSIG, SIGURG) < 0)
		return false;
	/* NFS and SMB also refuse for reasons of their own. */
	return fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN && !real_is_remote(fd);
}

static bool has_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool real_is_busy_at(int dir, const char *name)
{
	scoped_fd fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && (has_lock(fd) || has_writer(fd));
}

bool real_is_busy(const char *path)
{
	const char *name;
	scoped_fd dir = real_open_parent(path, &name);

	return dir >= 0 && real_is_busy_at(dir, name);
}
