#pragma once

#include "requests.h"

/* Answers the kernel's first request, which settles the protocol's features. */
int handshake(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err);
