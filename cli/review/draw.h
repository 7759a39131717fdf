#pragma once

#include "view.h"

/* Draws the whole screen of a review; view is a struct view. */
void draw_view(void *view);
