#pragma once

#include "policy/policy.h"

/* The mounted tree as a whole. Only view_save() may be called while another call is under way. */
struct view;

struct view_setup {
	const char *dir, *content_dir; /* of the layer */
	const char *state;             /* as in struct places */
	const char *project;
	const char *mountpoint;
	const char *tmp_dir, *tmp_mountpoint;
	bool allow_other;
};

/* These two take the policy over. A view lasts as long as the process. */
int view_mount(struct view **out, const struct view_setup *setup, struct policy *policy,
	       struct ws_error *err);
int view_set_policy(struct view *view, struct policy *policy, struct ws_error *err);

/* Commits what has reached the daemon so far. */
int view_save(struct view *view, struct ws_error *err);

/* Saves, and leaves the layer to a verb. If it fails, there is no pause. */
int view_pause(struct view *view, struct ws_error *err);

/* When it returns, programs see what the verb changed. */
int view_resume(struct view *view, struct ws_error *err);

/* Makes the view ready for one more run, which sees all outside edits so far. */
void view_welcome(struct view *view);

/* Saves for the last time, and unmounts even if that fails. */
int view_unmount(struct view *view, struct ws_error *err);
