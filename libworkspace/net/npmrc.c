#include "net/npmrc.h"

#include "base/path.h"
#include "policy/rule.h"

#include <sys/stat.h>

#define STAND_IN "npmrc"

/* The value has no room for a login or a query. */
#define HARMLESS_LINE "^[ \t]*((@[\\w.-]+:)?registry|cafile)[ \t]*=[ \t]*[\\w.:/~%\"'-]+[ \t\r]*$"

static char *harmless_lines(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	GString *kept = g_string_new(NULL);

	for (char **line = lines; *line; line++)
		if (g_regex_match_simple(HARMLESS_LINE, *line, G_REGEX_RAW, 0))
			g_string_append_printf(kept, "%s\n", *line);
	return g_string_free(kept, FALSE);
}

char **npmrc_stand_in(char **env, const struct places *places, const struct policy *policy,
		      const char *dir, GHashTable *files)
{
	g_autofree char *name = path_join(places->home, ".npmrc");
	g_autofree char *path = path_resolve(name);
	const struct rule *hidden_by = policy_judge(policy, path, S_IFREG).hidden_by;
	g_autofree char *text = NULL;

	/* What the user hides by a rule of their own stays hidden whole. */
	if (!hidden_by || hidden_by->kind != RULE_SECRET ||
	    g_environ_getenv(env, "npm_config_userconfig") ||
	    g_environ_getenv(env, "NPM_CONFIG_USERCONFIG") ||
	    !g_file_get_contents(path, &text, NULL, NULL))
		return env;

	g_autofree char *lines = harmless_lines(text);
	if (!*lines)
		return env;

	g_autofree char *inside = path_join(dir, STAND_IN);
	g_hash_table_insert(files, g_strdup(STAND_IN), g_steal_pointer(&lines));
	return g_environ_setenv(env, "npm_config_userconfig", inside, TRUE);
}
