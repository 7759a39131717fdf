#include "net/dial.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>

#define ATTEMPTS_MAX 16
#define HEAD_START_MS 250
#define PATIENCE_MS 30000

/* The families take turns, so that one without a route costs a single head start. */
static void add_addresses(GArray *addresses, const struct addrinfo *found)
{
	unsigned preferred = 0, others = 0;

	for (const struct addrinfo *each = found; each; each = each->ai_next) {
		unsigned place =
			each->ai_family == found->ai_family ? 2 * preferred++ : 2 * others++ + 1;
		union address address = { 0 };

		memcpy(&address, each->ai_addr, MIN(each->ai_addrlen, sizeof(address)));
		g_array_insert_val(addresses, MIN(place, addresses->len), address);
	}
}

int dial_resolve(const struct host *host, GArray **addresses, struct ws_error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	g_autofree char *port = g_strdup_printf("%d", host->port);
	struct addrinfo *found;
	int code = getaddrinfo(host->name, port, &hints, &found);

	if (code)
		return ws_refuse(err, EHOSTUNREACH, "cannot find %s: %s", host->name,
				 gai_strerror(code));
	*addresses = g_array_new(FALSE, FALSE, sizeof(union address));
	add_addresses(*addresses, found);
	freeaddrinfo(found);
	return 0;
}

static bool is_same_address(const union address *a, const union address *b)
{
	if (a->any.sa_family == AF_INET6 && b->any.sa_family == AF_INET6)
		return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
	if (a->any.sa_family == AF_INET6 && b->any.sa_family == AF_INET)
		return IN6_IS_ADDR_V4MAPPED(&a->v6.sin6_addr) &&
		       a->v6.sin6_addr.s6_addr32[3] == b->v4.sin_addr.s_addr;
	return b->any.sa_family == AF_INET && a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}

static bool is_own_address(const union address *address, const struct ifaddrs *own)
{
	for (; own; own = own->ifa_next)
		if (own->ifa_addr && is_same_address(address, (void *)own->ifa_addr))
			return true;
	return false;
}

bool dial_all_public(const GArray *addresses)
{
	struct ifaddrs *interfaces = NULL;
	bool all = true;

	getifaddrs(&interfaces);
	for (unsigned i = 0; i < addresses->len; i++) {
		const union address *address = &g_array_index(addresses, union address, i);

		all &= address_classify(address) == ADDRESS_PUBLIC &&
		       !is_own_address(address, interfaces);
	}
	freeifaddrs(interfaces);
	return all;
}

static int start_attempt(const union address *address)
{
	scoped_fd fd =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (connect(fd, &address->any, sizeof(*address)) < 0 && errno != EINPROGRESS))
		return -errno;
	return take_fd(&fd);
}

/* Returns the first attempt that connects. Those that fail are closed on the way. */
static int await_attempts(struct pollfd *attempts, unsigned count, int timeout, int rc)
{
	for (;;) {
		unsigned waiting = 0;

		for (unsigned i = 0; i < count; i++)
			waiting += attempts[i].fd >= 0;
		if (!waiting)
			return rc;
		if (TEMP_FAILURE_RETRY(poll(attempts, count, timeout)) <= 0)
			return -ETIMEDOUT;
		for (unsigned i = 0; i < count; i++) {
			int code = EIO;
			socklen_t size = sizeof(code);

			if (!attempts[i].revents)
				continue;
			getsockopt(attempts[i].fd, SOL_SOCKET, SO_ERROR, &code, &size);
			if (code == 0)
				return take_fd(&attempts[i].fd);
			close_fd(&attempts[i].fd);
			rc = -code;
		}
	}
}

int dial_any(const GArray *addresses)
{
	struct pollfd attempts[ATTEMPTS_MAX];
	unsigned total = MIN(addresses->len, ATTEMPTS_MAX), count = 0;
	int fd = -EHOSTUNREACH;

	while (fd < 0 && count < total) {
		int attempt = start_attempt(&g_array_index(addresses, union address, count));

		attempts[count++] = (struct pollfd){ .fd = attempt, .events = POLLOUT };
		fd = await_attempts(attempts, count, count < total ? HEAD_START_MS : PATIENCE_MS,
				    count == 1 ? attempt : fd);
	}
	for (unsigned i = 0; i < count; i++)
		close_fd(&attempts[i].fd);
	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}
