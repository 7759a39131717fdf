#include "sandbox/scopes.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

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
