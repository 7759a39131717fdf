#pragma once

#include "base/error.h"
#include "base/scoped.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * A policy is the list of rules that decides what a sandbox may do with each path. Paths are real,
 * with symlinks resolved. As in gitignore, a rule for a directory covers everything below it. Any
 * thread may query a policy, even while one other thread adds rules to it.
 */
struct policy;

enum access {
	ACCESS_WRITE,
	ACCESS_READ,     /* visible, not writable */
	ACCESS_TRAVERSE, /* an ancestor of a root: read-only, lists only paths to roots */
	ACCESS_HIDDEN,   /* includes everything outside the roots (the overlaid trees) */
};

/*
 * Returns the access to a file whose parent directory is visible. Pass mode 0 if the type is not
 * known yet: hide rules for one file type then do not match. May read the file to look for a
 * credential, and run git to see whether it is tracked. A hidden directory that contains a shown
 * path is itself visible, while its other entries stay hidden.
 */
enum access policy_access(const struct policy *policy, const char *path, mode_t mode);

/* Whether a file at path is hidden or not by what it holds. Reads no file. */
bool policy_hides_by_data(const struct policy *policy, const char *path, mode_t mode);

/* Whether the sandbox may not write at path, whether or not something is there. Reads no file. */
bool policy_is_read_only(const struct policy *policy, const char *path, mode_t mode);

/* Whether a rule names dir and goes on below it. A rule for any depth does not count. */
bool policy_names_below(const struct policy *policy, const char *dir);

/* Whether path itself is a share, or a root that a run could have as a mount point. */
bool policy_is_mount_point(const struct policy *policy, const char *path);

/* Whether dir is, or contains, a root or a read-only, shared or forbidden path. */
bool policy_denies_rename(const struct policy *policy, const char *dir);

/*
 * An autorun file is one that some program runs or obeys unasked. Returns the reason ("runs in
 * every new shell"), or NULL for any other file.
 */
const char *policy_autorun(const struct policy *policy, const char *path, mode_t mode);

/*
 * Some autorun files, such as ~/.claude.json, mix settings with state that every run rewrites. A
 * change to one is flagged only if policy_same_settings() is false. A NULL content means no file.
 */
bool policy_flags_only_settings(const struct policy *policy, const char *path);
bool policy_same_settings(GBytes *before, GBytes *after);

/* Whether a file written at path would replace or join hidden files. */
bool policy_is_secret(const struct policy *policy, const char *path);

/* Whether path is captured in the layer but left out of review, as caches are. */
bool policy_is_scratch(const struct policy *policy, const char *path, mode_t mode);

/* A fast test before the three queries above: where a field is false, so is its query. */
struct policy_prefilter {
	bool autorun, secret, scratch;
};
struct policy_prefilter policy_prefilter(const struct policy *policy, const char *path,
					 mode_t mode);

/* Whether a keep rule copies the file to the real tree. False for autorun, secret and scratch. */
bool policy_is_kept(const struct policy *policy, const char *path);

/* A shared path is bind-mounted past the overlay. Neither call reads a file. */
bool policy_is_shared(const struct policy *policy, const char *path);
bool policy_is_forbidden(const struct policy *policy, const char *path);

/* Hides path and everything below it, whatever other rules say. For cowfs's state and mounts. */
void policy_forbid(struct policy *policy, const char *path);

/*
 * Makes policy one for answering a run that has the policy run, which it takes over, and that began
 * after generation start. Call it before other threads use policy.
 */
void policy_confine(struct policy *policy, struct policy *run, int64_t start);
bool policy_is_confined(const struct policy *policy);

/*
 * Whether a confined policy, or that of its run, hides path. Whatever reads the layer with it then
 * leaves out not only the real file, but also its base and its copies in the layer.
 */
bool policy_conceals(const struct policy *policy, const char *path, mode_t mode);

/* Whether a new file at a concealed path, in that generation, is one that the run could see. */
bool policy_spares_new(const struct policy *policy, const char *path, int64_t generation);

/* Serializes a policy for the store or the daemon, without environment and network settings. */
char *policy_pack(const struct policy *policy);
int policy_unpack(struct policy **out, const char *text, struct ws_error *err);

/* Adds the rules and mount settings of a run that joins a mount. Returns whether any was new. */
bool policy_merge(struct policy *policy, const struct policy *joining);

/* Adds an earlier policy's roots and scratch rules, which changes made under it still need. */
void policy_add_roots(struct policy *policy, const struct policy *earlier);

void policy_free(struct policy *policy);
DEFINE_SCOPED(policy, policy_free)
