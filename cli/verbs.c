#include "verb.h"

/* Each verb is defined in the file of its name. Help lists them in this order. */

extern const struct verb run_verb;
extern const struct verb policy_verb;
extern const struct verb allow_verb;
extern const struct verb doctor_verb;

const struct verb *const verbs[] = {
	&run_verb,
	&policy_verb,
	&allow_verb,
	&doctor_verb,
	NULL,
};
