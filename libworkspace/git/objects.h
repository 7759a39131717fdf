#pragma once

#include "git/git.h"

#include <stdint.h>
#include <sys/stat.h>

/* Git's objects, read and written many at a time. */

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64

enum {
	MODE_TREE = 040000,
	MODE_FILE = 0100644,
	MODE_PROGRAM = 0100755,
	MODE_SYMLINK = 0120000,
	MODE_SUBMODULE = 0160000,
};

/* What a tree or an index has at a path. */
struct tree_entry {
	uint32_t mode; /* 0: nothing */
	char id[SHA256_DIGITS + 1];
};

struct tree_entry tree_entry_make(uint32_t mode, const char *id);
bool tree_entry_equal(const struct tree_entry *a, const struct tree_entry *b);

/* An empty table from a path to its struct tree_entry. tree_entries_get() gives nothing for a
 * missing path. */
GHashTable *tree_entries_new(void);
void tree_entries_put(GHashTable *tree_entries, const char *path, struct tree_entry tree_entry);
struct tree_entry tree_entries_get(GHashTable *tree_entries, const char *path);

/* The hash by which the repository names objects. Without a repository, git's default. */
GChecksumType git_object_hash(const struct git_repo *repo);

/* Whether text starts with an object id of that many digits. */
bool is_object_id(const char *text, size_t digits);

/* The id that an object of this type and content has, as a new string. NULL content is empty. */
char *object_id(const char *type, GBytes *content, size_t digits);

/* An empty array of GBytes, which may also hold NULL. */
GPtrArray *contents_new(void);

/* The contents of the objects with these ids, in order. */
int objects_read(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
		 struct ws_error *err);

/* The same, with NULL for an object that the repository lacks. */
int objects_read_present(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
			 struct ws_error *err);

/* Runs a git that writes count objects. None gets its name before its bytes are on disk. */
int objects_run_writer(const struct git_repo *repo, const struct git_call *call, size_t count,
		       struct ws_error *err);

/* Stores the contents as they are, by way of files in the directory scratch. */
int objects_write(const struct git_repo *repo, const char *type, const GPtrArray *contents,
		  const char *scratch, struct ws_error *err);

/*
 * Copies what tips reach and known ones do not, as a pack that is checked on arrival: nothing
 * that from holds is trusted. Both are lines of ids; known may be NULL, or name lost objects.
 */
int objects_transfer(const struct git_repo *from, const struct git_repo *to, const GString *tips,
		     const GString *known, struct ws_error *err);

/* Options that make git sync the objects and refs that it writes. */
#define GIT_DURABLY "-c", "core.fsync=loose-object,reference"

/*
 * A temporary object directory, whose objects join the repository's once they are on disk. Written
 * in place without a sync, an object could be empty after a power cut. Git would take it for
 * present, and never write it again.
 */
struct quarantine {
	char *dir;
	char *objects; /* the repository's, which is an alternate of dir */
};

int quarantine_open(struct quarantine **out, const char *objects, struct ws_error *err);
int quarantine_migrate(const struct quarantine *quarantine, struct ws_error *err);

/* Drops what has not migrated. */
void quarantine_close(struct quarantine *quarantine);
DEFINE_SCOPED(quarantine, quarantine_close)
