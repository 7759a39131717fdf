#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * Patterns, as in gitignore but absolute: each component is a shell glob, or "**" for any number of
 * directories. A trailing slash matches only directories. Each char * result is a new string.
 */

#define PATTERN_MAX 4096

/* Validates a pattern as the user typed it. Refuses syntax that is not supported, such as {a,b}. */
int pattern_check(const char *text, struct ws_error *err);

/* Makes valid text absolute. Relative text starts at dir, at any depth if it has no slash. */
char *pattern_make(const char *text, const char *home, const char *dir);

/* What follows a leading ~ or $HOME in text, or NULL. */
const char *pattern_after_home(const char *text);

/* Returns text with a leading ~ or $HOME replaced by home. */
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

/* Whether glob matches the last name of a real path, ignoring case if its file system does. */
bool pattern_matches_entry(const char *glob, const char *path);

/* Whether the pattern can match below dir. False if it needs a "**" to reach dir. */
bool pattern_leads_through(const char *pattern, const char *dir);

/* Like pattern_leads_through(), but a "**" may reach dir. */
bool pattern_may_lead_through(const char *pattern, const char *dir);

/*
 * Folds what some file systems ignore in a name: letter case, Unicode form, invisible characters
 * and trailing dots (FAT). May return NULL, which means that name is already folded.
 */
char *casefold_name(const char *name);

/*
 * Whether the file system ignores those differences in the last component of path, which need not
 * exist. This reads the disk, so call it only after two folded names have compared equal.
 */
bool casefold_applies(const char *path);
