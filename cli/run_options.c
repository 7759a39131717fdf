#include "run_options.h"

const struct verb_option *sandbox_options(void)
{
	static GArray *options;

	if (!options) {
		options = g_array_new(TRUE, FALSE, sizeof(struct verb_option));
		for (const struct ws_option *at = ws_sandbox_options(); at->name; at++) {
			const struct verb_option option = { at->name, 0, at->value, at->help };

			g_array_append_val(options, option);
		}
	}
	return &g_array_index(options, struct verb_option, 0);
}

struct option_value *sandbox_settings(const struct args *args)
{
	struct option_value *settings = g_new0(struct option_value, args->given->len + 1);
	size_t count = 0;

	for (guint i = 0; i < args->given->len; i++) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);

		for (const struct verb_option *option = sandbox_options(); option->name; option++)
			if (option == given->option)
				settings[count++] =
					(struct option_value){ option->name, given->value };
	}
	return settings;
}
