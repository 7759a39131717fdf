#pragma once

#include "base/error.h"
#include "base/scoped.h"

#include <stdbool.h>
#include <sys/types.h>

/* What a sandbox may do with each path. Asking is safe from any thread. */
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
 * It may read the file, to see whether it holds a credential.
 */
enum access policy_access(const struct policy *policy, const char *path, mode_t mode);

/* Whether the sandbox may not write at path, whether or not something is there. No disk I/O. */
bool policy_is_read_only(const struct policy *policy, const char *path, mode_t mode);

/* Whether moving the directory would carry off a root, or a read-only or shared path. */
bool policy_holds_in_place(const struct policy *policy, const char *dir);

/* Hides path and all below it beyond appeal: cowfs's own state and mounts. */
void policy_forbid(struct policy *policy, const char *path);

/* A policy with one root and no rules. */
struct policy *policy_for_root(const char *root);

/* A policy as text without NULs, to store or to send to the daemon. */
char *policy_pack(const struct policy *policy);
int policy_unpack(struct policy **out, const char *text, struct ws_error *err);

/* Adds the path rules of a run that joins others. Returns whether any were new. */
bool policy_merge(struct policy *policy, const struct policy *joining);

void policy_free(struct policy *policy);
DEFINE_SCOPED(policy, policy_free)
