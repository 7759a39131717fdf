#pragma once

#include <glib.h>

/* Whether this machine can run a sandbox, and what to do if it cannot. */

enum health {
	HEALTH_FINE,
	HEALTH_WEAK, /* runs work, with less protection */
	HEALTH_BROKEN,
};

struct finding {
	enum health health;
	const char *subject;
	char *text;
	char *fix; /* lines; NULL if it is fine */
};

/* Tries a mount and a sandbox, among other things. Returns an array that owns its findings. */
GPtrArray *doctor_run(void);
