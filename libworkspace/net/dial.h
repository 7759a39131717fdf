#pragma once

#include "net/address.h"
#include "policy/hosts.h"

/* Finding and reaching hosts from outside the sandbox. */

/* A new array of union address, never empty. */
int dial_resolve(const struct host *host, GArray **addresses, struct ws_error *err);

/* Whether all are public, and none belongs to this machine. */
bool dial_all_public(const GArray *addresses);

/* Returns a socket to the address that answers first. */
int dial_any(const GArray *addresses);
