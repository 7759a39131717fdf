#pragma once

#include "policy/rule.h"

/*
 * Paths are judged with symlinks resolved, so a rule about ~/.ssh has to be repeated for where
 * ~/.ssh points. This does so for the rules from number first on: the autorun ones, or all others.
 */
void policy_follow_links(struct policy *policy, guint first, bool autorun);

/* Either may be NULL. */
struct lookout {
	const char *avoid; /* a directory not to touch, besides the forbidden ones */

	/* Called before each look at a name in dir, or with "" at all its names. */
	void (*watch)(const char *dir, const char *name, void *context);
	void *context;
};

/*
 * Repeats the rules that protect for the links made since the policy was loaded; where a link
 * pointed before stays as it is. Returns whether that may change the view.
 */
bool policy_follow_new_links(struct policy *policy, struct lookout lookout);

/* A thread that says when to look for new links. It lasts as long as the process. */
struct link_watch;

/* Hands the lookout to policy_follow_new_links(). If it fails, it is called again. */
typedef int link_searcher(struct lookout lookout);

int link_watch_start(struct link_watch **out, link_searcher *search, struct ws_error *err);

/* Asks for a search, since other rules lead to other directories. */
void link_watch_renew(struct link_watch *watch);
