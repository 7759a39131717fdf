#pragma once

#include "base/error.h"
#include "base/scoped.h"

#include <stdbool.h>
#include <sys/types.h>

/*
 * What a sandbox may do with each path. Paths are real ones, with symlinks resolved, and a rule
 * about a directory holds for all below it. The questions in this header are safe from any
 * thread, also while one other thread merges.
 */
struct policy;

enum access {
	ACCESS_WRITE,
	ACCESS_READ,    /* visible, not writable */
	ACCESS_PASSAGE, /* a directory above a root: read-only, and only the way to roots shows */
	ACCESS_HIDDEN,  /* also all that is outside the roots */
};

/*
 * Decides for the real path of a file whose parent directory is visible. mode is the file's, or 0
 * before the caller has looked: then only what is hidden whatever its type counts as hidden.
 * It may read the file, to see whether it holds a credential, and ask git whether it is tracked.
 * A hidden directory with something shown below it is visible, and its other entries are not.
 */
enum access policy_access(const struct policy *policy, const char *path, mode_t mode);

/* Whether the sandbox may not write at path, whether or not something is there. Reads no file. */
bool policy_is_read_only(const struct policy *policy, const char *path, mode_t mode);

/* Whether moving the directory would carry off a root, or a read-only, shared or forbidden path. */
bool policy_holds_in_place(const struct policy *policy, const char *dir);

/* Why something would run or obey the file unasked ("runs in every new shell"), or NULL. */
const char *policy_autorun(const struct policy *policy, const char *path, mode_t mode);

/*
 * Some autorun files mix settings with state that changes in every run. For those, a change is no
 * autorun if policy_same_settings() holds for its two contents. NULL stands for no file.
 */
bool policy_mixes_state(const struct policy *policy, const char *path);
bool policy_same_settings(GBytes *before, GBytes *after);

/* Whether a file written at path would replace or join hidden files. */
bool policy_is_secret(const struct policy *policy, const char *path);

bool policy_is_scratch(const struct policy *policy, const char *path, mode_t mode);

/* Which of those three questions are worth asking about a path. This is much faster than they. */
struct suspicion {
	bool autorun, secret, scratch;
};
struct suspicion policy_suspect(const struct policy *policy, const char *path, mode_t mode);

/* Whether a regular file goes to the real files. No autorun, secret or scratch one does. */
bool policy_is_kept(const struct policy *policy, const char *path);

/* These read no file. */
bool policy_is_shared(const struct policy *policy, const char *path);
bool policy_is_forbidden(const struct policy *policy, const char *path);

/* Hides path and all below it beyond appeal: cowfs's own state and mounts. */
void policy_forbid(struct policy *policy, const char *path);

/* As text without NULs, to store or to send to the daemon. Leaves out variables and the network. */
char *policy_pack(const struct policy *policy);
int policy_unpack(struct policy **out, const char *text, struct ws_error *err);

/* Adds the path rules of a run that joins others. Returns whether any were new. */
bool policy_merge(struct policy *policy, const struct policy *joining);

/* Adds an earlier policy's roots and scratch rules, to judge what was written under it. */
void policy_add_roots(struct policy *policy, const struct policy *earlier);

void policy_free(struct policy *policy);
DEFINE_SCOPED(policy, policy_free)
