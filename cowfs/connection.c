#include "connection.h"

#include "base/io.h"

#include <sys/mman.h>

#define MOUNT_OPTIONS "default_permissions,nosuid,nodev,fsname=cowfs,subtype=cowfs"

/* libfuse and fusermount3 say what is wrong only on standard error. */
int mounting_start(struct fuse_session **session, const struct fuse_lowlevel_ops *handlers,
		   void *context, const char *mountpoint, bool allow_other, struct ws_error *err)
{
	const char *argv[] = { "cowfsd", "-o",
			       allow_other ? MOUNT_OPTIONS ",allow_other" : MOUNT_OPTIONS };
	struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(argv), (char **)argv);
	scoped_fd errors = memfd_create("errors", MFD_CLOEXEC);
	char said[512] = "";

	dup2(errors, STDERR_FILENO);
	*session = fuse_session_new(&args, handlers, sizeof(*handlers), context);
	bool mounted = *session && fuse_session_mount(*session, mountpoint) == 0;
	dup2(STDOUT_FILENO, STDERR_FILENO);
	fuse_opt_free_args(&args);
	if (mounted)
		return 0;
	read_all_at(errors, said, sizeof(said) - 1, 0);
	return ws_refuse(err, ENODEV, "cannot mount on '%s': %s", mountpoint,
			 g_strdelimit(g_strchomp(said), "\n", ' '));
}
