#pragma once

#include "net/http.h"
#include "net/stream.h"

/* Carries a connection both ways at once, however long it idles, until both sides have ended. */

void relay_bytes(struct stream *client, struct stream *server);

/* The body of one request, whose head has been sent, and its response. */
void relay_exchange(struct stream *client, struct stream *server, const struct request *request);
