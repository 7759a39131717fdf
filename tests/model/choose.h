#pragma once

#include "calls.h"

/* A random operation without the traits in avoided, likely to make sense in the reference tree. */
void operation_choose(struct operation *out, GRand *rand, const struct side *reference,
		      unsigned avoided);

/* The operation as a new line of text. */
char *operation_text(const struct operation *operation);

void operation_clear(struct operation *operation);

/* A path relative to root, most often of that kind, as a new string. */
char *choose_path(GRand *rand, const char *root, enum target target);
