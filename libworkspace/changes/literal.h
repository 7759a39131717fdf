#pragma once

#include "changes/hunks.h"
#include "layer/version.h"

/* A file's whole content in git's terms, read a block at a time. */

/* The id of its blob in hex, as a new string; zeros if there is no file; NULL if unreadable. */
char *literal_id(struct store *store, const struct version *version, GChecksumType hash);

/* One half of a binary patch. If reading fails it ends early, and git refuses it. */
int literal_render(struct store *store, const struct version *version,
		   const struct line_sink *sink);
