#pragma once

#include "git/git.h"

#include <stdint.h>
#include <sys/stat.h>

/* Reads and writes git's objects, many in one run of git. */

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64

enum {
	MODE_TREE = 040000,
	MODE_FILE = 0100644,
	MODE_EXECUTABLE = 0100755,
	MODE_SYMLINK = 0120000,
	MODE_SUBMODULE = 0160000,
};

/* The mode and object id that a tree or an index has at a path. */
struct tree_entry {
	uint32_t mode; /* 0: the path does not exist */
	char id[SHA256_DIGITS + 1];
};

struct tree_entry tree_entry_make(uint32_t mode, const char *id);
bool tree_entry_equal(const struct tree_entry *a, const struct tree_entry *b);

/* A table from a path to its struct tree_entry. For a missing path, _get() gives mode 0. */
GHashTable *tree_entries_new(void);
void tree_entries_put(GHashTable *tree_entries, const char *path, struct tree_entry tree_entry);
struct tree_entry tree_entries_get(GHashTable *tree_entries, const char *path);

/* The repository's hash function. If repo is NULL, git's default. */
GChecksumType git_object_hash(const struct git_repo *repo);

/* Whether text starts with an object id of that many digits. */
bool is_object_id(const char *text, size_t digits);

/* Computes the id of an object, as a new string. NULL content counts as empty. */
char *object_id(const char *type, GBytes *content, size_t digits);

/* An empty array of GBytes, which may also hold NULL. */
GPtrArray *contents_new(void);

/* Reads the contents of the objects with these ids, in order. Fails if one is missing. */
int objects_read(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
		 struct ws_error *err);

/* The same, but gives NULL for a missing object. */
int objects_read_present(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
			 struct ws_error *err);

/* Runs a git command that writes count objects. Each is on disk before it gets its final name. */
int objects_run_writer(const struct git_repo *repo, const struct git_call *call, size_t count,
		       struct ws_error *err);

/* Stores each of contents as an object, unfiltered. Temporary files go in the directory scratch. */
int objects_write(const struct git_repo *repo, const char *type, const GPtrArray *contents,
		  const char *scratch, struct ws_error *err);

/*
 * Copies the objects that are reachable from tips but not from known. from is not trusted: the pack
 * is checked by fsck and for connectivity. tips and known have one id on each line. known may be
 * NULL, and may name missing objects.
 */
int objects_transfer(const struct git_repo *from, const struct git_repo *to, const GString *tips,
		     const GString *known, struct ws_error *err);

/* Options that make git sync the objects and refs that it writes. */
#define GIT_DURABLY "-c", "core.fsync=loose-object,reference"

/*
 * A temporary object directory, as in git-receive-pack(1). Its objects move into the repository
 * only once they are on disk. An object written in place without a sync could be empty after a
 * power cut; git would take it for present, and never write it again.
 */
struct quarantine {
	char *dir;
	char *objects; /* the repository's, which is an alternate of dir */
};

int quarantine_open(struct quarantine **out, const char *objects, struct ws_error *err);

/* Syncs the objects, and moves them into the repository. */
int quarantine_migrate(const struct quarantine *quarantine, struct ws_error *err);

/* Deletes the objects that have not been migrated. */
void quarantine_close(struct quarantine *quarantine);
DEFINE_SCOPED(quarantine, quarantine_close)
