#include "net/address.h"

#include <arpa/inet.h>
#include <glib.h>
#include <stdint.h>

/* The first that matches decides. */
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
	{ "198.18.0.0/15", ADDRESS_PRIVATE },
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
	if (family == AF_INET)
		address.v4.sin_port = htons(port);
	else
		address.v6.sin6_port = htons(port);
	return address;
}

bool address_names_loopback(const char *name)
{
	return !strcmp(name, "localhost") || !strcmp(name, "127.0.0.1") || !strcmp(name, "::1");
}
