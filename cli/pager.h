#pragma once

#include "workspace.h"

/* Pages standard output, as git does. */

/* On a terminal, starts the pager that git would use in the project. changes may be NULL. */
void pager_start(const struct changes *changes);

/* Ends the output, and waits until the user has quit the pager. Does nothing without one. */
void pager_finish(void);

/* From now on, SIGPIPE ends the program quietly with this exit code. */
void pager_allow_leaving(int code);
