#pragma once

#include "changes/database.h"

/*
 * Whether two databases have the same schema, version numbers and rows. False if either is damaged
 * or too large, or if it takes too long. SQLite sees only private copies: opening a database
 * replays its log.
 */
bool same_rows(struct store *store, const struct database *a, const struct database *b);
