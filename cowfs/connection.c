/* Sets up a FUSE connection: the mount, and the INIT request. */

#include "daemon.h"

#include <linux/fuse.h>
#include <sys/mman.h>

#define MOUNT_OPTIONS "default_permissions,nosuid,nodev,fsname=cowfs,subtype=cowfs"

/* libfuse and fusermount3 report errors only on standard error, so that is captured. */
int connection_mount(struct fuse_session **session, const struct fuse_lowlevel_ops *handlers,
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

/*
 * FUSE_HANDLE_KILLPRIV_V2 promises that the daemon clears setuid bits itself. Without it, the
 * kernel sends a getxattr before every write. libfuse 3.14 cannot set it, so its reply is amended.
 */
#define HANDLE_KILLPRIV_V2 (1U << 28)

struct init_request {
	struct fuse_in_header header;
	struct fuse_init_in body;
};

struct init_reply {
	struct fuse_out_header header;
	struct fuse_init_out body;
	char later_fields[256];
};

/* Lets libfuse handle the request with a memfd in place of the device, and reads back the reply. */
static ssize_t capture_reply(struct fuse_session *session, const struct fuse_buf *request,
			     struct init_reply *reply)
{
	int session_fd = fuse_session_fd(session);
	scoped_fd device = fcntl(session_fd, F_DUPFD_CLOEXEC, 0);
	scoped_fd capture = memfd_create("answer", MFD_CLOEXEC);

	if (device < 0 || capture < 0 || dup3(capture, session_fd, O_CLOEXEC) < 0)
		return -errno;
	fuse_session_process_buf(session, request);
	dup3(device, session_fd, O_CLOEXEC);
	return read_all_at(capture, reply, sizeof(*reply), 0);
}

int connection_init(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err)
{
	struct init_reply reply = { 0 };
	int rc = fuse_session_receive_buf(session, buffer);
	ssize_t size = rc <= 0 ? rc ?: -ENODEV : capture_reply(session, buffer, &reply);

	if (size >= 0) {
		reply.body.flags |=
			((const struct init_request *)buffer->mem)->body.flags & HANDLE_KILLPRIV_V2;
		size = write_all(fuse_session_fd(session), &reply, size) ?: reply.header.error;
	}
	return size < 0 ? ws_fail(err, (int)size, "cannot agree with the kernel on FUSE") : 0;
}
