#include "connection.h"

#include "base/io.h"

#include <linux/fuse.h>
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

/*
 * Unless the daemon promises to clear setuid bits itself, the kernel asks for an attribute before
 * every write. libfuse 3.14 cannot make that promise, so its answer is caught and amended.
 */
#define CLEARS_SETUID (1U << 28)

struct request {
	struct fuse_in_header header;
	struct fuse_init_in body;
};

struct answer {
	struct fuse_out_header header;
	struct fuse_init_out body;
	char later_fields[256];
};

static ssize_t catch_answer(struct fuse_session *session, const struct fuse_buf *request,
			    struct answer *answer)
{
	int place = fuse_session_fd(session);
	scoped_fd device = fcntl(place, F_DUPFD_CLOEXEC, 0);
	scoped_fd catcher = memfd_create("answer", MFD_CLOEXEC);

	if (device < 0 || catcher < 0 || dup3(catcher, place, O_CLOEXEC) < 0)
		return -errno;
	fuse_session_process_buf(session, request);
	dup3(device, place, O_CLOEXEC);
	return read_all_at(catcher, answer, sizeof(*answer), 0);
}

int handshake(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err)
{
	struct answer answer = { 0 };
	int rc = fuse_session_receive_buf(session, buffer);
	ssize_t size = rc <= 0 ? rc ?: -ENODEV : catch_answer(session, buffer, &answer);

	if (size >= 0) {
		answer.body.flags |=
			((const struct request *)buffer->mem)->body.flags & CLEARS_SETUID;
		size = write_all(fuse_session_fd(session), &answer, size) ?: answer.header.error;
	}
	return size < 0 ? ws_fail(err, (int)size, "cannot agree with the kernel on FUSE") : 0;
}
