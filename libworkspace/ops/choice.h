#pragma once

#include "changes/changes.h"

/* Which paths of the layer a discard lets follow the real files again. */
struct choice {
	GPtrArray *paths;      /* the top-most ones, sorted; they belong to the scan */
	int64_t taken, spared; /* changes */
};

/* operands are as typed; without any, all is chosen. -ENOENT if one matches no change. */
int choice_make(struct choice *choice, const struct changes *changes, const char *const *operands,
		bool keep_ignored, struct ws_error *err);
void choice_clear(struct choice *choice);
#define scoped_choice __attribute__((cleanup(choice_clear))) struct choice
