#pragma once

#include <glib.h>

/* Making writes durable without waiting for the disk once per file. */

/* Syncs one file or directory. */
int sync_path(const char *path);

/* Makes path's name durable, or its removal. */
int sync_parent(const char *path);

/* Syncs a directory and all below it. */
int sync_tree(const char *dir);

/* A new set of paths to sync together; it owns them. */
GHashTable *sync_batch_new(void);

/* Takes over path. */
void sync_batch_add(GHashTable *batch, char *path);

/* Syncs a few paths one by one. Returns -E2BIG if their whole file systems are to be synced. */
int sync_batch_flush(GHashTable *batch);
