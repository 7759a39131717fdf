#include "base/thread.h"
#include "net/channel.h"
#include "net/net.h"

/* Init's end of the channel. */

static int send_socket(int channel, int family)
{
	scoped_fd fd = wire_socket(family);
	struct wire_answer answer;
	struct msghdr *message = wire_prepare(&answer);
	struct cmsghdr *rights = (struct cmsghdr *)answer.control;

	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (fd < 0) {
		answer.code = -fd;
		message->msg_controllen = 0;
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

static int answer_until_released(int channel)
{
	for (int family, rc;;) {
		if (TEMP_FAILURE_RETRY(recv(channel, &family, sizeof(family), 0)) != sizeof(family))
			return -EPIPE;
		if (family == WIRE_RELEASE)
			return 0;
		if ((rc = send_socket(channel, family)) < 0)
			return rc;
	}
}

static void *keep_answering(void *channel)
{
	answer_until_released(GPOINTER_TO_INT(channel));
	close(GPOINTER_TO_INT(channel));
	return NULL;
}

int net_enter(int channel, struct ws_error *err)
{
	int rc = fcntl(channel, F_SETFD, FD_CLOEXEC) < 0 ? -errno : answer_until_released(channel);

	if (rc == 0)
		rc = thread_start(NULL, keep_answering, GINT_TO_POINTER(channel));
	if (rc < 0) {
		close(channel);
		return ws_fail(err, rc, "cannot set up the sandbox's network");
	}
	return 0;
}
