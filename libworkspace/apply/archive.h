#pragma once

#include "apply/journal.h"

/*
 * The private history: a bare git repository in the state directory, for applied files that no
 * repository of the user's takes. Its paths are relative to /.
 */

/* Whether a file at path is worth a place there: no bulk, and a name that git can hold. */
bool archive_accepts(const char *path);

/*
 * Commits the journal's archived effects as they were, then as they are. It may be repeated.
 * If there are any, *place is the repository's path. -EUCLEAN says that they were committed after a
 * repair, which err describes.
 */
int archive_record(const struct ws_workspace *ws, const struct journal *journal, char **place,
		   struct ws_error *err);
