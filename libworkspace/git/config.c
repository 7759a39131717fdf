#include "git/config.h"

static int list_config(const struct git_repo *repo, const struct git_call *call,
		       GHashTable **config, struct ws_error *err)
{
	g_autoptr(GPtrArray) fields = NULL;
	int rc = git_run_fields(repo, call, &fields, err);

	if (rc < 0)
		return rc;
	*config = owning_table(g_free);
	for (guint i = 0; i < fields->len; i++) {
		const char *field = fields->pdata[i];
		size_t length = strcspn(field, "\n");

		g_hash_table_insert(*config, g_strndup(field, length),
				    g_strdup(field[length] ? field + length + 1 : "true"));
	}
	return 0;
}

int gitconfig_load(const struct git_repo *repo, GHashTable **config, struct ws_error *err)
{
	/* No hook runs here, and switching them off would hide core.hooksPath. */
	const struct git_call call = { .args = GIT_ARGS("config", "-z", "--list"),
				       .with_hooks = true };

	return list_config(repo, &call, config, err);
}

int gitconfig_parse(const struct git_repo *repo, GBytes *file, GHashTable **config,
		    struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("config", "--no-includes", "--file", "-", "-z", "--list"),
		.input = file,
	};

	return list_config(repo, &call, config, err);
}

GPtrArray *gitconfig_find(GBytes *file, const char *keys)
{
	const struct git_call call = {
		.args = GIT_ARGS("config", "--no-includes", "--file", "-", "-z", "--get-regexp",
				 keys),
		.input = file,
	};
	/* Git would stop at a repository whose own config is damaged. */
	scoped(git_repo) none = git_repo_new("/", "/dev/null");
	GPtrArray *fields = NULL;

	return git_run_fields(none, &call, &fields, NULL) < 0 ? g_ptr_array_new() : fields;
}

GPtrArray *gitconfig_includes(GBytes *file)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) fields = gitconfig_find(file, "^" GITCONFIG_INCLUDE "$");

	for (guint i = 0; i < fields->len; i++) {
		const char *end_of_key = strchr(fields->pdata[i], '\n');

		if (end_of_key)
			g_ptr_array_add(paths, g_strdup(end_of_key + 1));
	}
	return paths;
}

bool gitconfig_is_true(GHashTable *config, const char *key)
{
	g_autofree char *value = g_ascii_strdown(g_hash_table_lookup(config, key) ?: "", -1);

	return !g_strv_contains(GIT_ARGS("", "false", "no", "off", "0"), value);
}

bool gitconfig_is_false(GHashTable *config, const char *key)
{
	return g_hash_table_contains(config, key) && !gitconfig_is_true(config, key);
}

char **gitconfig_export(char **env, const char *key, const char *value)
{
	unsigned count =
		g_ascii_strtoull(g_environ_getenv(env, "GIT_CONFIG_COUNT") ?: "", NULL, 10);
	g_autofree char *key_name = g_strdup_printf("GIT_CONFIG_KEY_%u", count);
	g_autofree char *value_name = g_strdup_printf("GIT_CONFIG_VALUE_%u", count);
	g_autofree char *total = g_strdup_printf("%u", count + 1);

	env = g_environ_setenv(env, key_name, key, true);
	env = g_environ_setenv(env, value_name, value, true);
	return g_environ_setenv(env, "GIT_CONFIG_COUNT", total, true);
}

/* The parts of a pattern that finds each program or script that a shell command starts. */
#define COMMAND_START "(?:^|[;&|(\\n])\\s*(?:(?:\\w+=\\S*|exec|env)\\s+)*"
#define INTERPRETER                                                                                \
	"((?:\\S*/)?(?:(?:ba|da|z)?sh|python[\\d.]*|node|perl|ruby|php|\\.|source)"                \
	"\\s+(?:-\\S+\\s+)*)?"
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

char *command_make_absolute(const char *command, const char *top, const char *home,
			    GPtrArray *scripts)
{
	g_autoptr(GRegex) regex =
		g_regex_new(COMMAND_START INTERPRETER PROGRAM, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *quoted_top = g_shell_quote(top);
	GString *absolute = g_string_new(NULL);
	int copied = 0, start;

	for (g_regex_match(regex, command, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, GROUP_PATH);
		bool in_home = has_group(match, GROUP_HOME);
		g_autofree char *path = g_canonicalize_filename(name, in_home ? home : top);

		if (!strcmp(name, "cd"))
			break;
		/* A bare name is looked up in PATH, unless it is an interpreter's script. */
		if (!in_home && !strchr(name, '/') &&
		    !(has_group(match, GROUP_INTERPRETER) &&
		      g_file_test(path, G_FILE_TEST_IS_REGULAR)))
			continue;
		g_ptr_array_add(scripts, g_steal_pointer(&path));
		if (in_home || name[0] == '/')
			continue;
		g_match_info_fetch_pos(match, GROUP_WORD, &start, NULL);
		g_string_append_printf(absolute, "%.*s%s/", start - copied, command + copied,
				       quoted_top);
		copied = start;
	}
	return g_string_free(g_string_append(absolute, command + copied), false);
}
