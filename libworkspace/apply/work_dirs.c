#include "apply/step.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/sync.h"

#include <sys/sysmacros.h>

/* Chooses, creates, syncs and removes the work directories of step.h. */

/* rename() needs both to match: bind mounts differ only in id, btrfs subvolumes only in dev. */
struct mount {
	uint64_t id, dev;
};

struct work_dir {
	char *path;
	struct mount mount;
	int fd;
};

struct work_dirs {
	GArray *list;
};

static struct work_dir *work_dir_at(const struct work_dirs *work_dirs, guint number)
{
	return &g_array_index(work_dirs->list, struct work_dir, number);
}

static int find_mount(const char *dir, struct mount *mount)
{
	scoped_fd fd = real_open(dir, O_PATH | O_DIRECTORY);
	struct statx st;

	if (fd < 0)
		return fd;
	if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) < 0)
		return -errno;
	mount->id = st.stx_mask & STATX_MNT_ID ? st.stx_mnt_id : 0;
	mount->dev = makedev(st.stx_dev_major, st.stx_dev_minor);
	return 0;
}

static bool same_mount(struct mount a, struct mount b)
{
	return a.id == b.id && a.dev == b.dev;
}

static void add(struct work_dirs *work_dirs, const char *path, struct mount mount)
{
	struct work_dir work_dir = { g_strdup(path), mount, -1 };

	g_array_append_val(work_dirs->list, work_dir);
}

/* The symlink in work directory 0 that leads to another one. Its name is stored. */
static char *link_path(const struct work_dirs *work_dirs, guint number)
{
	return g_strdup_printf("%s/depot%u", work_dir_path(work_dirs, 0), number);
}

struct work_dirs *work_dirs_load(const char *dir)
{
	struct work_dirs *work_dirs = g_new0(struct work_dirs, 1);
	struct mount mount = { 0 };

	work_dirs->list = g_array_new(false, false, sizeof(struct work_dir));
	find_mount(dir, &mount);
	add(work_dirs, dir, mount);
	for (;;) {
		g_autofree char *link = link_path(work_dirs, work_dirs->list->len);
		g_autofree char *path = NULL;

		if (real_readlink(link, &path) < 0)
			return work_dirs;
		add(work_dirs, path, (struct mount){ 0 });
	}
}

void work_dirs_free(struct work_dirs *work_dirs)
{
	for (guint i = 0; i < work_dirs->list->len; i++) {
		close_fd(&work_dir_at(work_dirs, i)->fd);
		g_free(work_dir_at(work_dirs, i)->path);
	}
	g_array_unref(work_dirs->list);
	g_free(work_dirs);
}

/*
 * Returns the highest ancestor of dir on its mount that the policy and the permissions let us write
 * to, or else dir. It is the highest so that no step moves it.
 */
static char *find_location(const char *dir, struct mount mount, const struct policy *policy)
{
	g_autofree char *above = g_strdup(dir);

	for (char *slash = strchr(above + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		struct mount other = { 0 };

		*slash = '\0';
		if (find_mount(above, &other) == 0 && same_mount(mount, other) &&
		    policy_access(policy, above, S_IFDIR) == ACCESS_WRITE &&
		    access(above, W_OK) == 0)
			break;
		*slash = '/';
	}
	return g_steal_pointer(&above);
}

int work_dirs_choose(struct work_dirs *work_dirs, const char *dir, const struct policy *policy)
{
	struct mount mount = { 0 };
	int rc = find_mount(dir, &mount);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < work_dirs->list->len; i++)
		if (same_mount(work_dir_at(work_dirs, i)->mount, mount))
			return (int)i;

	g_autofree char *parent = find_location(dir, mount, policy);
	g_autofree char *name = g_strdup_printf(".cowfs-%08x%08x", g_random_int(), g_random_int());
	g_autofree char *path = path_join(parent, name);
	add(work_dirs, path, mount);
	return (int)work_dirs->list->len - 1;
}

int work_dirs_create(struct work_dirs *work_dirs, struct ws_error *err)
{
	for (guint i = 1; i < work_dirs->list->len; i++) {
		g_autofree char *link = link_path(work_dirs, i);
		const char *path = work_dir_path(work_dirs, i), *name;
		scoped_fd parent = real_open_parent(path, &name);

		/* The symlink comes first, so that recovery finds every directory after a kill. */
		if (parent < 0 || symlink(path, link) < 0 || mkdirat(parent, name, 0700) < 0)
			return ws_fail(err, parent < 0 ? parent : errno, "cannot create '%s'",
				       path);
	}
	return 0;
}

const char *work_dir_path(const struct work_dirs *work_dirs, guint number)
{
	return work_dir_at(work_dirs, number)->path;
}

int work_dir_fd(struct work_dirs *work_dirs, guint number)
{
	if (number >= work_dirs->list->len)
		return -ENOENT;

	struct work_dir *work_dir = work_dir_at(work_dirs, number);
	if (work_dir->fd < 0)
		work_dir->fd = real_open(work_dir->path, O_RDONLY | O_DIRECTORY);
	return work_dir->fd;
}

int work_dirs_sync(struct work_dirs *work_dirs, GHashTable *batch)
{
	for (guint i = 0; i < work_dirs->list->len; i++) {
		sync_batch_add(batch, g_strdup(work_dir_path(work_dirs, i)));
		if (i > 0)
			sync_batch_add(batch, path_parent(work_dir_path(work_dirs, i)));
	}

	int rc = sync_batch_flush(batch);
	if (rc != -E2BIG)
		return rc;
	for (guint i = 0; i < work_dirs->list->len; i++) {
		int fd = work_dir_fd(work_dirs, i);

		if (fd < 0 || syncfs(fd) < 0)
			return fd < 0 ? fd : -errno;
	}
	return 0;
}

int work_dirs_remove(const struct work_dirs *work_dirs)
{
	int rc = 0;

	for (guint i = 1; rc == 0 && i < work_dirs->list->len; i++)
		rc = dirs_remove(work_dir_path(work_dirs, i));
	return rc;
}
