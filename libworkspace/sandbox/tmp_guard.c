#include "sandbox/tmp_guard.h"

#include "base/dirs.h"

#include <glib.h>
#include <sys/statvfs.h>

bool tmp_guard_trips(struct tmp_guard *guard)
{
	struct statvfs fs;

	if (statvfs(guard->dir, &fs) < 0 || !fs.f_blocks)
		return false;

	int64_t reserve = dirs_reserve(&fs);

	if ((int64_t)(fs.f_bavail * fs.f_frsize) >= reserve) {
		guard->size = 0;
		return false;
	}

	/* A command that only cleans up, or writes a little, may go on. */
	int64_t size = MAX(dirs_size(guard->dir), 1);

	guard->size = guard->size ? MIN(guard->size, size) : size;
	return size - guard->size > reserve / 4;
}
