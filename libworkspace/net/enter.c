/* Init's end of the channel: creates sockets inside the sandbox and sends them out. */

#include "base/thread.h"
#include "net/channel.h"
#include "net/net.h"

static int send_socket(int channel, int family)
{
	scoped_fd fd = tcp_socket(family);
	struct channel_reply reply;
	struct msghdr *message = channel_reply_init(&reply);
	struct cmsghdr *rights = (struct cmsghdr *)reply.control;

	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (fd < 0) {
		reply.code = -fd;
		message->msg_controllen = 0;
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

/* Serves requests for sockets until CHANNEL_START arrives (0) or the channel fails. */
static int serve_until_start(int channel)
{
	for (int family, rc;;) {
		if (TEMP_FAILURE_RETRY(recv(channel, &family, sizeof(family), 0)) != sizeof(family))
			return -EPIPE;
		if (family == CHANNEL_START)
			return 0;
		if ((rc = send_socket(channel, family)) < 0)
			return rc;
	}
}

static void *keep_serving(void *channel)
{
	serve_until_start(GPOINTER_TO_INT(channel));
	close(GPOINTER_TO_INT(channel));
	return NULL;
}

int net_enter(int channel, struct ws_error *err)
{
	int rc = fcntl(channel, F_SETFD, FD_CLOEXEC) < 0 ? -errno : serve_until_start(channel);

	if (rc == 0)
		rc = thread_start(NULL, keep_serving, GINT_TO_POINTER(channel));
	if (rc < 0) {
		close(channel);
		return ws_fail(err, rc, "cannot set up the sandbox's network");
	}
	return 0;
}
