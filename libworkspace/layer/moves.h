#pragma once

#include "diff.h"

/* What renaming real directories, all at once, does to paths. */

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

/* Whether dir itself is renamed. */
bool moves_start_at(const struct moves *moves, const char *dir);

/* Whether path is such a directory, or lies in one. */
bool moves_take(const struct moves *moves, const char *path);

/* Adds to a set each struct move whose old, or whose new, directory holds path. */
void moves_mark_from(const struct moves *moves, const char *path, GHashTable *marked);
void moves_mark_to(const struct moves *moves, const char *path, GHashTable *marked);
