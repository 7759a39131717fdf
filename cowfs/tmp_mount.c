#include "tmp_mount.h"

#include "connection.h"
#include "tmp_requests.h"
#include "workers.h"

#include "tmp/tmp.h"

static struct {
	struct tmp *tmp;
	struct fuse_session *session;
	struct workers *workers;
	bool is_up;
} mount;

int tmp_mount(const struct view_setup *setup, struct ws_error *err)
{
	if (mount.is_up)
		return 0;
	if (!mount.tmp)
		mount.tmp = tmp_new(setup->tmp_dir);
	mkdir(setup->tmp_mountpoint, 0700);

	int rc = mounting_start(&mount.session, &tmp_handlers, mount.tmp, setup->tmp_mountpoint,
				false, err);
	if (rc < 0)
		return rc;
	rc = workers_start(&mount.workers, mount.session, err);
	if (rc < 0)
		fuse_session_unmount(mount.session);
	mount.is_up = rc == 0;
	return rc;
}

void tmp_unmount(const struct view_setup *setup)
{
	if (mount.is_up) {
		workers_pause(mount.workers);
		fuse_session_unmount(mount.session);
		mount.is_up = false;
	}
	rmdir(setup->tmp_mountpoint);
}
