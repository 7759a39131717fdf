#pragma once

#include <glib.h>
#include <stdbool.h>

/* Every step looks its path up from the top, so a chain of directories costs its depth squared. */
#define APPLY_DEPTH_MAX 500
#define APPLY_PATH_KIB 16

/* Whether an absolute path is past what apply takes. */
bool path_is_too_deep(const char *path);

#define TOO_DEEP                                                                                   \
	"more than " G_STRINGIFY(APPLY_DEPTH_MAX) " levels deep, or longer than " G_STRINGIFY(     \
		APPLY_PATH_KIB) " KiB"
