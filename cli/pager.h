#pragma once

#include "git/git.h"

/* Sends standard output through the pager that git would use in repo, which may be NULL. */
void pager_start(const struct git_repo *repo);

/* Ends the output, and waits until the reader has left the pager. Harmless without one. */
void pager_finish(void);

/* From now on, a reader that goes away ends the program quietly, with this exit code. */
void pager_allow_leaving(int code);
