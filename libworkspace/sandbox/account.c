#include "sandbox/account.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

static bool lists(const char *text, uid_t uid)
{
	FILE *file = fmemopen((char *)text, strlen(text), "r");
	const struct passwd *entry = NULL;

	if (!file)
		return false;
	while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
		continue;
	fclose(file);
	return entry != NULL;
}

char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t))
{
	const struct passwd *user = lists(text, uid) ? NULL : look_up(uid);

	if (!user)
		return NULL;

	g_autofree char *full_name = g_strdelimit(g_strdup(user->pw_gecos ?: ""), ":\n", ' ');

	return g_strdup_printf("%s:x:%u:%u:%s:%s:%s\n%s", user->pw_name, uid, user->pw_gid,
			       full_name, user->pw_dir, user->pw_shell, text);
}

char *account_file(void)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(ACCOUNTS_FILE, &text, NULL, NULL))
		return NULL;
	return account_add(text, getuid(), getpwuid);
}
