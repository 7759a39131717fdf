#pragma once

#include "view.h"

/* The daemon's second mount, which serves the workspace's /tmp, even while the view is paused. */

/* Each does nothing if the mount is in that state already. */
int tmp_mount(const struct view_setup *setup, struct ws_error *err);
void tmp_unmount(const struct view_setup *setup);
