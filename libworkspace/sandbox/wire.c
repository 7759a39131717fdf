#include "sandbox/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* Ignores a failure: the sender learns from wire_receive() that the peer is gone. */
void wire_send(int socket, enum message_type type, int value)
{
	const struct wire_message message = { type, value };

	send(socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool wire_receive(int socket, struct wire_message *message)
{
	ssize_t size;

	/* A peer that exits with unread messages causes one ECONNRESET before its last ones. */
	do
		size = recv(socket, message, sizeof(*message), 0);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	return size == sizeof(*message);
}
