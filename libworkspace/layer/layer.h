#pragma once

#include "diff.h"

/*
 * Reads and edits the layer by path, directly in the store. Edits need a write transaction, and
 * create missing parent directories in the view.
 */
struct layer;

struct layer *layer_open(struct store *store, const struct policy *policy);
void layer_close(struct layer *layer);
DEFINE_SCOPED(layer, layer_close)

/* Looks up path in the view; mode 0 if nothing is there. out's strings last as long as layer. */
int layer_view(struct layer *layer, const char *path, struct version *out);

/* Lists the names that have an entry or a whiteout in a directory of the view. */
int layer_names(struct layer *layer, const char *dir, GPtrArray **out);

/* Drops all entries and bases at and below path, so that the view shows the real files there. */
int layer_discard(struct layer *layer, const char *path);

/* Makes dir a merged directory: the names of the real one show beside the layer's own. */
int layer_merge_real(struct layer *layer, const char *dir);

/* Puts wanted at path in the view; mode 0 deletes. An existing directory keeps its children. */
int layer_put(struct layer *layer, const char *path, const struct version *wanted);

/* Sets path's base; mode 0 removes it. Give a fingerprint only if the real file equals base. */
int layer_set_base(struct layer *layer, const char *path, const struct version *base);

/* Copies a version's data from its origin into a new content, and points the version at that. */
int layer_import(struct layer *layer, struct version *version);

/* Stores bytes in a new content, and points a regular file's version at that. */
int layer_import_bytes(struct layer *layer, struct version *version, GBytes *bytes);
