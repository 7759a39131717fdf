#include "keep/copy.h"

#include "apply/replace.h"
#include "base/io.h"
#include "tree/trail.h"

#include <sys/mman.h>
#include <sys/stat.h>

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
static void set_mtime(int file, int64_t mtime)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  time_to_timespec(MIN(mtime, time_now())) };

	futimens(file, times);
}

/* The sandbox may close a file to other users, but not open it to them or make it a program. */
static void narrow_mode(int file, const struct sides *sides)
{
	mode_t narrow = sides->real.mode & (sides->view.mode | S_IRWXU) & ACCESSPERMS;

	if (sides->real.mode && narrow != (sides->real.mode & ACCESSPERMS))
		fchmod(file, narrow);
}

static int load_sides(struct sides *sides, const char *path, GStringChunk *strings)
{
	scoped_base_row row = { 0 };
	int rc = base_get(sides->store, GENERATION_NOW, path, &row);

	sides->base = version_of_base(&row, strings);
	return rc < 0 ? rc : version_of_real(&sides->real, path, strings);
}

int keep_copy(struct store *store, const char *path, const struct version *view,
	      struct ws_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	struct sides sides = { .store = store, .view = *view };
	int rc = load_sides(&sides, path, strings);
	scoped_fd result = rc < 0 ? rc : open_result(&sides);

	if (result < 0 && result != -EALREADY)
		return ws_fail(err, result, "cannot read '%s'", path);
	if (result >= 0)
		rc = replace_real_file(path, result, view->mode, &sides.real.print, NULL, err);
	if (rc < 0)
		return rc;

	scoped_fd file = real_open(path, O_RDONLY | O_NONBLOCK);
	if (file >= 0 && result >= 0)
		set_mtime(file, MAX(view->mtime, sides.real.mtime));
	if (file >= 0)
		narrow_mode(file, &sides);
	return 0;
}
