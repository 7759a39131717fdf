#pragma once

#include "policy/rule.h"

/*
 * A trie of pattern components. It matches a path against all rules in one pass, at a cost that
 * depends on the depth of the path rather than on the number of rules. If a name and a pattern
 * differ only in case, casefold_applies() decides whether they match.
 */
struct matcher;

struct hit {
	const struct rule *rule;
	size_t depth; /* the length of the longest prefix of the path that the rule matches */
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

/* The kinds of the rules that matcher_find() would return, as a set of RULE_BIT(). */
unsigned matcher_kinds(const struct matcher *matcher, const char *path, mode_t mode);

/* A rule for something below dir whose pattern has dir's last name as a literal, or NULL. */
const struct rule *matcher_find_below(const struct matcher *matcher, const char *dir);
