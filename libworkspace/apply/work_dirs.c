#include "work_dirs.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/real.h"
#include "base/sync.h"

#include <sys/sysmacros.h>

/* Bind mounts share a device, and btrfs subvolumes a mount; a rename crosses neither. */
struct mount {
	uint64_t id, dev;
};

struct depot {
	char *path;
	struct mount mount;
	int fd;
};

struct depots {
	GArray *list;
};

static struct depot *depot_at(const struct depots *depots, guint number)
{
	return &g_array_index(depots->list, struct depot, number);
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

static void add(struct depots *depots, const char *path, struct mount mount)
{
	struct depot depot = { g_strdup(path), mount, -1 };

	g_array_append_val(depots->list, depot);
}

static char *link_path(const struct depots *depots, guint number)
{
	return g_strdup_printf("%s/depot%u", depot_path(depots, 0), number);
}

struct depots *depots_load(const char *dir)
{
	struct depots *depots = g_new0(struct depots, 1);
	struct mount mount = { 0 };

	depots->list = g_array_new(false, false, sizeof(struct depot));
	find_mount(dir, &mount);
	add(depots, dir, mount);
	for (;;) {
		g_autofree char *link = link_path(depots, depots->list->len);
		g_autofree char *path = NULL;

		if (real_readlink(link, &path) < 0)
			return depots;
		add(depots, path, (struct mount){ 0 });
	}
}

void depots_free(struct depots *depots)
{
	for (guint i = 0; i < depots->list->len; i++) {
		close_fd(&depot_at(depots, i)->fd);
		g_free(depot_at(depots, i)->path);
	}
	g_array_unref(depots->list);
	g_free(depots);
}

/* The highest writable directory on the mount within the roots: no step moves that. */
static char *find_site(const char *dir, struct mount mount, const struct policy *policy)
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

int depots_choose(struct depots *depots, const char *dir, const struct policy *policy)
{
	struct mount mount = { 0 };
	int rc = find_mount(dir, &mount);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < depots->list->len; i++)
		if (same_mount(depot_at(depots, i)->mount, mount))
			return (int)i;

	g_autofree char *site = find_site(dir, mount, policy);
	g_autofree char *name = g_strdup_printf(".cowfs-%08x%08x", g_random_int(), g_random_int());
	g_autofree char *path = path_join(site, name);
	add(depots, path, mount);
	return (int)depots->list->len - 1;
}

static int create(const struct depots *depots, guint number)
{
	g_autofree char *link = link_path(depots, number);
	const char *path = depot_path(depots, number), *name;
	scoped_fd site = real_open_parent(path, &name);

	if (site < 0)
		return site;
	/* The link comes first, so that a kill leaves nothing that is not on record. */
	return symlink(path, link) < 0 || mkdirat(site, name, 0700) < 0 ? -errno : 0;
}

int depots_create(struct depots *depots, struct ws_error *err)
{
	for (guint i = 1; i < depots->list->len; i++) {
		int rc = create(depots, i);

		if (rc < 0)
			return ws_fail(err, rc, "cannot create '%s'", depot_path(depots, i));
	}
	return 0;
}

const char *depot_path(const struct depots *depots, guint number)
{
	return depot_at(depots, number)->path;
}

int depot_fd(struct depots *depots, guint number)
{
	if (number >= depots->list->len)
		return -ENOENT;

	struct depot *depot = depot_at(depots, number);
	if (depot->fd < 0)
		depot->fd = real_open(depot->path, O_RDONLY | O_DIRECTORY);
	return depot->fd;
}

int depots_sync(struct depots *depots, GHashTable *batch)
{
	for (guint i = 0; i < depots->list->len; i++) {
		sync_batch_add(batch, g_strdup(depot_path(depots, i)));
		if (i > 0)
			sync_batch_add(batch, path_parent(depot_path(depots, i)));
	}

	int rc = sync_batch_flush(batch);
	if (rc != -E2BIG)
		return rc;
	for (guint i = 0; i < depots->list->len; i++) {
		int fd = depot_fd(depots, i);

		if (fd < 0 || syncfs(fd) < 0)
			return fd < 0 ? fd : -errno;
	}
	return 0;
}

int depots_remove(const struct depots *depots)
{
	int rc = 0;

	for (guint i = 1; rc == 0 && i < depots->list->len; i++)
		rc = dirs_remove(depot_path(depots, i));
	return rc;
}

struct slot_name slot_name(guint slot)
{
	struct slot_name name;

	g_snprintf(name.text, sizeof(name.text), "%u", slot);
	return name;
}
