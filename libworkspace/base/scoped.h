#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

/* Clean-up that belongs to the scope. GLib's types have g_autofree and g_autoptr(). */

static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* A descriptor, or a negative errno. */
#define scoped_fd __attribute__((cleanup(close_fd))) int

/* Takes a descriptor out of its scope. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* After DEFINE_SCOPED(scan, layer_diff_free), `scoped(scan) s = NULL;` is a self-freeing pointer.
 */
#define DEFINE_SCOPED(type, release)                                                               \
	static inline void scoped_release_##type(struct type **pointer)                            \
	{                                                                                          \
		if (*pointer)                                                                      \
			release(*pointer);                                                         \
	}

#define scoped(type) __attribute__((cleanup(scoped_release_##type))) struct type *
