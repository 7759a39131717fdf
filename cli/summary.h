#pragma once

#include "workspace.h"

/*
 * The short version of status, on standard error: what is pending, what of it is dangerous, and
 * what to type next. named says that the user chose the
 * workspace with -w. A failure is only mentioned.
 */
void summary_print(struct ws_workspace *ws, bool changed_nothing, bool named);
