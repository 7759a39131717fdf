#pragma once

#include "ops/checkpoint.h"
#include "policy/options.h"
#include "session/workspace.h"

#include <jansson.h>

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

/* Calls gitstate_unpin(). A failure does not stop a verb, so it only goes to the callbacks. */
void unpin_git(struct ws_workspace *ws);

/* policy_load() for the workspace's project. Warns of settings that can have no effect. */
int load_policy(struct policy **out, const struct ws_workspace *ws,
		const struct option_value *settings, const char *command, struct ws_error *err);

/* What to type to allow the host or file of a "blocked" event. A new string; NULL if nothing. */
char *remedy_for(const struct policy *policy, const json_t *blocked);

/*
 * Merely reading a database can copy it into the layer, where it would hide the rows that the user
 * adds later. This drops each database whose rows are those of its base. It does nothing while the
 * workspace is mounted, since a program inside may have one open.
 */
int databases_release(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);
