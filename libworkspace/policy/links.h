#pragma once

#include "policy/rule.h"

/*
 * Rules match resolved paths, so if ~/.ssh is a symlink, its rule needs a copy for the target. Adds
 * such copies for the rules from index first on: the autorun rules, or else all the others.
 */
void policy_follow_links(struct policy *policy, guint first, bool autorun);

/* Options for policy_follow_new_links(). Each may be NULL. */
struct link_scan_options {
	const char *avoid; /* a directory not to touch, besides the forbidden ones */

	/* Called before name is looked up in dir, or with "" before dir is listed. */
	void (*watch)(const char *dir, const char *name, void *context);
	void *context;
};

/*
 * Copies the hide, secret and ro rules for symlinks made since the policy was loaded. Copies for
 * earlier targets remain. Returns whether a new copy covers a path that was visible.
 */
bool policy_follow_new_links(struct policy *policy, struct link_scan_options scan_options);

/* A thread that rescans when inotify reports a possible new symlink. It never ends. */
struct link_watch;

/* Must pass its argument to policy_follow_new_links(). After a failure it is called again. */
typedef int link_scan_fn(struct link_scan_options scan_options);

int link_watch_start(struct link_watch **out, link_scan_fn *scan, struct ws_error *err);

/* Requests a scan. Call it after adding rules, which may name directories not yet watched. */
void link_watch_rescan(struct link_watch *watch);
