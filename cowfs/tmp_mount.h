#pragma once

#include "view.h"

/* The daemon's second mount, which holds the workspace's /tmp. No pause holds it up. */

/* Each does nothing if it is done already. */
int tmp_mount(const struct view_setup *setup, struct ws_error *err);
void tmp_unmount(const struct view_setup *setup);
