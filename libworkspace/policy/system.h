#pragma once

#include "policy/policy.h"

#include <glib.h>
#include <pwd.h>

/*
 * With OPTION_SYSTEM, the system directories are roots too. Their files are shown as the user's
 * own, and changes to them are never applied.
 */

/* A symlink that runs put in the view, to a file of their own. It is no change. */
struct system_link {
	const char *path, *target;
	bool is_in_every_run; /* if its directory is there and its name is free */
};

/* Ends in an empty element. */
extern const struct system_link system_links[];

/* The link's path with its directory resolved, as a new string. */
char *system_link_path(const struct system_link *link);

#define ACCOUNTS_FILE "/etc/passwd"

/* Returns the passwd file text with a line added for uid. NULL if uid is listed, or unknown. */
char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t));

/* Whether the policy has such roots. It takes no lock. */
bool policy_has_system(const struct policy *policy);

/* The system root that path belongs to, or NULL. Home, the project and a dir belong to none. */
const char *policy_system_root(const struct policy *policy, const char *path);

/* Whether a real file in a system root is absent from the view, though no rule hides it. */
bool policy_leaves_out(const struct policy *policy, const char *path);

/* Patterns that are hidden when root runs cowfs, since root needs no capability to read them. */
extern const char *const root_secrets[];

/* A system's package manager. The expressions match whole absolute paths. */
struct package_manager {
	const char *program;
	const char *install, *remove; /* commands that take the names of packages */
	const char *no_regex;         /* an option that makes . and + in a name literal; or NULL */
	const char *database;         /* a file that changes with each install */
	const char *marker; /* exists while the package in the first group is installed; or NULL */
	const char *manifest;  /* lists a package's files, one a line after any checksum; or NULL */
	const char *automatic; /* a file that says which were installed as dependencies; or NULL */
};

/* Ends in an empty element. */
extern const struct package_manager system_package_managers[];

/* Whether package managers and their triggers keep path up to date by themselves. */
bool system_is_bookkeeping(const char *path);
