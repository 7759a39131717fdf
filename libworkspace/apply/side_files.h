#pragma once

#include "apply/plan.h"

/*
 * Gives the side files of each database in the plan the fate of their main file: where that is
 * written, they become the view's, and other real ones go. Call it once all items have met.
 */
void plan_add_side_files(struct plan *plan);

/* Refuses if a program has left a log beside one of those databases since. */
int plan_check_side_files(const struct plan *plan, struct ws_error *err);
