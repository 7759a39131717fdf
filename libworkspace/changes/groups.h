#pragma once

#include "changes/changes.h"

/* Changes that are taken together or left together. One change may be in several units. */

enum unit_kind {
	UNIT_MOVE,      /* a file's new name, and the deletion of its old one */
	UNIT_SUCCESSOR, /* what needs the place of such a deletion, which may also go alone */
	UNIT_PACKAGE,   /* one with flagged files; a file that the user picks still goes alone */
	UNIT_GIT_DIR,   /* one that is not called .git */
};

struct unit {
	struct unit *next;
	enum unit_kind kind;
	guint count;
	struct change *members[]; /* the others follow the first */
};

/* Adds to a set of changes the rest of each move or git directory that it has a part of. */
void units_complete(const struct changes *changes, GHashTable *set);

/*
 * Removes from a set of changes each unit that it has only a part of. picked is the set of those
 * that may leave their package. Returns a map from each removed change to one that it lacked.
 */
GHashTable *units_drop_partial(const struct changes *changes, GHashTable *set, GHashTable *picked);

/*
 * For people, both halves of a move as one rename, whose moved_from and moved_to are the halves.
 * Any other change is returned as it is, and so is a move that replaces a file.
 */
struct change *change_as_rename(const struct changes *changes, const struct change *change);
