#include "net/channel.h"

#include "base/thread.h"

struct channel {
	pthread_mutex_t lock; /* pairs each request with its reply */
	int fd;
	int references, refusals;
};

int descriptor_receive(int socket)
{
	struct channel_reply reply;
	struct msghdr *message = channel_reply_init(&reply);
	int fd;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, message, MSG_CMSG_CLOEXEC)) <= 0)
		return -EPIPE;

	struct cmsghdr *rights = CMSG_FIRSTHDR(message);
	if (!rights || rights->cmsg_type != SCM_RIGHTS)
		return reply.code > 0 ? -reply.code : -EMFILE;
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
	return fd;
}

struct channel *channel_new(int fd)
{
	struct channel *channel = g_new0(struct channel, 1);

	pthread_mutex_init(&channel->lock, NULL);
	channel->fd = fd;
	channel->references = 1;
	return channel;
}

struct channel *channel_ref(struct channel *channel)
{
	g_atomic_int_inc(&channel->references);
	return channel;
}

void channel_unref(struct channel *channel)
{
	if (!g_atomic_int_dec_and_test(&channel->references))
		return;
	pthread_mutex_destroy(&channel->lock);
	close(channel->fd);
	g_free(channel);
}

int channel_send(struct channel *channel, int request)
{
	ssize_t sent =
		TEMP_FAILURE_RETRY(send(channel->fd, &request, sizeof(request), MSG_NOSIGNAL));

	return sent < 0 ? -EPIPE : 0;
}

int channel_open(struct channel *channel, int request)
{
	if (!channel)
		return tcp_socket(request);

	HOLDING(&channel->lock);
	return channel_send(channel, request) ?: descriptor_receive(channel->fd);
}

int *channel_refusals(struct channel *channel)
{
	return &channel->refusals;
}
