#pragma once

#include "gitstate/gitdir.h"

/*
 * Packs the sandbox's loose objects in each pinned repository that has many, as "git maintenance"
 * does. Each loose object costs every verb a row to read and a symlink in the safe repo.
 *
 * The caller holds the verb lock. Nothing changes if the workspace is mounted, and objects that git
 * cannot pack and verify stay as they are.
 */
int loose_objects_pack(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err);
