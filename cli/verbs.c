#include "verb.h"

/* Each verb is defined in the file of its name. Help lists them in this order. */

const struct verb *const verbs[] = {
	NULL,
};
