#include "apply/progress.h"

#define MANY_FILES 2000
#define MANY_BYTES ((int64_t)64 * 1024 * 1024)

void progress_tell(const struct progress *progress, const char *activity, size_t done, size_t total)
{
	if (progress && progress->tell)
		progress->tell(activity, done, total, progress->context);
}

void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes)
{
	if (files >= MANY_FILES || bytes >= MANY_BYTES)
		progress_tell(progress, activity, 0, 1);
}

void progress_pause(const struct progress *progress)
{
	progress_tell(progress, "", 1, 1);
}
