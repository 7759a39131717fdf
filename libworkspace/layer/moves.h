#pragma once

#include "diff.h"

/* Maps paths across a set of directory renames that all happen at once. */

/* An index of an array of struct move. The array must outlive it. */
struct moves;

struct moves *moves_index(const GArray *list);
void moves_free(struct moves *moves);
DEFINE_SCOPED(moves, moves_free)

/* Returns, as a new string, the path that the real file at path has after the moves. */
char *moves_destination(const struct moves *moves, const char *path);

/* The reverse: the old path of what the moves leave at path, or NULL if they leave it empty. */
char *moves_source(const struct moves *moves, const char *path);

/* Whether the real file at from is at to after the moves. The two may be equal. */
bool moves_carry(const struct moves *moves, const char *from, const char *to);

/* Whether one of the moves renames dir itself. */
bool moves_start_at(const struct moves *moves, const char *dir);

/* Whether one of the moves renames path or an ancestor of it. */
bool moves_take(const struct moves *moves, const char *path);

/* Adds to the set marked each struct move whose from, or whose to, is path or an ancestor. */
void moves_mark_from(const struct moves *moves, const char *path, GHashTable *marked);
void moves_mark_to(const struct moves *moves, const char *path, GHashTable *marked);
