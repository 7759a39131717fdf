#pragma once

#include "diff.h"

/*
 * Changes the layer by path, straight in the store: how verbs write. Use it inside a write
 * transaction. Directories on the way to a path are created in the view as needed.
 */
struct layer;

struct layer *layer_open(struct store *store, const struct policy *policy);
void layer_close(struct layer *layer);
DEFINE_SCOPED(layer, layer_close)

/* What the view has at path now. Its strings live as long as the layer. */
int layer_view(struct layer *layer, const char *path, struct version *out);

/* The names that the layer has added to, replaced in or deleted from a directory of the view. */
int layer_names(struct layer *layer, const char *dir, GPtrArray **out);

/* Drops all that the layer has at and below path, which then follows the real files. */
int layer_follow(struct layer *layer, const char *path);

/* Has the names in the real directory at dir show beside those that the layer has there. */
int layer_join_real(struct layer *layer, const char *dir);

/* Puts wanted at path in the view; mode 0 deletes. A directory keeps what is in it. */
int layer_put(struct layer *layer, const char *path, const struct version *wanted);

/* Replaces a touched path's base. Its print must be zero unless the real file equals it. */
int layer_set_base(struct layer *layer, const char *path, const struct version *base);

/* Copies the bytes of a version from its origin, which may be any file, into the store. */
int layer_import(struct layer *layer, struct version *version);

/* Stores bytes as the content of a regular file's version. */
int layer_import_bytes(struct layer *layer, struct version *version, GBytes *bytes);
