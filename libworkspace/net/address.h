#pragma once

#include "policy/hosts.h"

#include <netinet/in.h>
#include <stdbool.h>

/* IP addresses: parsing, classifying, resolving and connecting. */

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

enum address_class {
	ADDRESS_PUBLIC,
	ADDRESS_LOOPBACK,
	ADDRESS_PRIVATE,
	ADDRESS_LINK_LOCAL,
	ADDRESS_RESERVED,
};

/* An IPv6 address that embeds an IPv4 address has the class of the IPv4 address. */
enum address_class address_classify(const union address *address);

/* Parses a numeric IPv4 or IPv6 address. */
bool address_parse(union address *address, const char *text);

/* Whether address is in a range such as "10.0.0.0/8". A bare address is a range of one. */
bool address_within(const union address *address, const char *range);

union address address_loopback(int family, int port);

int address_port(const union address *address);
void address_set_port(union address *address, int port);

/* Whether a host name means this machine without being looked up. */
bool address_names_loopback(const char *name);

/* The same for every spelling: also all of 127.0.0.0/8, 0.0.0.0, :: and *.localhost. */
bool address_names_any_loopback(const char *name);

/* Looks up host outside the sandbox. Sets *addresses to a new, non-empty array of union address. */
int addresses_resolve(const struct host *host, GArray **addresses, struct ws_error *err);

/*
 * Returns 1 if every address is public and none belongs to an interface of this machine, else 0.
 * Fails if the interfaces cannot be listed.
 */
int addresses_all_public(const GArray *addresses, struct ws_error *err);

/* Whether name is an address that is not public, or has one in /etc/hosts. Asks no DNS server. */
bool address_is_known_private(const char *name);

/*
 * A VPN with fake-IP DNS answers every name from 198.18.0.0/15, and connects to it by name. If
 * there are such addresses, this removes all others and returns true.
 */
bool addresses_keep_fake(GArray *addresses);

/* Connects as in Happy Eyeballs (RFC 8305). Returns a socket to the first address that answers. */
int addresses_connect(const GArray *addresses);
