#pragma once

#include "workspace.h"

/* Phrases about ports, for status and the summary. They are new strings. */

/* "port 80" or "ports 80, 443"; NULL if ports, an array of int, is empty or NULL. */
char *describe_ports(const GArray *ports);

/* A line on the servers that listen inside and are not published, or NULL. */
char *describe_unpublished(const struct ws_workspace *ws);
