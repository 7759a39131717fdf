#include "base/dirs.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/scoped.h"

#include <signal.h>

#define TEMPORARY ".temporary-"

pthread_mutex_t fallocate_lock = PTHREAD_MUTEX_INITIALIZER;

int dirs_make(const char *path, struct ws_error *err)
{
	if (g_mkdir_with_parents(path, 0700) < 0)
		return ws_fail(err, errno, "cannot create '%s'", path);
	return 0;
}

static void remove_leftovers(const char *parent)
{
	g_autoptr(GPtrArray) names = NULL;

	real_list(parent, &names);
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];

		if (!g_str_has_prefix(name, TEMPORARY))
			continue;
		pid_t maker = (pid_t)g_ascii_strtoll(name + strlen(TEMPORARY), NULL, 10);
		g_autofree char *path = path_join(parent, name);

		if (maker > 0 && kill(maker, 0) < 0)
			dirs_remove(path);
	}
}

int dirs_make_temporary(const char *parent, char **path, struct ws_error *err)
{
	g_autofree char *made = g_strdup_printf("%s/" TEMPORARY "%d-XXXXXX", parent, getpid());
	int rc = dirs_make(parent, err);

	if (rc < 0)
		return rc;
	remove_leftovers(parent);
	if (!g_mkdtemp(made))
		return ws_fail(err, errno, "cannot create a directory in '%s'", parent);
	*path = g_steal_pointer(&made);
	return 0;
}

/* A walk holds one descriptor however deep it goes, and climbs back through "..". */
struct dir_walk {
	int dir;
	uint64_t dev;
	bool removing;
	int lingering; /* the first error for which dirs_linger() is true */
	int64_t bytes;
	GArray *levels;
};

struct open_dir {
	GPtrArray *names; /* still to visit; the last one is being visited */
	uint64_t ino;
};

static void level_clear(void *level)
{
	g_ptr_array_unref(((struct open_dir *)level)->names);
}

static struct open_dir *innermost(const struct dir_walk *walk)
{
	return &g_array_index(walk->levels, struct open_dir, walk->levels->len - 1);
}

static int finish_name(struct dir_walk *walk, int unlink_flags)
{
	GPtrArray *names = innermost(walk)->names;
	g_autofree char *name = g_ptr_array_steal_index(names, names->len - 1);

	if (!walk->removing || unlinkat(walk->dir, name, unlink_flags) == 0 || errno == ENOENT)
		return 0;
	if (!dirs_linger(-errno))
		return -errno;
	walk->lingering = walk->lingering ?: -errno;
	return 0;
}

static int descend(struct dir_walk *walk, const char *name, const struct file_info *info)
{
	struct open_dir level = { .ino = info->ino };
	scoped_fd dir = openat(walk->dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (dir >= 0 && walk->removing && (info->mode & S_IRWXU) != S_IRWXU)
		chmod(fd_path(dir).text, S_IRWXU);
	if (dir < 0 || real_list_at(dir, ".", &level.names) < 0)
		return finish_name(walk, AT_REMOVEDIR);
	g_array_append_val(walk->levels, level);
	close_fd(&walk->dir);
	walk->dir = take_fd(&dir);
	return 0;
}

static int ascend(struct dir_walk *walk)
{
	struct file_info info = { 0 };
	int parent = openat(walk->dir, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (parent < 0)
		return -errno;
	close_fd(&walk->dir);
	walk->dir = parent;
	g_array_remove_index(walk->levels, walk->levels->len - 1);
	/* Had the directory been moved meanwhile, ".." would lead somewhere else. */
	if (real_stat_at(parent, "", &info) < 0 || info.ino != innermost(walk)->ino)
		return -ESTALE;
	return finish_name(walk, AT_REMOVEDIR);
}

static int step(struct dir_walk *walk)
{
	GPtrArray *names = innermost(walk)->names;
	struct file_info info = { 0 };

	if (names->len == 0)
		return ascend(walk);
	const char *name = names->pdata[names->len - 1];
	real_stat_at(walk->dir, name, &info);
	walk->bytes += info.blocks * 512;
	if (S_ISDIR(info.mode) && info.dev == walk->dev)
		return descend(walk, name, &info);
	return finish_name(walk, 0);
}

static int walk_tree(const char *path, struct dir_walk *walk)
{
	struct file_info parent = { 0 }, top = { 0 };
	const char *name;

	walk->dir = real_open_parent(path, &name);
	int rc = walk->dir < 0 ? walk->dir : real_stat_at(walk->dir, "", &parent);
	if (rc == 0)
		rc = real_stat_at(walk->dir, name, &top);

	struct open_dir first = { g_ptr_array_new_with_free_func(g_free), parent.ino };
	g_autoptr(GArray) levels = owning_array(sizeof(struct open_dir), level_clear);

	g_ptr_array_add(first.names, g_strdup(name));
	walk->levels = g_array_append_val(levels, first);
	walk->dev = top.dev;
	while (rc == 0 && first.names->len > 0)
		rc = step(walk);
	close_fd(&walk->dir);
	return rc == -ENOENT ? 0 : rc;
}

int dirs_remove(const char *path)
{
	struct dir_walk walk = { .removing = true };

	return walk_tree(path, &walk) ?: walk.lingering;
}

bool dirs_linger(int rc)
{
	return rc == -ENOTEMPTY || rc == -EBUSY;
}

int64_t dirs_size(const char *path)
{
	struct dir_walk walk = { 0 };

	walk_tree(path, &walk);
	return walk.bytes;
}

int64_t dirs_room(const struct statvfs *fs)
{
	const int64_t least = 4 << 20, most = 1 << 30;
	int64_t reserve = CLAMP((int64_t)(fs->f_blocks * fs->f_frsize) / 50, least, most);

	if (!fs->f_blocks)
		return INT64_MAX;
	if (fs->f_favail < MIN(fs->f_files / 50, (fsfilcnt_t)most / DIRS_FILE_COST))
		return 0;
	return MAX((int64_t)(fs->f_bavail * fs->f_frsize) - reserve, 0);
}

/* SEEK_HOLE cannot tell, since it takes what was allocated but never written for a hole. */
bool file_is_allocated(int fd, int64_t end)
{
	struct stat st;

	if (fstat(fd, &st) < 0 || end > st.st_size)
		return false;

	/* Blocks allocated past the end could hide holes, so allow only the file system's overhead.
	 */
	int64_t surplus = (int64_t)st.st_blocks * S_BLKSIZE - st.st_size;

	return surplus >= 0 && surplus <= INT64_C(64) * DIRS_FILE_COST + st.st_size / 8192;
}
