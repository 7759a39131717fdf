#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * A pattern is an absolute path whose components are shell globs, or "**" for any number of
 * directories. With a trailing slash it matches only directories. Results are new strings.
 */

#define PATTERN_MAX 4096

/* Refuses what is no pattern as people type them, and what would not match as they expect. */
int pattern_check(const char *text, struct ws_error *err);

/*
 * The pattern for checked text. Relative text is taken from dir, at any depth if it has no slash.
 */
char *pattern_make(const char *text, const char *home, const char *dir);

/* What follows a leading ~ or $HOME in text, or NULL. */
const char *pattern_after_home(const char *text);

/* A path with that replaced by home. */
char *expand_home(const char *text, const char *home);

/* Like expand_home(), but also makes the path absolute from dir, and removes "." and "..". */
char *expand_path(const char *text, const char *home, const char *dir);

/* The pattern that matches just this path. */
char *pattern_escape(const char *path);

bool pattern_has_glob(const char *pattern);

/* The one path or name that a pattern or component matches, or NULL if it has a glob. */
char *pattern_literal(const char *pattern);

/* Whether one component matches a name. Brackets also stand for themselves, as in "Tax [2024]". */
bool pattern_matches_name(const char *glob, const char *name);

/* The same for the last name of a real path, in any spelling that its disk takes for that name. */
bool pattern_matches_entry(const char *glob, const char *path);

/* Whether the pattern names something below dir. What "**" might find there does not count. */
bool pattern_leads_through(const char *pattern, const char *dir);

/* The same, but it does count. */
bool pattern_may_lead_through(const char *pattern, const char *dir);

/* Some file systems take several spellings of a name for the same file. */

/*
 * A new string that is equal for all spellings of a name: letter case, Unicode form, invisible
 * characters, and the trailing dots that FAT drops. NULL if that is the name itself.
 */
char *casefold_name(const char *name);

/*
 * Whether other spellings of the last component of path lead to the same file. Neither it nor its
 * directory has to exist. This reads the disk, so ask only when two spellings have met.
 */
bool casefold_applies(const char *path);
