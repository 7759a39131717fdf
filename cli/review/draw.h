#pragma once

#include "view.h"

/* Draws the whole screen of a review; context is a struct view. */
void draw_view(void *context);
