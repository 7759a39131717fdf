#include "git/config.h"

static int list(const struct git_repo *repo, const struct git_call *call, GHashTable **config,
		struct ws_error *err)
{
	g_autoptr(GPtrArray) fields = NULL;
	int rc = git_run_fields(repo, call, &fields, err);

	if (rc < 0)
		return rc;
	*config = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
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

	return list(repo, &call, config, err);
}

int gitconfig_parse(const struct git_repo *repo, GBytes *file, GHashTable **config,
		    struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("config", "--no-includes", "--file", "-", "-z", "--list"),
		.input = file,
	};

	return list(repo, &call, config, err);
}

GPtrArray *gitconfig_includes(const struct git_repo *repo, GBytes *file)
{
	const struct git_call call = {
		.args = GIT_ARGS("config", "--no-includes", "--file", "-", "-z", "--get-regexp",
				 "^include(if\\..*)?\\.path$"),
		.input = file,
	};
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) fields = NULL;

	if (git_run_fields(repo, &call, &fields, NULL) < 0)
		return paths;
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
