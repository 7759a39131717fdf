#pragma once

#include "overlay.h"

#include <sys/inotify.h>

/*
 * What the daemon needs to raise inotify events for the changes that no program made through the
 * mount. The overlay reports each name that may have changed, and later says which events fit.
 * Call none of these functions during a reload or a change of rules.
 */

/* Names a node without holding it. The node may have been freed since. */
struct node_ref {
	const struct node *node;
	uint32_t serial;
};

struct view_change {
	char *path;          /* in the view */
	struct node_ref dir; /* the parent; for a rescan, the directory itself */
	struct node_ref old; /* the node that had the name, if any */
	uint32_t mask;       /* the real file's inotify events */
	int64_t since;       /* the real file changed after this time */

	/* What had the name. The mode is 0 for nothing, and only a type unless by_command. */
	struct {
		uint32_t mode;
		int64_t size, mtime, content;
		bool is_new; /* the sandbox made it */
	} before;

	bool by_command;
	bool is_rescan; /* any name in the directory may have changed */
	bool is_guess;  /* from a rescan: it has changed if it is gone, or if its ctime says so */
};

/* Reports each name of a rescan's directory to the observer, as a guess. */
void overlay_rescan(struct overlay *overlay, const struct view_change *rescan);

/*
 * Compares a change with the view as it is now, and returns the events to raise. IN_DELETE_SELF is
 * for the old node. A hidden name gets none.
 */
uint32_t overlay_events_of(struct overlay *overlay, const struct view_change *change);

struct peek {
	struct found found;
	bool is_known;        /* the kernel has the node already, so a program may be using it */
	struct node_ref gone; /* with -ENOENT: the directory that had the name */
	bool is_fixed;        /* that one is a root or lies above a mount, and must stay hashed */
};

/* A lookup that starts no prefetch, and leaves a directory its node in case it comes back. */
int overlay_peek(struct overlay *overlay, struct node *dir, const char *name, struct peek *peek);

/*
 * Finds a stand-in for a missing name: a node that is not in the view, and that the kernel must not
 * cache. That is old if it is still in memory, or else a new one of that type. It is held.
 */
void overlay_stand_in(struct overlay *overlay, const struct node *dir, const char *name,
		      struct node_ref old, uint32_t type, struct found *found);

/* Makes up attributes for a directory that is not in the view. -ESTALE for any other node. */
int overlay_stand_in_attrs(struct overlay *overlay, struct node *node, struct found *found);
