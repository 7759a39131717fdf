#include "policies.h"

#include <sys/stat.h>

static struct places places;
static GPtrArray *loaded;
static char *start_directory;

int policies_setup(void **state)
{
	int rc = scratch_setup(state);

	places = (struct places){
		.home = g_strdup(scratch_mkdir("home")),
		.state = g_strdup(scratch_mkdir("home/.local/state/cowfs")),
		.runtime = g_strdup(scratch_mkdir("run/cowfs")),
		.config = g_strdup(scratch_path(USER_CONFIG)),
	};
	loaded = g_ptr_array_new_with_free_func((GDestroyNotify)policy_free);
	start_directory = g_get_current_dir();
	return rc ? rc : chdir(scratch_mkdir("home/app"));
}

int policies_teardown(void **state)
{
	int rc = chdir(start_directory);

	g_free(start_directory);
	g_ptr_array_unref(loaded);
	places_clear(&places);
	return scratch_teardown(state) || rc;
}

const struct places *policies_places(void)
{
	return &places;
}

static struct policy *load(const char *project, const char *options, const char *command,
			   struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(options);

	g_string_replace(text, "@", scratch_path(""), 0);

	g_auto(GStrv) words = g_strsplit(text->str, " ", 0);
	g_autofree struct ws_option_value *given =
		g_new0(struct ws_option_value, g_strv_length(words) + 1);
	struct policy *policy = NULL;

	for (int i = 0; words[i]; i++) {
		char *equals = strchr(words[i], '=');

		given[i] = (struct ws_option_value){ words[i], equals ? equals + 1 : NULL };
		if (equals)
			*equals = '\0';
	}
	if (policy_load(&policy, &places, scratch_mkdir(project), given, command, err) == 0)
		g_ptr_array_add(loaded, policy);
	return policy;
}

struct policy *policy_in(const char *project, const char *options, const char *command)
{
	struct ws_error err;
	struct policy *policy = load(project, options, command, &err);

	if (!policy)
		fail_msg("%s", err.message);
	return policy;
}

struct policy *policy_with(const char *options)
{
	return policy_in("home/app", options, NULL);
}

const char *policy_refusal(const char *options)
{
	static char text[sizeof(struct ws_error) + 1];
	struct ws_error err;

	assert_null(load("home/app", options, NULL, &err));
	g_snprintf(text, sizeof(text), "%s\n%s", err.message, err.hint);
	return text;
}

enum access access_to(const struct policy *policy, const char *name)
{
	const char *path = scratch_path(name);
	struct stat info;

	return policy_access(policy, path, lstat(path, &info) == 0 ? info.st_mode : S_IFREG);
}

void assert_mentions(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("'%s' is not in: %s", part, text ? text : "NULL");
}
