#include "keep/copy.h"

#include "apply/replace.h"
#include "base/io.h"

#include <sys/mman.h>

struct sides {
	struct store *store;
	struct version base, view, real;
};

static bool starts_with(GBytes *whole, GBytes *start)
{
	size_t size = g_bytes_get_size(start);

	return g_bytes_get_size(whole) >= size &&
	       !memcmp(g_bytes_get_data(whole, NULL), g_bytes_get_data(start, NULL), size);
}

/* A file in memory with the real bytes and then the view's new ones; -ENOMSG if it is no log. */
static int join_appended(const struct sides *sides)
{
	g_autoptr(GBytes) base = NULL, view = NULL, real = NULL;

	if (!S_ISREG(sides->base.mode) || sides->base.size == 0 ||
	    version_read(sides->store, &sides->base, &base) < 0 ||
	    version_read(sides->store, &sides->view, &view) < 0 ||
	    version_read(sides->store, &sides->real, &real) < 0 || !starts_with(view, base) ||
	    !starts_with(real, base))
		return -ENOMSG;

	/* After a kill or a rollback, the real file may have some or all of them already. */
	size_t known = g_bytes_get_size(starts_with(view, real)   ? real
					: starts_with(real, view) ? view
								  : base);
	scoped_fd joined = memfd_create("cowfs", MFD_CLOEXEC);
	if (joined < 0)
		return -errno;

	int rc = write_all(joined, g_bytes_get_data(real, NULL), g_bytes_get_size(real));
	if (rc == 0)
		rc = write_all(joined, (const char *)g_bytes_get_data(view, NULL) + known,
			       g_bytes_get_size(view) - known);
	return rc < 0 ? rc : take_fd(&joined);
}

/* Opens the bytes that the real file should get; -EALREADY if it should stay as it is. */
static int open_result(const struct sides *sides)
{
	if (!S_ISREG(sides->real.mode))
		return version_open(sides->store, &sides->view);
	if (version_same_data(sides->store, &sides->real, &sides->view) > 0)
		return -EALREADY;
	if (version_identical(&sides->real, &sides->base))
		return version_open(sides->store, &sides->view);

	int joined = join_appended(sides);
	if (joined != -ENOMSG)
		return joined;
	return sides->view.mtime > sides->real.mtime ? version_open(sides->store, &sides->view)
						     : -EALREADY;
}

/* The time of the write, not of the copy, is what another workspace's write is compared with. */
static void set_mtime(const char *path, int64_t mtime)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  time_to_timespec(MIN(mtime, time_now())) };
	const char *name;
	scoped_fd dir = real_open_parent(path, &name);

	if (dir >= 0)
		utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW);
}

int keep_copy(struct store *store, struct layer *layer, const char *path,
	      const struct version *view, struct ws_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	struct sides sides = { .store = store, .view = *view };
	int rc = layer_base(layer, path, &sides.base);

	if (rc == 0)
		rc = version_of_real(&sides.real, path, strings);

	scoped_fd result = rc < 0 ? rc : open_result(&sides);
	if (result == -EALREADY)
		return 0;
	if (result < 0)
		return ws_fail(err, result, "cannot read '%s'", path);
	rc = replace_real_file(path, result, view->mode, &sides.real.print, NULL, err);
	if (rc == 0)
		set_mtime(path, MAX(view->mtime, sides.real.mtime));
	return rc;
}
