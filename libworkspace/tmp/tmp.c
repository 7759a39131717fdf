#include "tmp/tmp.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/thread.h"
#include "tmp/nodes.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

/* The lowest numbers are left to the view, so that neither makes the other go short. */
#define VIEW_DESCRIPTORS 768

/* The kernel gives every write its offset, and aligns no buffer. */
#define PASSED_FLAGS (O_ACCMODE | O_TRUNC)

struct tmp {
	char *name; /* the only one in the root */
	int disk;
	int first_fd;

	/* Guards nodes, and is held across each change of a real name, so that the two agree. */
	pthread_mutex_t lock;
	struct tmp_nodes nodes;
};

static int raise_fd_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)MIN(limit.rlim_cur, INT_MAX);
}

struct tmp *tmp_new(const char *dir)
{
	g_autofree char *parent = path_parent(dir);
	g_autofree char *root = path_resolve(parent);
	struct tmp *tmp = g_new(struct tmp, 1);
	int limit = raise_fd_limit();

	*tmp = (struct tmp){
		.name = g_strdup(path_name(dir)),
		.disk = open(root, O_PATH | O_CLOEXEC),
		.first_fd = MIN(VIEW_DESCRIPTORS, limit / 4 * 3),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	tmp_nodes_init(&tmp->nodes, root);
	return tmp;
}

struct tmp_node *tmp_root(struct tmp *tmp)
{
	return &tmp->nodes.root;
}

int tmp_statfs(const struct tmp *tmp, struct statvfs *fs)
{
	if (fstatvfs(tmp->disk, fs) < 0)
		return -errno;
	if (fs->f_blocks)
		fs->f_bavail = (fsblkcnt_t)dirs_room(fs) / MAX(fs->f_frsize, 1);
	return 0;
}

int tmp_check_room(const struct tmp *tmp, int64_t bytes)
{
	struct statvfs fs;

	if (fstatvfs(tmp->disk, &fs) < 0)
		return -errno;
	return bytes > dirs_room(&fs) - DIRS_FILE_COST ? -ENOSPC : 0;
}

/* Takes over the result of an open. */
static int keep_open(const struct tmp *tmp, int result)
{
	scoped_fd fd = result < 0 ? -errno : result;

	if (fd < 0)
		return fd;
	int kept = fcntl(fd, F_DUPFD_CLOEXEC, tmp->first_fd);
	return kept < 0 ? -ENFILE : kept;
}

static int reach_dir(struct tmp *tmp, struct tmp_name name)
{
	if (name.dir == tmp_root(tmp) && strcmp(name.text, tmp->name) != 0)
		return -EACCES;
	return tmp_nodes_reach(&tmp->nodes, name.dir);
}

static int reach_dir_to_grow(struct tmp *tmp, struct tmp_name name)
{
	return tmp_check_room(tmp, 0) ?: reach_dir(tmp, name);
}

static int meet(struct tmp *tmp, int dir, struct tmp_name name, bool is_new,
		struct tmp_found *found)
{
	if (fstatat(dir, name.text, &found->st, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return tmp_nodes_meet(&tmp->nodes, name.dir, name.text, &found->st, is_new, &found->node);
}

int tmp_lookup(struct tmp *tmp, struct tmp_name name, struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = reach_dir(tmp, name);

	return dir < 0 ? dir : meet(tmp, dir, name, false, found);
}

void tmp_forget(struct tmp *tmp, struct tmp_node *node, uint64_t count)
{
	HOLDING(&tmp->lock);
	tmp_nodes_release(&tmp->nodes, node, count);
}

/* Gives a new file the bits that this process's umask took. */
static int finish(struct tmp *tmp, int dir, struct tmp_name name, mode_t mode,
		  struct tmp_found *found)
{
	int rc = meet(tmp, dir, name, true, found);

	mode = (mode | found->st.st_mode) & ALLPERMS;
	if (rc == 0 && !S_ISLNK(found->st.st_mode) && fchmodat(dir, name.text, mode, 0) == 0)
		found->st.st_mode |= mode;
	return rc;
}

static int make_at(int dir, const char *name, mode_t mode, const char *target)
{
	if (target)
		return symlinkat(target, dir, name);
	return S_ISDIR(mode) ? mkdirat(dir, name, mode & ALLPERMS) : mknodat(dir, name, mode, 0);
}

int tmp_make(struct tmp *tmp, struct tmp_name name, mode_t mode, const char *target,
	     struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = reach_dir_to_grow(tmp, name);

	if (dir < 0)
		return dir;
	if (make_at(dir, name.text, mode, target) < 0)
		return -errno;
	return finish(tmp, dir, name, mode, found);
}

int tmp_create(struct tmp *tmp, struct tmp_name name, mode_t mode, int flags,
	       struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = reach_dir_to_grow(tmp, name);

	if (dir < 0)
		return dir;
	flags = (flags & PASSED_FLAGS) | O_CREAT | O_EXCL | O_CLOEXEC;

	scoped_fd fd = keep_open(tmp, openat(dir, name.text, flags, mode & ALLPERMS));
	if (fd == -ENFILE)
		unlinkat(dir, name.text, 0);
	return fd < 0 ? fd : finish(tmp, dir, name, mode, found) ?: take_fd(&fd);
}

int tmp_link(struct tmp *tmp, struct tmp_node *node, struct tmp_name name, struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd file = tmp_nodes_reach(&tmp->nodes, node);
	scoped_fd dir = file < 0 ? file : reach_dir_to_grow(tmp, name);

	if (dir < 0)
		return dir;
	if (linkat(AT_FDCWD, fd_path(file).text, dir, name.text, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	return meet(tmp, dir, name, false, found);
}

/* A file that is about to lose a name may still be in use. */
static int hold_on_to(const struct tmp *tmp, int dir, const char *name)
{
	return keep_open(tmp, openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int tmp_remove(struct tmp *tmp, struct tmp_name name, int flags)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = reach_dir(tmp, name);

	if (dir < 0)
		return dir;

	scoped_fd removed = hold_on_to(tmp, dir, name.text);
	if (unlinkat(dir, name.text, flags) < 0)
		return -errno;
	tmp_nodes_assign(&tmp->nodes, name.dir, name.text, NULL, take_fd(&removed));
	return 0;
}

int tmp_rename(struct tmp *tmp, struct tmp_name from, struct tmp_name to, unsigned flags)
{
	HOLDING(&tmp->lock);
	struct tmp_nodes *nodes = &tmp->nodes;
	struct tmp_node *moved = tmp_nodes_find(nodes, from.dir, from.text);
	struct tmp_node *other = tmp_nodes_find(nodes, to.dir, to.text);
	scoped_fd from_dir = reach_dir(tmp, from);
	scoped_fd to_dir = from_dir < 0 ? from_dir : reach_dir(tmp, to);

	if (to_dir < 0)
		return to_dir;

	scoped_fd replaced = other ? hold_on_to(tmp, to_dir, to.text) : -1;
	if (renameat2(from_dir, from.text, to_dir, to.text, flags) < 0)
		return -errno;
	tmp_nodes_assign(nodes, to.dir, to.text, moved, take_fd(&replaced));
	tmp_nodes_assign(nodes, from.dir, from.text, flags & RENAME_EXCHANGE ? other : NULL, -1);
	return 0;
}

int tmp_reach(struct tmp *tmp, const struct tmp_node *node)
{
	HOLDING(&tmp->lock);
	return tmp_nodes_reach(&tmp->nodes, node);
}

int tmp_open(struct tmp *tmp, const struct tmp_node *node, int flags)
{
	scoped_fd file = node == tmp_root(tmp) ? -EACCES : tmp_reach(tmp, node);

	if (file < 0)
		return file;
	return keep_open(tmp, open(fd_path(file).text, (flags & PASSED_FLAGS) | O_CLOEXEC));
}
