#include "keep/keep.h"

#include "apply/replace.h"
#include "base/io.h"

#include <sys/stat.h>

/* More than this goes by a whole copy, which keeps holes. */
#define APPEND_SIZE_MAX ((int64_t)16 * 1024 * 1024)

struct sides {
	struct store *store;
	struct version base, view, real;
};

static bool start_alike(struct store *store, const struct version *a, const struct version *b,
			int64_t size)
{
	if (a->size < size || b->size < size)
		return false;

	scoped_fd first = version_open(store, a);
	scoped_fd second = version_open(store, b);
	return first >= 0 && second >= 0 && same_start(first, second, size) > 0;
}

/* Where the bytes start that the view has appended and the real file lacks; -1 if it is no log. */
static int64_t start_of_news(const struct sides *sides)
{
	const struct version *base = &sides->base, *view = &sides->view, *real = &sides->real;

	if (!S_ISREG(base->mode) || base->size == 0 || view->size <= base->size ||
	    view->size - base->size > APPEND_SIZE_MAX ||
	    !start_alike(sides->store, view, real, base->size))
		return -1;

	/* A large base has no copy. That both still start alike for so long is proof enough. */
	if (base->size <= MERGE_SIZE_MAX && !start_alike(sides->store, view, base, base->size))
		return -1;

	/* After a kill or a rollback, the real file may have some or all of them already. */
	int64_t shorter = MIN(view->size, real->size);
	return shorter > base->size && start_alike(sides->store, view, real, shorter) ? shorter
										      : base->size;
}

/* In place and in one write, as a program outside that appends to the same file expects. */
static int append(const struct sides *sides, const char *path, int64_t from)
{
	scoped_fd source = version_open(sides->store, &sides->view);
	scoped_fd target = source < 0 ? source : real_open(path, O_WRONLY | O_APPEND | O_NONBLOCK);

	if (target < 0)
		return target;

	g_autofree char *news = g_malloc(sides->view.size - from);
	ssize_t size = read_all_at(source, news, sides->view.size - from, from);
	int rc = size < 0 ? (int)size : write_all(target, news, size);

	return rc == 0 && fdatasync(target) < 0 ? -errno : rc;
}

/* A newer real file wins only if its bytes have changed: an undo puts the old ones back. */
static bool real_stands(const struct sides *sides)
{
	return S_ISREG(sides->real.mode) &&
	       (version_same_data(sides->store, &sides->real, &sides->view) > 0 ||
		(!version_identical(&sides->real, &sides->base) &&
		 version_same_data(sides->store, &sides->real, &sides->base) <= 0 &&
		 sides->real.mtime >= sides->view.mtime));
}

/* Returns 1 if it replaced the real file. */
static int update_real(struct ws_workspace *ws, const struct sides *sides, const char *path,
		       struct ws_error *err)
{
	int64_t news = S_ISREG(sides->real.mode) ? start_of_news(sides) : -1;
	int rc = news < 0 ? 0 : append(sides, path, news);

	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", path);
	if (news >= 0)
		return 0;
	if (real_stands(sides))
		return sides->view.size < sides->base.size
			       ? cut_log_saved(ws, path, &sides->view, err)
			       : 0;

	if (version_is_lost(sides->store, &sides->view))
		return ws_refuse(err, EIO,
				 "'%s' stays as it is: the sandbox's version is missing or damaged",
				 path);

	scoped_fd source = version_open(sides->store, &sides->view);
	if (source < 0)
		return ws_fail(err, source,
			       "'%s' stays as it is: cannot read the sandbox's version", path);
	rc = cut_save(ws, path, &sides->real, &sides->view, err);
	if (rc == 0)
		rc = replace_real_file(path, source, sides->view.mode, &sides->real.fingerprint,
				       NULL, err);
	return rc ?: 1;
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

int keep_copy(struct ws_workspace *ws, const char *path, const struct version *view,
	      struct ws_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	struct sides sides = { .store = ws->store, .view = *view };
	int rc = load_sides(&sides, path, strings);

	rc = rc < 0 ? ws_fail(err, rc, "cannot read '%s'", path)
		    : update_real(ws, &sides, path, err);
	if (rc < 0)
		return rc;

	scoped_fd file = real_open(path, O_RDONLY | O_NONBLOCK);
	if (file >= 0 && rc > 0)
		set_mtime(file, MAX(view->mtime, sides.real.mtime));
	if (file >= 0)
		narrow_mode(file, &sides);
	return 0;
}
