#pragma once

#include "layer/version.h"
#include "policy/policy.h"

/* What an edit did to the view, for people. Its cost follows the rows that the edit wrote. */

enum effect_kind {
	EFFECT_REMOVED,
	EFFECT_RETURNED, /* it was not there */
	EFFECT_REVERTED,
};

/* A directory that came or went stands for all in it. */
struct effect {
	enum effect_kind kind;
	char *path;
	bool is_dir;
};

struct effects {
	GArray *list;   /* struct effect, by path; nothing below a .git */
	bool git_moved; /* a repository's HEAD or refs changed */
};

/* Compares the view in the edit's generation with the one before. */
int effects_find(struct effects *out, struct store *store, const struct policy *policy,
		 int64_t generation);
void effects_clear(struct effects *effects);
