#pragma once

#include "layer/layer.h"

/* Files that the policy marks keep are outside history: an old login token must not come back. */
struct kept;

/* Before an edit that turns time back: notes the kept files that are not yet on the real disk. */
int kept_note(struct kept **out, struct store *store, const struct policy *policy);
void kept_free(struct kept *kept);
DEFINE_SCOPED(kept, kept_free)

/* After it: the layer holds those again, and no others. With a NULL kept it holds none. */
int kept_reinstate(const struct kept *kept, struct store *store, const struct policy *policy);
