#pragma once

#include "policy/rule.h"

/*
 * Many patterns as one tree of components, so that a path is matched against all of them in one
 * pass, at a cost that follows its depth and not the number of rules. Where a name differs from a
 * pattern only in spelling, the disk decides whether they match: see casefold.h.
 */
struct matcher;

struct hit {
	const struct rule *rule;
	size_t depth; /* how many bytes of the path the pattern matched, at its deepest */
};

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/* The rule must outlive the matcher. */
void matcher_add(struct matcher *matcher, const struct rule *rule);

/*
 * A new array with a struct hit for each rule that matches path or a directory above it. Of the
 * conditions it checks only IF_FILE. mode 0 matches no rule that depends on the type.
 */
GArray *matcher_find(const struct matcher *matcher, const char *path, mode_t mode);

/* The kinds of those rules, as a set of RULE_BIT(). */
unsigned matcher_kinds(const struct matcher *matcher, const char *path, mode_t mode);

/* A rule that spells out the name of dir on the way to what it matches, or NULL. */
const struct rule *matcher_find_below(const struct matcher *matcher, const char *dir);
