#pragma once

#include "requests.h"

/* The kernel's requests about the workspace's /tmp. Their context is a struct tmp. */
extern const struct fuse_lowlevel_ops tmp_handlers;
