#pragma once

#include "store/store.h"

/*
 * Packing replaces a large content that only history holds with a delta against a later version of
 * its file. content_open() hides that from readers. Present contents stay plain files.
 */

/* Whether store_pack() has work: large files were replaced, or the layer is still of format 1. */
bool store_pack_is_due(struct store *store);

/*
 * Outside a transaction, also while the layer is mounted: packs what frozen generations have
 * replaced since the last call that succeeded. It leaves the contents that are present in one of
 * forks (struct store), the other layers that use this one's pool.
 */
int store_pack(struct store *store, const GPtrArray *forks);

/*
 * In an edit: unpacks the contents that the current generation has brought back. Fails with
 * -ENOSPC before it starts if there is no room for them all. A damaged one is recorded as such.
 */
int store_unpack_present(struct store *store);
