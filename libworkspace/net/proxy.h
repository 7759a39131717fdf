#pragma once

#include "net/acl.h"
#include "net/stream.h"

/* Serves one connection to the HTTP proxy, to its end: a tunnel, or a single request. */
void proxy_serve(struct acl *acl, struct stream *client);
