#pragma once

#include "apply/select.h"

/* Asks about each of picks on standard input, hunk by hunk. Returns new picks: the chosen ones. */
GArray *ask_about_picks(const struct changes *changes, const GArray *picks);
