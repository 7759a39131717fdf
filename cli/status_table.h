#pragma once

#include "status.h"

/* An outline's rows as aligned lines: kind, name, line counts, remarks. */
struct table;

/* Takes at most limits[section] rows of each section. */
struct table *table_new(const struct outline *outline, const guint limits[SECTION_COUNT]);
void table_free(struct table *table);
DEFINE_SCOPED(table, table_free)

void table_print(const struct table *table, enum section section, const struct stream *stream);
