#include "tree/sorted.h"

#include "base/path.h"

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
