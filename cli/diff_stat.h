#pragma once

#include "style.h"

#include "changes/listing.h"

/* diff --stat, in lines of at most that many columns where names allow. */
void print_diff_stat(const struct ws_listing *listing, int columns, const struct stream *stream);
