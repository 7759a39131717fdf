#include "sandbox/wire.h"

#include <errno.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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

/* Copied from Linux 6.12, since the build machine's headers may be older. */
enum {
	ASK_FOR_VERSION = 1,
	FIRST_VERSION_WITH_SCOPES = 6,
	SCOPE_ABSTRACT_SOCKETS = 1,
	SCOPE_SIGNALS = 2,
};

struct ruleset {
	uint64_t files, network, scopes;
};

bool scopes_available(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_FOR_VERSION) >=
	       FIRST_VERSION_WITH_SCOPES;
}

int scopes_enter(void)
{
	const struct ruleset ruleset = { .scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS };

	if (!scopes_available())
		return 0;
	int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);
	if (fd < 0)
		return -errno;
	int rc = syscall(SYS_landlock_restrict_self, fd, 0) < 0 ? -errno : 0;
	close(fd);
	return rc;
}
