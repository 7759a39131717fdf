#include "verb.h"

/* Each verb is defined in the file of its name. Help lists them in this order. */

extern const struct verb run_verb;
extern const struct verb status_verb;
extern const struct verb diff_verb;
extern const struct verb review_verb;
extern const struct verb apply_verb;
extern const struct verb discard_verb;
extern const struct verb undo_verb;
extern const struct verb sync_verb;
extern const struct verb checkpoint_verb;
extern const struct verb rollback_verb;
extern const struct verb fork_verb;
extern const struct verb log_verb;
extern const struct verb list_verb;
extern const struct verb policy_verb;
extern const struct verb allow_verb;
extern const struct verb mount_verb;
extern const struct verb unmount_verb;
extern const struct verb doctor_verb;

const struct verb *const verbs[] = {
	&run_verb,  &status_verb, &diff_verb,       &review_verb,   &apply_verb,   &discard_verb,
	&undo_verb, &sync_verb,   &checkpoint_verb, &rollback_verb, &fork_verb,    &log_verb,
	&list_verb, &policy_verb, &allow_verb,      &mount_verb,    &unmount_verb, &doctor_verb,
	NULL,
};
