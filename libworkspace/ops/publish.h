#pragma once

#include "net/net.h"
#include "session/workspace.h"

/*
 * Answers ws_ports() and ws_publish() for one run. Its socket lies beside the daemon's, which no
 * sandbox can reach.
 */
struct port_service;

/* Listens, so that requests wait from now on. The arguments must outlive the result. */
int port_service_open(struct port_service **out, const struct ws_workspace *ws, const char *command,
		      struct net *net, struct ws_error *err);

/* Starts the thread that answers. Call it after net_start(). */
int port_service_start(struct port_service *service, struct ws_error *err);

void port_service_close(struct port_service *service);
