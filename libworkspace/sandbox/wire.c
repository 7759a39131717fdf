#include "sandbox/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* A failure needs no report: whoever sends also receives, and sees the end there. */
void wire_send(int socket, enum message_type type, int value)
{
	const struct message message = { type, value };

	send(socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool wire_receive(int socket, struct message *message)
{
	ssize_t size;

	/* A side that left with mail unread causes one ECONNRESET, ahead of its last words. */
	do
		size = recv(socket, message, sizeof(*message), 0);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	return size == sizeof(*message);
}
