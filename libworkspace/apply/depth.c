#include "apply/depth.h"

bool path_is_too_deep(const char *path)
{
	int depth = 0;

	for (int i = 0; path[i]; i++)
		if (i >= APPLY_PATH_KIB * 1024 || (path[i] == '/' && ++depth > APPLY_DEPTH_MAX))
			return true;
	return false;
}
