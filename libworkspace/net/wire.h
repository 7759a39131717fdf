#pragma once

#include <errno.h>
#include <sys/socket.h>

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
