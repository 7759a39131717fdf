#include "version.h"

#include "base/io.h"
#include "base/xattrs.h"
#include "store/content.h"

const struct version no_version;

/* The holes of smaller files are not counted. */
#define SPARSE_SIZE_MIN ((int64_t)1024 * 1024)

static int open_origin(const struct version *version)
{
	struct file_info info;
	/* Whatever has taken the file's place must not block the open. */
	scoped_fd fd = real_open(version->origin, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	int rc = fd < 0 ? fd : real_stat_at(fd, "", &info);

	if (rc < 0)
		return real_is_missing(rc) ? -ESTALE : rc;
	if (!S_ISREG(info.mode) ||
	    (version->fingerprint.ctime && !fingerprint_matches(&version->fingerprint, &info)))
		return -ESTALE;
	return take_fd(&fd);
}

bool version_has_content(const struct version *version)
{
	return S_ISREG(version->mode) || S_ISLNK(version->mode);
}

int version_open(struct store *store, const struct version *version)
{
	if (!S_ISREG(version->mode))
		return -EINVAL;
	if (!version->content && version->origin)
		return open_origin(version);
	if (!version->content && version->size)
		return -ESTALE;
	return content_open(store, version->content, O_RDONLY);
}

bool version_is_lost(const struct store *store, const struct version *version)
{
	scoped_fd fd = version->content ? content_open(store, version->content, O_PATH) : -1;

	return fd == -ENOENT;
}

/* Seeks, since the block count misleads: file systems compress, and allocate without writing. */
int64_t version_holes(struct store *store, const struct version *version)
{
	scoped_fd fd = version->size >= SPARSE_SIZE_MIN ? version_open(store, version) : -1;
	int64_t holes = 0;

	for (off_t at = 0, hole; fd >= 0 && (hole = lseek(fd, at, SEEK_HOLE)) >= 0;) {
		at = lseek(fd, hole, SEEK_DATA);
		if (at < 0)
			return holes + MAX(lseek(fd, 0, SEEK_END) - hole, 0);
		holes += at - hole;
	}
	return holes;
}

int version_read(struct store *store, const struct version *version, GBytes **out)
{
	if (!S_ISREG(version->mode)) {
		const char *text = version->target ?: "";

		*out = g_bytes_new_take(g_strdup(text), strlen(text));
		return 0;
	}
	if (version->size > MERGE_SIZE_MAX)
		return -EFBIG;
	scoped_fd fd = version_open(store, version);
	return fd < 0 ? fd : read_to_end(fd, MERGE_SIZE_MAX, out);
}

static bool same_fingerprint(const struct fingerprint *a, const struct fingerprint *b)
{
	return a->ino == b->ino && a->size == b->size && a->mtime == b->mtime &&
	       a->ctime == b->ctime;
}

/* Whether both refer to the same content, or to the same unchanged real file. Reads no data. */
static bool same_stored_data(const struct version *a, const struct version *b)
{
	if (!S_ISREG(a->mode))
		return g_strcmp0(a->target, b->target) == 0;
	if (a->fingerprint.ctime && same_fingerprint(&a->fingerprint, &b->fingerprint))
		return true;
	if (a->content || b->content)
		return a->content == b->content;
	return a->size == b->size && g_strcmp0(a->origin, b->origin) == 0 &&
	       (a->origin ? same_fingerprint(&a->fingerprint, &b->fingerprint) : a->size == 0);
}

bool version_identical(const struct version *a, const struct version *b)
{
	return a->mode == b->mode && same_stored_data(a, b);
}

int version_same_data(struct store *store, const struct version *a, const struct version *b)
{
	if ((a->mode & S_IFMT) != (b->mode & S_IFMT))
		return 0;
	if (same_stored_data(a, b))
		return 1;
	if (!S_ISREG(a->mode) || a->size != b->size)
		return 0;
	if (a->size == 0)
		return 1;

	scoped_fd first = version_open(store, a);
	scoped_fd second = version_open(store, b);
	return first < 0 || second < 0 ? MIN(first, second) : same_data(first, second);
}

bool versions_agree(struct store *store, const struct version *a, const struct version *b)
{
	return a->mode == b->mode && version_same_data(store, a, b) == 1;
}

struct version version_of_base(const struct base_row *row, GStringChunk *strings)
{
	bool only_real = S_ISREG(row->mode) && !row->content && row->fingerprint.size &&
			 row->fingerprint.ctime;

	return (struct version){
		.mode = row->mode,
		.size = row->fingerprint.size,
		.mtime = row->fingerprint.mtime,
		.content = row->content,
		.origin = only_real ? g_string_chunk_insert(strings, row->path) : NULL,
		.fingerprint =
			row->fingerprint.ctime ? row->fingerprint : (struct fingerprint){ 0 },
		.target = row->target ? g_string_chunk_insert(strings, row->target) : NULL,
	};
}

int version_of_real(struct version *out, const char *path, GStringChunk *strings)
{
	g_autofree char *target = NULL;
	struct file_info info;
	int rc = real_stat(path, &info);

	*out = (struct version){ 0 };
	if (rc == 0 && S_ISLNK(info.mode))
		rc = real_readlink(path, &target);
	if (rc < 0)
		return real_is_missing(rc) ? 0 : rc;
	*out = (struct version){
		.mode = info.mode,
		.size = info.size,
		.mtime = info.mtime,
		.origin = g_string_chunk_insert(strings, path),
		.fingerprint = fingerprint_of(&info),
		.target = target ? g_string_chunk_insert(strings, target) : NULL,
	};
	return 0;
}

int version_xattrs(struct store *store, int64_t generation, const struct version *version,
		   GBytes **set)
{
	scoped_node_row row = { 0 };
	int rc = version->node ? node_get(store, generation, version->node, &row) : 0;

	*set = NULL;
	if (rc < 0)
		return rc;
	if (row.flags & NODE_UPPER_ATTRS) {
		*set = g_steal_pointer(&row.xattrs);
		return 0;
	}

	const char *origin = row.origin ?: version->origin;
	scoped_fd fd = origin ? real_open(origin, O_PATH) : -ENOENT;
	if (fd < 0)
		return real_is_missing(fd) ? 0 : fd;
	return xattrs_read(fd, set);
}
