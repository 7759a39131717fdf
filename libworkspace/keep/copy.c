/* Updates one real file from the view's version of it. Start reading at keep_copy(). */

#include "keep/keep.h"

#include "apply/replace.h"
#include "base/io.h"
#include "policy/masks.h"

#include <assert.h>
#include <sys/stat.h>

/* A file that grew by more than this is copied whole, which preserves holes. */
#define APPEND_SIZE_MAX ((int64_t)16 * 1024 * 1024)

struct kept_file {
	struct store *store;
	const struct policy *policy;
	struct version base, view, real;
};

static bool same_prefix(struct store *store, const struct version *a, const struct version *b,
			int64_t size)
{
	if (a->size < size || b->size < size)
		return false;

	scoped_fd first = version_open(store, a);
	scoped_fd second = version_open(store, b);
	return first >= 0 && second >= 0 && same_start(first, second, size) > 0;
}

/* If both sides only appended to the base: where the view's new bytes start. Otherwise -1. */
static int64_t append_offset(const struct kept_file *file)
{
	const struct version *base = &file->base, *view = &file->view, *real = &file->real;

	if (!S_ISREG(base->mode) || base->size == 0 || view->size <= base->size ||
	    view->size - base->size > APPEND_SIZE_MAX ||
	    !same_prefix(file->store, view, real, base->size))
		return -1;

	/* The store has no copy of a large base. So long a common prefix is proof enough. */
	if (base->size <= MERGE_SIZE_MAX && !same_prefix(file->store, view, base, base->size))
		return -1;

	/* After a kill or a rollback, the real file may have some of the new bytes already. */
	int64_t shorter = MIN(view->size, real->size);
	return shorter > base->size && same_prefix(file->store, view, real, shorter) ? shorter
										     : base->size;
}

/* Appends the view's bytes from offset from, in one write, since other programs may append too. */
static int append(const struct kept_file *file, const char *path, int64_t from)
{
	scoped_fd source = version_open(file->store, &file->view);
	scoped_fd target = source < 0 ? source : real_open(path, O_WRONLY | O_APPEND | O_NONBLOCK);

	if (target < 0)
		return target;

	g_autofree char *tail = g_malloc(file->view.size - from);
	ssize_t size = read_all_at(source, tail, file->view.size - from, from);
	int rc = size < 0 ? (int)size : write_all(target, tail, size);

	return rc == 0 && fdatasync(target) < 0 ? -errno : rc;
}

/*
 * Whether the real file stays: it equals the view's, or is newer and differs from the base. The
 * time alone proves nothing, since an undo rewrites the base's bytes.
 */
static bool real_wins(const struct kept_file *file)
{
	return S_ISREG(file->real.mode) &&
	       (version_same_data(file->store, &file->real, &file->view) > 0 ||
		(!version_identical(&file->real, &file->base) &&
		 version_same_data(file->store, &file->real, &file->base) <= 0 &&
		 file->real.mtime >= file->view.mtime));
}

/* Appends to the real file, replaces it or leaves it. Returns 1 if it replaced it. */
static int update_real(struct ws_workspace *ws, const struct kept_file *file, const char *path,
		       struct ws_error *err)
{
	int64_t offset = S_ISREG(file->real.mode) ? append_offset(file) : -1;
	int rc = offset < 0 ? 0 : append(file, path, offset);

	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", path);
	if (offset >= 0)
		return 0;
	if (real_wins(file))
		return file->view.size < file->base.size
			       ? backup_log_recent(ws, path, &file->view, err)
			       : 0;

	if (version_is_lost(file->store, &file->view))
		return ws_refuse(err, EIO,
				 "'%s' stays as it is: the sandbox's version is missing or damaged",
				 path);

	g_autoptr(GBytes) data = NULL;
	if (file->real.mode && version_read(file->store, &file->view, &data) == 0 &&
	    placeholder_would_replace(file->policy, path, data))
		return ws_refuse(err, EPERM, "'%s' is not copied out: " PLACEHOLDER_REFUSAL, path);

	scoped_fd source = version_open(file->store, &file->view);
	if (source < 0)
		return ws_fail(err, source,
			       "'%s' stays as it is: cannot read the sandbox's version", path);
	rc = backup_save(ws, path, &file->real, &file->view, err);
	if (rc == 0)
		rc = replace_real_file(path, source, file->view.mode, &file->real.fingerprint, NULL,
				       err);
	return rc ?: 1;
}

int keep_copy(struct ws_workspace *ws, const struct policy *policy, const char *path,
	      const struct version *view, struct ws_error *err)
{
	assert(ws_is_editing(ws));

	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	scoped_base_row row = { 0 };
	int rc = base_get(ws->store, GENERATION_NOW, path, &row);
	struct kept_file file = { ws->store, policy, version_of_base(&row, strings), *view, { 0 } };

	if (rc < 0 || (rc = version_of_real(&file.real, path, strings)) < 0)
		return ws_fail(err, rc, "cannot read '%s'", path);
	rc = update_real(ws, &file, path, err);
	if (rc < 0)
		return rc;

	/* Set the time of the write, not of this copy, for real_wins() in other workspaces. */
	int64_t mtime = MIN(MAX(view->mtime, file.real.mtime), time_now());
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_to_timespec(mtime) };
	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK);
	if (fd >= 0 && rc > 0)
		futimens(fd, times);

	/* The sandbox may take permissions from group and others, but may add none. */
	mode_t mode = file.real.mode & (view->mode | S_IRWXU) & ACCESSPERMS;
	if (fd >= 0 && file.real.mode && mode != (file.real.mode & ACCESSPERMS))
		fchmod(fd, mode);
	return 0;
}
