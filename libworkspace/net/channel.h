#pragma once

#include "base/scoped.h"

#include <sys/socket.h>

/*
 * The outer end of the line to a sandbox's init. A socket stays in the network namespace where it
 * was made, so those that init hands over can listen and connect inside. Safe from any thread.
 */
struct channel;

/* Takes over fd. */
struct channel *channel_new(int fd);
struct channel *channel_ref(struct channel *channel);
void channel_unref(struct channel *channel);

/* A new TCP socket: inside, or with a NULL channel outside. -EPIPE if init has gone. */
int channel_socket(struct channel *channel, int family);

/* Tells init that the command can start. */
int channel_release(struct channel *channel);

/* What both ends of the channel share. Init uses nothing but libc. */

/* A question is one int: an address family, or this, which gets no answer. */
#define WIRE_RELEASE AF_UNSPEC

/* A socket, or an errno. */
struct wire_answer {
	int code;
	struct iovec part;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline struct msghdr *wire_prepare(struct wire_answer *answer)
{
	*answer = (struct wire_answer){
		.part = { &answer->code, sizeof(answer->code) },
		.message = { .msg_iov = &answer->part,
			     .msg_iovlen = 1,
			     .msg_control = answer->control,
			     .msg_controllen = sizeof(answer->control) },
	};
	return &answer->message;
}

static inline int wire_socket(int family)
{
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}
