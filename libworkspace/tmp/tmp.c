/* Implements tmp.h: keeps a node for each file that the kernel knows, and passes on each call. */

#include "tmp/tmp.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/scoped.h"
#include "base/thread.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

/* A file that the kernel knows. It is opened by its path for each request, to save descriptors. */
struct tmp_node {
	ino_t ino;
	mode_t type;
	uint64_t refs; /* by the kernel, and by each dentry in this directory */
	GSList *names;
	int fd;       /* O_PATH, while it has no name; else -1 */
	int inode_fd; /* keeps /tmp's inode number from being reused after a discard; else -1 */
};

struct tmp_dentry {
	struct tmp_node *dir;
	char *text;
	struct tmp_node *node;
};

/* Both mounts share a process. Descriptors below this number are left for the view. */
#define VIEW_DESCRIPTORS 768

/* O_APPEND is dropped since each write has an offset, and O_DIRECT since no buffer is aligned. */
#define PASSED_FLAGS (O_ACCMODE | O_TRUNC)

struct tmp {
	char *path; /* of the root */
	char *name; /* the only name in the root */
	int disk;
	int first_fd;

	/* Guards the rest. It is held across each change of a real name, so that the two agree. */
	pthread_mutex_t lock;
	struct tmp_node root;
	GHashTable *by_ino, *names;
};

static guint hash_name(const void *key)
{
	const struct tmp_dentry *name = key;

	return g_str_hash(name->text) ^ g_direct_hash(name->dir);
}

static gboolean same_name(const void *a, const void *b)
{
	const struct tmp_dentry *left = a, *right = b;

	return left->dir == right->dir && strcmp(left->text, right->text) == 0;
}

static struct tmp_dentry *find_name(const struct tmp *tmp, struct tmp_node *dir, const char *text)
{
	return g_hash_table_lookup(tmp->names, &(struct tmp_dentry){ dir, (char *)text, NULL });
}

static struct tmp_node *find_node(const struct tmp *tmp, struct tmp_node *dir, const char *name)
{
	const struct tmp_dentry *known = find_name(tmp, dir, name);

	return known ? known->node : NULL;
}

/* Frees a dentry. Returns its directory, which the caller must release. */
static struct tmp_node *drop_name(struct tmp *tmp, struct tmp_dentry *name)
{
	struct tmp_node *dir = name->dir;

	g_hash_table_remove(tmp->names, name);
	name->node->names = g_slist_remove(name->node->names, name);
	g_free(name->text);
	g_free(name);
	return dir;
}

/* Drops count references. Frees an unused node, and releases the directories of its names. */
static void release_node(struct tmp *tmp, struct tmp_node *node, uint64_t count)
{
	assert(mutex_is_held(&tmp->lock) && count <= node->refs);
	/* A loop, since a tree may be too deep for recursion. */
	while (node && (node->refs -= count) == 0) {
		while (node->names && node->names->next)
			release_node(tmp, drop_name(tmp, node->names->data), 1);

		struct tmp_node *dir = node->names ? drop_name(tmp, node->names->data) : NULL;

		if (g_hash_table_lookup(tmp->by_ino, &node->ino) == node)
			g_hash_table_remove(tmp->by_ino, &node->ino);
		close_fd(&node->fd);
		close_fd(&node->inode_fd);
		g_free(node);
		node = dir;
		count = 1;
	}
}

static void add_name(struct tmp *tmp, struct tmp_node *dir, const char *text, struct tmp_node *node)
{
	struct tmp_dentry *name = g_new(struct tmp_dentry, 1);

	*name = (struct tmp_dentry){ dir, g_strdup(text), node };
	dir->refs++;
	if (S_ISDIR(node->type) && node->names)
		release_node(tmp, drop_name(tmp, node->names->data), 1);
	node->names = g_slist_prepend(node->names, name);
	g_hash_table_add(tmp->names, name);
	close_fd(&node->fd);
}

/*
 * Points a name at node, or removes it if node is NULL. Takes over fd, which is -1 or a descriptor
 * of the file that had the name. That file keeps fd if it has no name left.
 */
static void assign_name(struct tmp *tmp, struct tmp_node *dir, const char *name,
			struct tmp_node *node, int fd)
{
	scoped_fd old_fd = fd;
	struct tmp_dentry *known = find_name(tmp, dir, name);
	struct tmp_node *old = known ? known->node : NULL;

	if (old == node)
		return;
	if (old)
		drop_name(tmp, known);
	if (old && !old->names)
		old->fd = take_fd(&old_fd);
	if (node)
		add_name(tmp, dir, name, node);
	if (old)
		release_node(tmp, dir, 1);
}

static const struct tmp_dentry *name_of(const struct tmp_node *node)
{
	return node->names ? node->names->data : NULL;
}

static bool is_within(const struct tmp_node *node, const struct tmp_node *dir)
{
	while (node != dir && node->names)
		node = name_of(node)->dir;
	return node == dir;
}

/* Returns a new O_PATH descriptor of a node. No symlink is followed. */
static int open_node(const struct tmp *tmp, const struct tmp_node *node)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) path = g_string_new(tmp->path);

	assert(mutex_is_held(&tmp->lock));
	if (node->fd >= 0) {
		int copy = fcntl(node->fd, F_DUPFD_CLOEXEC, 0);

		return copy < 0 ? -errno : copy;
	}
	for (; node->names; node = name_of(node)->dir)
		g_ptr_array_add(names, name_of(node)->text);
	if (node != &tmp->root)
		return -ESTALE;
	for (guint i = names->len; i-- > 0;)
		g_string_append(g_string_append_c(path, '/'), names->pdata[i]);
	return real_open(path->str, O_PATH);
}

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
	char *root = path_resolve(parent);
	struct tmp *tmp = g_new(struct tmp, 1);
	int limit = raise_fd_limit();

	*tmp = (struct tmp){
		.path = root,
		.name = g_strdup(path_name(dir)),
		.disk = open(root, O_PATH | O_CLOEXEC),
		.first_fd = MIN(VIEW_DESCRIPTORS, limit / 4 * 3),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.root = { .type = S_IFDIR, .refs = UINT32_MAX, .fd = -1, .inode_fd = -1 },
		.by_ino = g_hash_table_new(g_int64_hash, g_int64_equal),
		.names = g_hash_table_new(hash_name, same_name),
	};
	return tmp;
}

struct tmp_node *tmp_root(struct tmp *tmp)
{
	return &tmp->root;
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

/* Moves the result of an open() to a number from first_fd up. Returns that, or a negative errno. */
static int move_fd_up(const struct tmp *tmp, int result)
{
	scoped_fd fd = result < 0 ? -errno : result;

	if (fd < 0)
		return fd;
	int kept = fcntl(fd, F_DUPFD_CLOEXEC, tmp->first_fd);
	return kept < 0 ? -ENFILE : kept;
}

/* Opens the directory of a name. Refuses all names in the root but one. */
static int open_parent(struct tmp *tmp, struct tmp_name name)
{
	if (name.dir == tmp_root(tmp) && strcmp(name.text, tmp->name) != 0)
		return -EACCES;
	return open_node(tmp, name.dir);
}

static int open_parent_to_add(struct tmp *tmp, struct tmp_name name)
{
	return tmp_check_room(tmp, 0) ?: open_parent(tmp, name);
}

/* Stats a name in the open directory dir, and holds its node, which is created if need be. */
static int lookup_at(struct tmp *tmp, int dir, struct tmp_name name, bool is_new,
		     struct tmp_found *found)
{
	struct stat *st = &found->st;

	if (fstatat(dir, name.text, st, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;

	struct tmp_node *node = g_hash_table_lookup(tmp->by_ino, &st->st_ino);
	/* A file that a discard removed may still have a node when its inode number is reused. */
	if (!node || is_new || node->type != (st->st_mode & S_IFMT)) {
		node = g_new(struct tmp_node, 1);
		*node = (struct tmp_node){ st->st_ino, st->st_mode & S_IFMT, .fd = -1,
					   .inode_fd = -1 };
		g_hash_table_replace(tmp->by_ino, &node->ino, node);
	} else if (is_within(name.dir, node)) {
		return -ELOOP;
	}
	node->refs++;
	assign_name(tmp, name.dir, name.text, node, -1);
	/* Kept open, so that its replacement after a discard cannot get the same inode number. */
	if (name.dir == &tmp->root && node->inode_fd < 0)
		node->inode_fd = open_node(tmp, node);
	found->node = node;
	return 0;
}

int tmp_lookup(struct tmp *tmp, struct tmp_name name, struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = open_parent(tmp, name);

	return dir < 0 ? dir : lookup_at(tmp, dir, name, false, found);
}

void tmp_forget(struct tmp *tmp, struct tmp_node *node, uint64_t count)
{
	HOLDING(&tmp->lock);
	release_node(tmp, node, count);
}

/* Looks up a file that was just created, and restores the mode bits that the umask cleared. */
static int finish_create(struct tmp *tmp, int dir, struct tmp_name name, mode_t mode,
			 struct tmp_found *found)
{
	int rc = lookup_at(tmp, dir, name, true, found);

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
	scoped_fd dir = open_parent_to_add(tmp, name);

	if (dir < 0)
		return dir;
	if (make_at(dir, name.text, mode, target) < 0)
		return -errno;
	return finish_create(tmp, dir, name, mode, found);
}

int tmp_create(struct tmp *tmp, struct tmp_name name, mode_t mode, int flags,
	       struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = open_parent_to_add(tmp, name);

	if (dir < 0)
		return dir;
	flags = (flags & PASSED_FLAGS) | O_CREAT | O_EXCL | O_CLOEXEC;

	scoped_fd fd = move_fd_up(tmp, openat(dir, name.text, flags, mode & ALLPERMS));
	if (fd == -ENFILE)
		unlinkat(dir, name.text, 0);
	return fd < 0 ? fd : finish_create(tmp, dir, name, mode, found) ?: take_fd(&fd);
}

int tmp_link(struct tmp *tmp, struct tmp_node *node, struct tmp_name name, struct tmp_found *found)
{
	HOLDING(&tmp->lock);
	scoped_fd file = open_node(tmp, node);
	scoped_fd dir = file < 0 ? file : open_parent_to_add(tmp, name);

	if (dir < 0)
		return dir;
	if (linkat(AT_FDCWD, fd_path(file).text, dir, name.text, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	return lookup_at(tmp, dir, name, false, found);
}

/* Opens a file that is about to lose its name, since a program may go on using it. */
static int open_before_unlink(const struct tmp *tmp, int dir, const char *name)
{
	return move_fd_up(tmp, openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int tmp_remove(struct tmp *tmp, struct tmp_name name, int flags)
{
	HOLDING(&tmp->lock);
	scoped_fd dir = open_parent(tmp, name);

	if (dir < 0)
		return dir;

	scoped_fd removed = open_before_unlink(tmp, dir, name.text);
	if (unlinkat(dir, name.text, flags) < 0)
		return -errno;
	assign_name(tmp, name.dir, name.text, NULL, take_fd(&removed));
	return 0;
}

int tmp_rename(struct tmp *tmp, struct tmp_name from, struct tmp_name to, unsigned flags)
{
	HOLDING(&tmp->lock);
	struct tmp_node *moved = find_node(tmp, from.dir, from.text);
	struct tmp_node *other = find_node(tmp, to.dir, to.text);
	scoped_fd from_dir = open_parent(tmp, from);
	scoped_fd to_dir = from_dir < 0 ? from_dir : open_parent(tmp, to);

	if (to_dir < 0)
		return to_dir;

	scoped_fd replaced = other ? open_before_unlink(tmp, to_dir, to.text) : -1;
	if (renameat2(from_dir, from.text, to_dir, to.text, flags) < 0)
		return -errno;
	assign_name(tmp, to.dir, to.text, moved, take_fd(&replaced));
	assign_name(tmp, from.dir, from.text, flags & RENAME_EXCHANGE ? other : NULL, -1);
	return 0;
}

int tmp_open_path(struct tmp *tmp, const struct tmp_node *node)
{
	HOLDING(&tmp->lock);
	return open_node(tmp, node);
}

int tmp_open(struct tmp *tmp, const struct tmp_node *node, int flags)
{
	scoped_fd file = node == tmp_root(tmp) ? -EACCES : tmp_open_path(tmp, node);

	if (file < 0)
		return file;
	return move_fd_up(tmp, open(fd_path(file).text, (flags & PASSED_FLAGS) | O_CLOEXEC));
}
