#pragma once

#include "changes/changes.h"

/* A group is a set of changes that are applied together or not at all. Groups may overlap. */

enum group_kind {
	GROUP_MOVE,      /* a file's new name, and the deletion of its old one */
	GROUP_SUCCESSOR, /* a change, and a second that it needs, which may also go alone */
	GROUP_PACKAGE,   /* an installed package with guarded files; picked files may go alone */
	GROUP_GIT_DIR,   /* all changes to a bare repository */
};

struct change_group {
	struct change_group *next;
	enum group_kind kind;
	guint count;
	struct change *members[];
};

/* Adds to a set of changes the rest of each move or bare repository of which it has a part. */
void groups_complete(const struct changes *changes, GHashTable *set);

/*
 * Removes from a set of changes the members of each incomplete group. Those in the set picked may
 * stay without their package. Returns a new map from each removed change to one that it lacked.
 */
GHashTable *groups_drop_partial(const struct changes *changes, GHashTable *set, GHashTable *picked);

/*
 * Joins both halves of a move into one rename for display; its moved_from and moved_to are the
 * halves. Returns any other change as it is, and also a move that replaces a file.
 */
struct change *change_as_rename(const struct changes *changes, const struct change *change);
