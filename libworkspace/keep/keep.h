#pragma once

#include "session/workspace.h"

/*
 * Copies the files that the policy marks keep to the real disk while a run lasts. Once copied, a
 * file leaves the layer and follows the real one again.
 */
struct keeper;

/*
 * Catches up on what an earlier run left behind, and goes on in a thread with a handle of its own.
 * joined holds the rules of the runs that were there first, and may be NULL.
 */
int keeper_start(struct keeper **out, const struct ws_workspace *ws, const struct policy *policy,
		 const struct policy *joined, struct ws_error *err);

/* Copies the rest; call it once all writes are saved. What cannot be copied stays a change. */
int keeper_finish(struct keeper *keeper, struct ws_error *err);

void keeper_free(struct keeper *keeper);
DEFINE_SCOPED(keeper, keeper_free)

/* Copies at once what a killed run left behind, by the rules of the latest runs. */
int keep_catch_up(struct ws_workspace *ws, struct ws_error *err);
