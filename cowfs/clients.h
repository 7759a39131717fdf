#pragma once

#include "view.h"

/* The verbs that are connected, and with them how long the daemon lives. */

void clients_prepare(const struct view_setup *setup, const char *socket_path);

/* Serves a connection in a thread of its own. The first one is that of the verb that started us. */
void clients_add(int connection);

/* Saves, unmounts and exits. */
_Noreturn void clients_end(void);
