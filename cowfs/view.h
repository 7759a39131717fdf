#pragma once

#include "policy/policy.h"

/*
 * The mounted view: the overlay, its FUSE connection and its threads. Only view_save() may be
 * called while another call is in progress.
 */
struct view_mount;

struct view_setup {
	const char *dir, *content_dir; /* of the layer */
	const char *state;             /* as in struct places */
	const char *project;
	const char *mountpoint;
	const char *tmp_dir, *tmp_mountpoint;
	bool allow_other;
};

/* These two take the policy over. A view lasts as long as the process. */
int view_mount(struct view_mount **out, const struct view_setup *setup, struct policy *policy,
	       struct ws_error *err);
int view_set_policy(struct view_mount *view, struct policy *policy, struct ws_error *err);

/* Waits for the requests in progress, and commits all changes so far. */
int view_save(struct view_mount *view, struct ws_error *err);

/* Stops serving requests and saves, so that a command can edit the store. Resumes on failure. */
int view_pause(struct view_mount *view, struct ws_error *err);

/* Reloads the store and serves requests again. On return, programs see what the command changed. */
int view_resume(struct view_mount *view, struct ws_error *err);

/* Prepares for one more run: invalidates what outside edits have changed, and restarts the log. */
void view_prepare_run(struct view_mount *view);

/* Saves for the last time, and unmounts even if that fails. */
int view_unmount(struct view_mount *view, struct ws_error *err);
