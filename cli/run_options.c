#include "run_options.h"

#include "output.h"

#include "policy/values.h"

const struct verb_option *sandbox_options(void)
{
	static struct verb_option options[OPTION_COUNT + 1];
	size_t count = 0;

	for (int key = 0; key < OPTION_COUNT; key++) {
		const struct run_option *option = &run_options[key];

		if (!option->config_only)
			options[count++] = (struct verb_option){ option->name, 0, option->value,
								 option->help };
	}
	return options;
}

static int key_of(const struct given_option *given)
{
	int key = option_find(given->option->name);

	return key >= 0 && !run_options[key].config_only ? key : -1;
}

bool sandbox_options_misused(const struct args *args)
{
	for (guint i = 0; i < args->given->len; i++) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);
		g_autofree char *value = NULL;
		int key = key_of(given);

		if (key >= 0 && value_check(key, given->value, &value, NULL) < 0)
			return true;
	}
	return false;
}

int load_policy(struct policy **out, const struct ws_workspace *ws, const struct args *args,
		const char *command, struct ws_error *err)
{
	g_autofree struct option_value *values = g_new0(struct option_value, args->given->len + 1);
	size_t count = 0;

	for (guint i = 0; i < args->given->len; i++) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);

		if (key_of(given) >= 0)
			values[count++] =
				(struct option_value){ given->option->name, given->value };
	}

	int rc = policy_load(out, &ws->places, ws->project, values, command, err);

	if (rc < 0)
		return rc;

	const GPtrArray *notes = policy_notes(*out);

	for (guint i = 0; i < notes->len; i++)
		tell("cowfs: %s", (const char *)notes->pdata[i]);
	return 0;
}
