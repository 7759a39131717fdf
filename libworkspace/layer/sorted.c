#include "sorted.h"

#include "base/path.h"

#include <stdlib.h>

guint sorted_position(const GPtrArray *elements, size_t offset, const char *path)
{
	guint low = 0, high = elements->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;
		const char *found = G_STRUCT_MEMBER(const char *, elements->pdata[middle], offset);

		if (path_compare(found, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool sorted_last_holds(const GPtrArray *paths, const char *path)
{
	return paths->len && path_within(path, paths->pdata[paths->len - 1]);
}

static int compare_to_holder(const void *path, const void *element)
{
	const char *holder = *(char *const *)element;

	return path_within(path, holder) ? 0 : path_compare(path, holder);
}

const char *sorted_holder(const GPtrArray *paths, const char *path)
{
	char *const *found = paths->len ? bsearch(path, paths->pdata, paths->len, sizeof(void *),
						  compare_to_holder)
					: NULL;

	return found ? *found : NULL;
}
