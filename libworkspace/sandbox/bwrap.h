#pragma once

#include "sandbox/sandbox.h"

/* The descriptors through which the supervisor keeps in touch. One that is not in use is -1. */
struct bwrap_channels {
	int control, net, service;
	int complaints; /* takes what bubblewrap and init say when they fail */
};

/*
 * Starts bubblewrap, with init in it, and returns its process id. Of orders, only the fields
 * about the process group need to be set.
 */
int bwrap_spawn(const struct sandbox_spec *spec, struct orders orders,
		const struct bwrap_channels *channels, struct ws_error *err);

/* Appends bubblewrap's arguments for the namespaces and privileges, as new strings. */
void bwrap_isolation(GPtrArray *arguments, bool own_network);
