#pragma once

/* Searches in arrays that are in path_compare() order. */

#include <glib.h>
#include <stdbool.h>

/*
 * The index of the first element at or after path. Those within path follow from there. Each
 * element is a struct that has its path at offset.
 */
guint sorted_position(const GPtrArray *elements, size_t offset, const char *path);

/* Whether path is, or lies below, the last of paths. */
bool sorted_last_holds(const GPtrArray *paths, const char *path);
/* Of paths, none of which lies below another, the one that path is or lies below; or NULL. */
const char *sorted_holder(const GPtrArray *paths, const char *path);
