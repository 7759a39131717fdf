#pragma once

#include "base/error.h"
#include "base/real.h"
#include "base/scoped.h"

/*
 * A workspace's layer on disk: rows in SQLite (rows.h), contents in plain files (content.h),
 * checkpoints and the log (log.h). A handle is one connection, for one thread at a time.
 *
 * Functions without a ws_error leave the cause in the handle, for store_fail().
 */
struct store;

#define STORE_FORMAT 2

/* Files up to this size are merged, and keep a copy of their base. */
#define MERGE_SIZE_MAX ((int64_t)16 * 1024 * 1024)

/* A generation in which the layer is always empty, and one that stands for the present. */
#define GENERATION_EMPTY 1
#define GENERATION_NOW INT64_C(2147483646)

/* The next numbers to allocate. Each commit saves them. */
struct counters {
	int64_t generation; /* the one being written */
	int64_t created;    /* when the layer was made; no base was taken before that */
	int64_t next_node;
	int64_t next_content;
	int64_t thaw; /* contents from here to next_content may be written; others are frozen */
};

/* Opens the layer in dir, whose contents are below content_dir. -ENOENT if there is none. */
int store_open(struct store **out, const char *dir, const char *content_dir, struct ws_error *err);

/* Makes a layer in the existing directory dir. With a NULL dir it is empty and in memory. */
int store_create(struct store **out, const char *dir, const char *content_dir,
		 struct ws_error *err);

/* The format that the layer has now. An older one is read and written as it is. */
int store_format(struct store *store);

/* Outside a transaction: migrates the layer to STORE_FORMAT, which earlier releases refuse. */
int store_upgrade(struct store *store);

/* A second connection to the same layer. */
int store_reopen(struct store **out, const struct store *store, struct ws_error *err);

void store_close(struct store *store);
DEFINE_SCOPED(store, store_close)

/* The directory of the layer; NULL if it is in memory. */
const char *store_dir(const struct store *store);

/* A number that changes whenever another connection commits. */
int64_t store_data_version(struct store *store);

/* A new path: the directory beside the layer for temporary files. */
char *store_scratch_dir(const struct store *store);

/* Whether its database is no longer at the path from which it was opened. */
bool store_is_removed(struct store *store);

/* When the layer in dir was last written, or 0. */
int64_t store_last_write(const char *dir);

/* The disk space of its database. */
int64_t store_disk_size(const struct store *store);

/* Fills err with the text and the cause of rc, and returns rc. */
int store_fail(struct store *store, struct ws_error *err, int rc, const char *what);

/* A write transaction. It loads the counters; committing saves them. */
int store_begin(struct store *store);
int store_commit(struct store *store, bool durable);
void store_abort(struct store *store);

/* Makes this connection's commits durable. */
int store_sync(struct store *store);

/* Reads between these two see one snapshot. They nest, also in a write transaction. */
int store_read_begin(struct store *store);
void store_read_end(struct store *store);

/* As of the latest store_begin() or store_load_counters(). */
struct counters *store_counters(struct store *store);
int store_load_counters(struct store *store);

/* In a transaction: starts the next generation. Returns the one that is now frozen. */
int64_t store_freeze(struct store *store);

/* Named values. *value is a new string, or NULL if there is none; setting NULL removes one. */
int store_setting(struct store *store, const char *key, char **value) G_GNUC_WARN_UNUSED_RESULT;
int store_set_setting(struct store *store, const char *key, const char *value);

/* The same for numbers that are not negative; one that is not set is 0. */
int64_t store_number(struct store *store, const char *key);
int store_set_number(struct store *store, const char *key, int64_t value);

/* The keys that start with prefix, whole and sorted. The array owns them. */
GPtrArray *store_settings(struct store *store, const char *prefix);

/* Copies a layer as of one commit to the empty directory dir. Others may write meanwhile. */
int store_copy(struct store *store, const char *dir);

/*
 * In a transaction of such a copy: drops its past rows, its checkpoints and its log, but for the
 * applies, which record the commits that were applied. Returns the id of the latest event that it
 * had.
 */
int64_t store_forget_past(struct store *store);
