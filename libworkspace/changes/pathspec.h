#pragma once

#include "changes/changes.h"
#include "layer/diff.h"

/* A PATH from the command line: a file, a directory or a glob. */
struct pathspec {
	const char *typed;
	char *path;   /* absolute and resolved; for a glob, the pattern */
	bool is_void; /* it names nothing at all */
	bool is_glob;
	bool is_dir; /* a directory in the view or at its base, or a glob */
};

/* Resolves each of the NULL-terminated operands. The array owns its struct pathspec pointers. */
GPtrArray *pathspecs_resolve(const struct layer_diff *diff, const char *const *operands);

/* Whether path is the one named, or lies below it. */
bool pathspec_covers(const struct pathspec *spec, const char *path);

/* The same for a change; either name of a rename will do. */
bool pathspec_matches(const struct pathspec *spec, const struct change *change);

/* Whether it names an ignored or scratch change at or below its quiet_root, and so asks for it. */
bool pathspec_asks_for(const struct pathspec *spec, const struct change *change);

/* Where the view's symlink at path leads. */
char *resolve_target(const struct layer_diff *diff, const char *path, const char *target);
