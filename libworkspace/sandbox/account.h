#pragma once

#include <pwd.h>

/*
 * A user whom only a directory service knows (LDAP, systemd-homed) would have no name inside, where
 * that service cannot be asked. The sandbox then gets a passwd file with one more line.
 */

#define ACCOUNTS_FILE "/etc/passwd"

/* The new text for this process's user, or NULL if the real file will do. */
char *account_file(void);

/* The same, from a file's text and a getpwuid(). */
char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t));
