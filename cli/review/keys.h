#pragma once

#include "view.h"

/* Shows the review and obeys keys. Returns true to confirm the marks, and false to quit. */
bool browse(struct view *view);
