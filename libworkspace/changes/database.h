#pragma once

#include "layer/layer.h"

/*
 * Treats a SQLite database and its sidecar files (-wal, -journal, -shm) as one file, since one
 * copy's log corrupts another copy. A database is recognised by its header, not its name.
 */

enum sidecar {
	SIDECAR_WAL,
	SIDECAR_JOURNAL,
	SIDECAR_SHM, /* only an index of the -wal, which SQLite makes anew */
	SIDECARS,
};

/* The files of a database at one time; mode 0 where there is none. */
struct database {
	struct version main, sidecars[SIDECARS];
};

/* These return new paths; the second gives NULL if path is not named like a sidecar. */
char *database_sidecar_path(const char *path, enum sidecar which);
char *database_main_path(const char *path);

/* Checks the header. Reads nothing unless the size is a whole number of pages. */
bool version_is_database(struct store *store, const struct version *version);

/* Whether the entry's base or view is a database. */
bool diff_entry_is_database(const struct layer_diff *diff, const struct diff_entry *entry);

/* If entry is a sidecar, the diff entry of its database; else NULL. */
const struct diff_entry *database_of_sidecar(const struct layer_diff *diff,
					     const struct diff_entry *entry);

/* If the diff has a sidecar at path, the path of its database; else path itself. */
const char *database_path_for(const struct layer_diff *diff, const char *path);

/* Whether entry is a sidecar that holds and held no rows, such as any reader leaves behind. */
bool database_is_empty_sidecar(const struct layer_diff *diff, const struct diff_entry *entry);

/* The database at path with that main file, and the sidecars in the diff's base or view. */
struct database database_in_base(const struct layer_diff *diff, const char *path,
				 const struct version *main);
struct database database_in_view(const struct layer_diff *diff, const char *path,
				 const struct version *main);

/* The same with the real sidecars. Their strings are put in strings. */
struct database database_in_real(const char *path, const struct version *main,
				 GStringChunk *strings);

/* Whether SQLite would replay that sidecar: a -wal that is not empty, or a hot -journal. */
bool database_replays(struct store *store, const struct database *database, enum sidecar which);
bool database_has_log(struct store *store, const struct database *database);

/* Whether both have the same bytes or the same rows. If that cannot be told, they differ. */
bool databases_agree(struct store *store, const struct database *a, const struct database *b);

/* Whether the database at entry has the mode and the rows of its base, even if it was written. */
bool database_is_unchanged(const struct layer_diff *diff, const struct diff_entry *entry);

/* Calls layer_discard() for a database and its sidecars. */
int database_discard(struct layer *layer, const char *path);
