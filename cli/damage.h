#pragma once

#include "session/workspace.h"

/* Names what a power cut has cost: reverted files once, and damaged ones for as long as they are.
 */
void report_damage(struct ws_workspace *ws);
