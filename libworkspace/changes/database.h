#pragma once

#include "layer/layer.h"

/*
 * A SQLite database is one unit with its side files: the log of one copy, replayed on another,
 * corrupts it. A database is known by its header, whatever it is called.
 */

enum side_file {
	SIDE_WAL,
	SIDE_JOURNAL,
	SIDE_SHM, /* only an index of the -wal, which SQLite makes anew */
	SIDE_FILES,
};

/* The files of a database at one time; mode 0 where there is none. */
struct database {
	struct version main, sides[SIDE_FILES];
};

/* These return new paths; the second NULL if path has no side file's name. */
char *database_side_path(const char *path, enum side_file side);
char *database_main_path(const char *path);

/* Reads nothing unless the size is a whole number of pages. */
bool version_is_database(struct store *store, const struct version *version);

/* Whether either side of the touch is a database. */
bool diff_entry_is_database(const struct layer_diff *diff, const struct diff_entry *entry);

/* The touch of the database that touch is a side file of, or NULL. */
const struct diff_entry *database_of_side(const struct layer_diff *diff,
					  const struct diff_entry *entry);

/* For a side file that the scan touches, the path of its database. Otherwise path itself. */
const char *database_path_for(const struct layer_diff *diff, const char *path);

/* Whether touch is a side file that never holds or held rows, as any reader leaves behind. */
bool database_is_stray(const struct layer_diff *diff, const struct diff_entry *entry);

/* The database at path with that main file, and the side files of the scan's base or view. */
struct database database_in_base(const struct layer_diff *diff, const char *path,
				 const struct version *main);
struct database database_in_view(const struct layer_diff *diff, const char *path,
				 const struct version *main);

/* The same with the real side files. Their strings are put in strings. */
struct database database_in_real(const char *path, const struct version *main,
				 GStringChunk *strings);

/* Whether SQLite would replay that side file: a -wal that is not empty, or a hot -journal. */
bool database_replays(struct store *store, const struct database *database, enum side_file side);
bool database_has_log(struct store *store, const struct database *database);

/* Whether both have the same bytes or the same rows. If that cannot be told, they differ. */
bool databases_agree(struct store *store, const struct database *a, const struct database *b);

/* Whether the touch is a database that was written, but has the mode and rows of its base. */
bool database_is_unchanged(const struct layer_diff *diff, const struct diff_entry *entry);

/* layer_follow() for a database and its side files. */
int database_follow(struct layer *layer, const char *path);
