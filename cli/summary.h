#pragma once

#include "session/workspace.h"

/*
 * The short version of status, on standard error: what is pending, what of it is dangerous, and
 * what to type next. start is the generation that the run met; named says that the user chose the
 * workspace with -w. A failure is only mentioned.
 */
void summary_print(struct ws_workspace *ws, int64_t start, bool named);
