#pragma once

#include "policies.h"

#include "overlay/overlay.h"

/*
 * Writes to a layer as a sandboxed program would, without a mount. Names are as in scratch.h, and
 * a call that fails fails the test.
 */

void view_open(const struct store *store, const struct policy *policy);
void view_open_observed(const struct store *store, const struct policy *policy,
			const struct overlay_observer *observer);

/* For calls to the tree itself. Nodes are held until the view closes. */
struct overlay *view_tree(void);
struct node *view_node(const char *name);

/* Saves all that was written. Does nothing if no view is open. */
void view_close(void);

/* These three create missing parents. A file that exists is written in place. */
void view_write(const char *name, const char *text);
void view_mkdir(const char *name);
void view_symlink(const char *name, const char *target);

void view_chmod(const char *name, mode_t permissions);
void view_link(const char *name, const char *new_name);
void view_rename(const char *name, const char *new_name);

/* Removes a file or an empty directory. */
void view_remove(const char *name);
