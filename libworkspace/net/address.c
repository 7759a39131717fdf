#include "net/address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <stdint.h>

#define FAKE_IP_RANGE "198.18.0.0/15"

/* The first matching range decides. */
static const struct {
	const char *range;
	enum address_class class;
} classes[] = {
	/* clang-format off */
	{ "0.0.0.0/8", ADDRESS_LOOPBACK }, /* Linux connects 0.0.0.0 to itself */
	{ "127.0.0.0/8", ADDRESS_LOOPBACK },
	{ "10.0.0.0/8", ADDRESS_PRIVATE },
	{ "100.64.0.0/10", ADDRESS_PRIVATE },
	{ "172.16.0.0/12", ADDRESS_PRIVATE },
	{ "192.168.0.0/16", ADDRESS_PRIVATE },
	{ FAKE_IP_RANGE, ADDRESS_PRIVATE },
	{ "168.63.129.16", ADDRESS_PRIVATE }, /* Azure's agent on the host */
	{ "169.254.0.0/16", ADDRESS_LINK_LOCAL },
	{ "192.0.0.0/24", ADDRESS_RESERVED },
	{ "192.0.2.0/24", ADDRESS_RESERVED },
	{ "198.51.100.0/24", ADDRESS_RESERVED },
	{ "203.0.113.0/24", ADDRESS_RESERVED },
	{ "224.0.0.0/3", ADDRESS_RESERVED },
	{ "0.0.0.0/0", ADDRESS_PUBLIC },

	{ "::/127", ADDRESS_LOOPBACK },
	{ "fc00::/7", ADDRESS_PRIVATE },
	{ "fec0::/10", ADDRESS_PRIVATE },
	{ "fe80::/10", ADDRESS_LINK_LOCAL },
	{ "2001::/32", ADDRESS_RESERVED }, /* Teredo */
	{ "2001:db8::/32", ADDRESS_RESERVED },
	{ "2000::/3", ADDRESS_PUBLIC },
	/* clang-format on */
};

/* IPv6 ranges that carry an IPv4 address, and at which byte: mapped, NAT64 and 6to4. */
static const struct {
	const char *range;
	size_t offset;
} wrappers[] = {
	{ "::ffff:0:0/96", 12 },
	{ "64:ff9b::/96", 12 },
	{ "2002::/16", 2 },
};

static const uint8_t *bytes_of(const union address *address)
{
	return address->any.sa_family == AF_INET ? (const uint8_t *)&address->v4.sin_addr
						 : address->v6.sin6_addr.s6_addr;
}

bool address_parse(union address *address, const char *text)
{
	memset(address, 0, sizeof(*address));
	if (strchr(text, ':')) {
		address->v6.sin6_family = AF_INET6;
		return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
	}
	address->v4.sin_family = AF_INET;
	return inet_pton(AF_INET, text, &address->v4.sin_addr) == 1;
}

bool address_within(const union address *address, const char *range)
{
	const char *slash = strchrnul(range, '/');
	g_autofree char *text = g_strndup(range, slash - range);
	guint64 bits = address->any.sa_family == AF_INET ? 32 : 128;
	union address start;

	if (!address_parse(&start, text) || start.any.sa_family != address->any.sa_family)
		return false;
	if (*slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, bits, &bits, NULL))
		return false;

	const uint8_t *a = bytes_of(address), *b = bytes_of(&start);
	size_t whole = bits / 8, rest = bits % 8;

	return !memcmp(a, b, whole) && (!rest || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

/* Returns the IPv4 address embedded in address, or else address itself. */
static union address unwrap(const union address *address)
{
	union address inner = { .v4.sin_family = AF_INET };

	for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
		if (address_within(address, wrappers[i].range)) {
			memcpy(&inner.v4.sin_addr, bytes_of(address) + wrappers[i].offset, 4);
			return inner;
		}
	}
	return *address;
}

enum address_class address_classify(const union address *address)
{
	union address plain = unwrap(address);

	for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
		if (address_within(&plain, classes[i].range))
			return classes[i].class;
	return ADDRESS_RESERVED;
}

union address address_loopback(int family, int port)
{
	union address address;

	address_parse(&address, family == AF_INET ? "127.0.0.1" : "::1");
	address_set_port(&address, port);
	return address;
}

int address_port(const union address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port
						       : address->v6.sin6_port);
}

void address_set_port(union address *address, int port)
{
	if (address->any.sa_family == AF_INET)
		address->v4.sin_port = htons(port);
	else
		address->v6.sin6_port = htons(port);
}

bool address_names_loopback(const char *name)
{
	return !strcmp(name, "localhost") || !strcmp(name, "127.0.0.1") || !strcmp(name, "::1");
}

bool address_names_any_loopback(const char *name)
{
	union address address;

	if (address_parse(&address, name))
		return address_classify(&address) == ADDRESS_LOOPBACK;
	return !strcmp(name, "localhost") || g_str_has_suffix(name, ".localhost");
}

#define ATTEMPTS_MAX 16
#define ATTEMPT_DELAY_MS 250
#define CONNECT_TIMEOUT_MS 30000

/* Interleaves IPv4 and IPv6, so that a family without a route delays only one attempt. */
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

int addresses_resolve(const struct host *host, GArray **addresses, struct ws_error *err)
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

int addresses_all_public(const GArray *addresses, struct ws_error *err)
{
	struct ifaddrs *interfaces = NULL;
	bool all = true;

	if (getifaddrs(&interfaces) < 0)
		return ws_fail(err, errno, "cannot list this machine's own addresses");
	for (unsigned i = 0; i < addresses->len; i++) {
		const union address *address = &g_array_index(addresses, union address, i);

		all &= address_classify(address) == ADDRESS_PUBLIC &&
		       !is_own_address(address, interfaces);
	}
	freeifaddrs(interfaces);
	return all;
}

bool addresses_keep_fake(GArray *addresses)
{
	union address *all = (union address *)addresses->data;
	unsigned kept = 0;

	for (unsigned i = 0; i < addresses->len; i++)
		if (address_within(&all[i], FAKE_IP_RANGE))
			all[kept++] = all[i];
	if (kept)
		g_array_set_size(addresses, kept);
	return kept > 0;
}

static int start_attempt(const union address *address)
{
	scoped_fd fd =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (connect(fd, &address->any, sizeof(*address)) < 0 && errno != EINPROGRESS))
		return -errno;
	return take_fd(&fd);
}

/* Returns the first socket that connects, or the last error (at first rc). Closes failed ones. */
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

int addresses_connect(const GArray *addresses)
{
	struct pollfd attempts[ATTEMPTS_MAX];
	unsigned total = MIN(addresses->len, ATTEMPTS_MAX), count = 0;
	int fd = -EHOSTUNREACH;

	while (fd < 0 && count < total) {
		int attempt = start_attempt(&g_array_index(addresses, union address, count));

		attempts[count++] = (struct pollfd){ .fd = attempt, .events = POLLOUT };
		fd = await_attempts(attempts, count,
				    count < total ? ATTEMPT_DELAY_MS : CONNECT_TIMEOUT_MS,
				    count == 1 ? attempt : fd);
	}
	for (unsigned i = 0; i < count; i++)
		close_fd(&attempts[i].fd);
	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}

static bool is_private_address(const char *text)
{
	union address address;

	return address_parse(&address, text) && address_classify(&address) != ADDRESS_PUBLIC;
}

bool address_is_known_private(const char *name)
{
	g_autofree char *text = NULL;

	if (is_private_address(name))
		return true;
	if (!g_file_get_contents(_PATH_HOSTS, &text, NULL, NULL))
		return false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *words = g_strchug(strsep(&line, "#"));
		const char *address = strsep(&words, " \t");

		while (words)
			if (!g_ascii_strcasecmp(strsep(&words, " \t\r"), name) &&
			    is_private_address(address))
				return true;
	}
	return false;
}
