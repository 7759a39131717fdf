#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* Paths as text: absolute, any length, any bytes, no "." or "..", no trailing slash. */

/* These return new strings. */
char *path_join(const char *dir, const char *name);
char *path_parent(const char *path);

/* Rewrites a path within from to the same place within to. */
char *path_rebase(const char *path, const char *from, const char *to);

/* For people: the path with "~" in place of home. */
char *path_abbreviate(const char *path, const char *home);

/* The absolute form of any path, with symlinks resolved as far as it exists. */
char *path_resolve(const char *path);

/* The directory in which the user typed paths, as a new string; NULL if it has been removed. */
char *path_cwd(void);

/* Replaces that by dir, which need not exist and must outlast its use. "" stands for none. */
void path_set_cwd(const char *dir);

/* The last component. This path may be relative. */
const char *path_name(const char *path);

/* What follows dir in path: "" for dir itself, NULL for a path outside it. */
const char *path_below(const char *path, const char *dir);

/* Whether path is dir or lies below it. */
bool path_within(const char *path, const char *dir);

/* How many bytes a and b have in common at their start. */
size_t path_shared(const char *a, const char *b);
/* The length of the longest path within which both lie; for "/" it may be 0. */
size_t path_common(const char *a, const char *b);

/* Like strcmp(), but everything below a directory follows it at once. */
int path_compare(const char *a, const char *b);

/* The same, to sort an array of paths. */
int path_compare_elements(const void *a, const void *b);

/* The first component of path that is ".git" in any letter case, or NULL. */
const char *path_git_component(const char *path);

/* Apply looks each path up from the top, so a chain of directories costs its depth squared. */
#define APPLY_DEPTH_MAX 500
#define APPLY_PATH_KIB 16

/* Whether a path is deeper or longer than apply accepts. TOO_DEEP says so in a message. */
bool path_is_too_deep(const char *path);

#define TOO_DEEP                                                                                   \
	"more than " G_STRINGIFY(APPLY_DEPTH_MAX) " levels deep, or longer than " G_STRINGIFY(     \
		APPLY_PATH_KIB) " KiB"

/* The type that lstat() would find, or 0. At a mount point, this does not wait for the server. */
mode_t path_mode(const char *path);

/*
 * These search arrays that are in path_compare() order. The first returns the index of the first
 * element at or after path. Each element points to a struct that has its path at offset.
 */
guint sorted_position(const GPtrArray *elements, size_t offset, const char *path);

/* Whether path is, or lies below, the last of paths. */
bool sorted_last_contains(const GPtrArray *paths, const char *path);

/* Returns the one of paths that is path or its ancestor, or NULL. None may lie below another. */
const char *sorted_ancestor(const GPtrArray *paths, const char *path);

/* Adds copies of path and its ancestors to a set, stopping at the first that it has already. */
void paths_add_with_parents(GHashTable *paths, const char *path);
