#pragma once

#include "ops/checkpoint.h"

/*
 * The one request that a sandbox can make: a checkpoint. It is one message, "checkpoint", a
 * newline and the label; with "hook" as the first word, it does not wait for the disk. The answer
 * is one message: the number, or 0 and a space and why not.
 */

/* Inside: asks the supervisor at socket_path. label may be NULL. Returns the number. */
int64_t inside_ask(const char *socket_path, const char *label, bool is_hook, struct ws_error *err);

/* Outside: answers one connection. workspace is a struct ws_workspace. */
void inside_serve(int connection, void *workspace);

/* The label of a request as one line of at most LABEL_BYTES_MAX, or NULL for no such request. */
char *inside_parse(const char *message, size_t size);
