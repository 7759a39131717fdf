#pragma once

#include "changes/changes.h"
#include "layer/diff.h"

/* Matches changes against the paths given on the command line: files, directories or globs. */
struct pathspec {
	const char *typed;
	char *path;   /* absolute and resolved; for a glob, the pattern */
	bool is_void; /* it matches nothing */
	bool is_glob;
	bool exists; /* in the diff, or as a real file */
	bool is_dir; /* a directory in the view or at its base, or a glob */
};

/* Resolves operands, which end in NULL or are NULL. The array owns its struct pathspec. */
GPtrArray *pathspecs_resolve(const struct layer_diff *diff, const char *const *operands);

/* An operand made absolute but not resolved; NULL if it needs a directory that was removed. */
char *pathspec_absolute(const char *typed);

/* A new path at or below which is all that spec covers. */
char *pathspec_top(const struct pathspec *spec);

/* Whether path is the one that spec names, or lies below it. */
bool pathspec_covers(const struct pathspec *spec, const char *path);

/* The same for a change; either name of a rename will do. */
bool pathspec_matches(const struct pathspec *spec, const struct change *change);

/* These two ask whether any of specs does. No specs at all stand for everything. */
bool pathspecs_cover(const GPtrArray *specs, const char *path);
bool pathspecs_match(const GPtrArray *specs, const struct change *change);

/* Whether spec names an ignored or scratch change explicitly: at or below its disposable_root. */
bool pathspec_asks_for(const struct pathspec *spec, const struct change *change);

/* Resolves the target of the symlink at path through the view's symlinks, into a new string. */
char *resolve_target(const struct layer_diff *diff, const char *path, const char *target);
