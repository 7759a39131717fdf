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

/* After DEFINE_SCOPED(store, store_close), `scoped(store) s = NULL;` frees itself. */
#define DEFINE_SCOPED(type, release)                                                               \
	static inline void scoped_release_##type(struct type **pointer)                            \
	{                                                                                          \
		if (*pointer)                                                                      \
			release(*pointer);                                                         \
	}

#define scoped(type) __attribute__((cleanup(scoped_release_##type))) struct type *

/* An empty array that calls clear on each element that leaves it. */
static inline GArray *owning_array(guint element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, FALSE, element_size);

	g_array_set_clear_func(array, clear);
	return array;
}

/* An empty table that owns its keys, which are strings. free_value is NULL for a set. */
static inline GHashTable *owning_table(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}
