#pragma once

#include "base/scoped.h"

#include <sys/socket.h>

/*
 * The outer end of a socket pair to a sandbox's init. A socket stays in the network namespace where
 * it was created, so sockets that init sends out can listen and connect inside. Thread-safe.
 */
struct channel;

/* Takes ownership of fd. */
struct channel *channel_new(int fd);
struct channel *channel_ref(struct channel *channel);
void channel_unref(struct channel *channel);

/*
 * Returns the descriptor that a request asks for. With a NULL channel, it is a TCP socket outside.
 * -EPIPE if init has exited.
 */
int channel_open(struct channel *channel, int request);

/* An atomic count of the connections from outside that were refused inside. */
int *channel_refusals(struct channel *channel);

/* Sends one request, such as CHANNEL_START. -EPIPE if init has exited. */
int channel_send(struct channel *channel, int request);

/* The protocol, shared with init (enter.c). */

/* A request is one int: an address family, which asks for a TCP socket, or one of these. */
enum {
	CHANNEL_START = AF_UNSPEC, /* starts the command, and gets no reply */
	CHANNEL_SOCKETS = -1,      /* a file with the text of /proc/net/tcp and tcp6 */
	CHANNEL_LAST_STATE = -2,   /* the file that net_leave() will fill */
};

/* A reply: a descriptor in SCM_RIGHTS, or an errno in code. */
struct channel_reply {
	int code;
	struct iovec part;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline struct msghdr *channel_reply_init(struct channel_reply *reply)
{
	*reply = (struct channel_reply){
		.part = { &reply->code, sizeof(reply->code) },
		.message = { .msg_iov = &reply->part,
			     .msg_iovlen = 1,
			     .msg_control = reply->control,
			     .msg_controllen = sizeof(reply->control) },
	};
	return &reply->message;
}

/* Sends a reply. fd is a descriptor, or a negative errno. */
static inline int descriptor_send(int socket, int fd)
{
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
	return TEMP_FAILURE_RETRY(sendmsg(socket, message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

/* Returns what was sent, or -EPIPE if the other side is gone. */
int descriptor_receive(int socket);

static inline int tcp_socket(int family)
{
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}
