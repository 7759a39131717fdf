#pragma once

#include "changes/changes.h"

/* Real directories that are renamed whole: which ones, and what they do to paths. */

/* Lookups in an array of struct move, which must outlive them. */
struct moves;

struct moves *moves_index(const GArray *list);
void moves_free(struct moves *moves);
DEFINE_SCOPED(moves, moves_free)

/* Where the real file at path ends up, unless another directory takes the place. A new string. */
char *moves_destination(const struct moves *moves, const char *path);

/* The path whose real file would end up at path, as a new string; NULL if there is none. */
char *moves_source(const struct moves *moves, const char *path);

/* Whether the real file at from ends up at to. */
bool moves_carry(const struct moves *moves, const char *from, const char *to);

/* Appends to list those of the scan's moves that taken, a set of struct change, takes whole. */
void moves_choose(GArray *list, const struct changes *changes, GHashTable *taken);

/* Once the list's moves are made: adds a line for each hidden file that no rule hides any more. */
void moves_warn_of_revealed(const struct scan *scan, const GArray *list, GPtrArray *warnings);

/* Whether a change is a file below a .git that only went along with a directory above that. */
bool change_rides_along(const struct changes *changes, const struct change *change);
