#include "git/command.h"

#include <stdbool.h>
#include <string.h>

#define COMMAND_START "(?:^|[;&|(\\n])\\s*(?:(?:\\w+=\\S*|exec|env)\\s+)*"
#define INTERPRETER                                                                                \
	"((?:\\S*/"                                                                                \
	")?(?:(?:ba|da|z)?sh|python[\\d.]*|node|perl|ruby|php|\\.|source)\\s+(?:-\\S+\\s+)*)?"
#define PROGRAM "([\"']?(~/|\\$HOME/)?([^\\s\"'$`;&|()<>]+))"

enum {
	GROUP_INTERPRETER = 1,
	GROUP_WORD,
	GROUP_HOME,
	GROUP_PATH
};

static bool has_group(const GMatchInfo *match, int group)
{
	int start;

	return g_match_info_fetch_pos(match, group, &start, NULL) && start >= 0;
}

char *command_anchor(const char *command, const char *top, const char *home, GPtrArray *scripts)
{
	g_autoptr(GRegex) regex =
		g_regex_new(COMMAND_START INTERPRETER PROGRAM, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *quoted_top = g_shell_quote(top);
	GString *anchored = g_string_new(NULL);
	int copied = 0, start;

	for (g_regex_match(regex, command, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, GROUP_PATH);
		bool in_home = has_group(match, GROUP_HOME);
		g_autofree char *path = g_canonicalize_filename(name, in_home ? home : top);

		if (!strcmp(name, "cd"))
			break;
		/* A bare name is looked up in PATH, unless an interpreter is given it. */
		if (!in_home && !strchr(name, '/') &&
		    !(has_group(match, GROUP_INTERPRETER) &&
		      g_file_test(path, G_FILE_TEST_IS_REGULAR)))
			continue;
		g_ptr_array_add(scripts, g_steal_pointer(&path));
		if (in_home || name[0] == '/')
			continue;
		g_match_info_fetch_pos(match, GROUP_WORD, &start, NULL);
		g_string_append_printf(anchored, "%.*s%s/", start - copied, command + copied,
				       quoted_top);
		copied = start;
	}
	return g_string_free(g_string_append(anchored, command + copied), false);
}
