#pragma once

#include "policy/hosts.h"

#include <netinet/in.h>
#include <stdbool.h>

/* IP addresses and what kind of place they are. Nothing here touches the network. */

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

/* An IPv6 address that wraps an IPv4 one has the class of that. */
enum address_class address_classify(const union address *address);

/* Reads a numeric address. */
bool address_parse(union address *address, const char *text);

/* Whether address is in a range such as "10.0.0.0/8". A bare address is a range of one. */
bool address_within(const union address *address, const char *range);

union address address_loopback(int family, int port);

/* Whether a host name means this machine without being looked up. */
bool address_names_loopback(const char *name);

/* Finding and reaching hosts from outside the sandbox. */

/* A new array of union address, never empty. */
int dial_resolve(const struct host *host, GArray **addresses, struct ws_error *err);

/* Whether all are public, and none belongs to this machine. */
bool dial_all_public(const GArray *addresses);

/* Returns a socket to the address that answers first. */
int dial_any(const GArray *addresses);
