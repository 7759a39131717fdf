/* Parses a verb's command line with getopt_long(), from the verb's table of options. */

#include "output.h"

#include "base/text.h"

#include <getopt.h>

/* getopt reports a long option as this plus its index. */
#define LONG_OPTION 256

const struct verb *verb_find(const char *name)
{
	const struct verb *const *verb = verbs;

	while (*verb && strcmp((*verb)->name, name) != 0)
		verb++;
	return *verb;
}

static void add_options(GPtrArray *all, const struct verb_option *options)
{
	for (; options && options->name; options++)
		g_ptr_array_add(all, (void *)options);
}

static const struct verb_option *sandbox_options(void)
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

GPtrArray *verb_options(const struct verb *verb)
{
	static const struct verb_option workspace = {
		"workspace", 'w', "NAME", "use this workspace, not the project's default one"
	};
	static const struct verb_option help = { "help", 'h', NULL, "show this help" };
	GPtrArray *all = g_ptr_array_new();

	add_options(all, verb->options);
	if (verb->shapes_sandbox)
		add_options(all, sandbox_options());
	if (!verb->no_workspace)
		g_ptr_array_add(all, (void *)&workspace);
	g_ptr_array_add(all, (void *)&help);
	return all;
}

bool option_needs_value(const struct verb_option *option)
{
	return option->value && !g_str_has_prefix(option->value, "[=");
}

static int argument_kind(const struct verb_option *option)
{
	if (!option->value)
		return no_argument;
	return option_needs_value(option) ? required_argument : optional_argument;
}

/* The option that getopt reports with this code, or NULL. */
static const struct verb_option *option_for(const GPtrArray *options, int code)
{
	for (guint i = 0; i < options->len && code; i++) {
		const struct verb_option *option = options->pdata[i];

		if (code == option->letter || code == LONG_OPTION + (int)i)
			return option;
	}
	return NULL;
}

/* Explains why getopt refused word, and returns EXIT_USAGE. */
static int reject(const struct args *args, const GPtrArray *options, const char *word)
{
	const struct verb_option *known = option_for(options, optopt);

	if (known)
		return args_misused(args, "option '%s' %s", word,
				    known->value ? "needs a value" : "takes no value");
	if (optopt)
		return args_misused(args, "unknown option '-%c'", optopt);

	g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
	g_autofree const char **names = g_new0(const char *, options->len + 1);

	for (guint i = 0; i < options->len; i++)
		names[i] = ((const struct verb_option *)options->pdata[i])->name;
	const char *meant = text_closest(name, names);
	if (meant && meant[1])
		return args_misused(args, "unknown option '--%s'; did you mean '--%s'?", name,
				    meant);
	return args_misused(args, "unknown option '--%s'", name);
}

static bool may_repeat(const struct verb *verb, const struct verb_option *option)
{
	for (const struct ws_option *at = ws_sandbox_options(); at->name; at++)
		if (verb->shapes_sandbox && strcmp(at->name, option->name) == 0)
			return at->repeats;
	return verb->many_workspaces && strcmp(option->name, "workspace") == 0;
}

/* Records an option. Returns EXIT_USAGE if it takes one value and was given another before. */
static int add_given(struct args *args, struct given_option given)
{
	const char *name = given.option->name;
	const char *earlier = args_value(args, name);

	if (earlier && given.value && strcmp(earlier, given.value) != 0 &&
	    !may_repeat(args->verb, given.option))
		return args_misused(args, "option '%s%s' takes one value, not both '%s' and '%s'",
				    name[1] ? "--" : "-", name, earlier, given.value);
	g_array_append_val(args->given, given);
	return 0;
}

int args_parse(struct args *args, const struct verb *verb, int argc, char **argv)
{
	g_autoptr(GPtrArray) options = verb_options(verb);
	g_autoptr(GString) letters = g_string_new(verb->takes_command ? "+:" : ":");
	g_autofree struct option *longs = g_new0(struct option, options->len + 1);
	int code, count = 0;

	*args = (struct args){ .verb = verb };
	args->given = g_array_new(false, false, sizeof(struct given_option));
	for (guint i = 0; i < options->len; i++) {
		const struct verb_option *option = options->pdata[i];
		int kind = argument_kind(option);

		if (option->name[1])
			longs[count++] =
				(struct option){ option->name, kind, NULL, LONG_OPTION + (int)i };
		if (option->letter)
			g_string_append_printf(letters, "%c%.*s", option->letter, kind, "::");
	}
	while ((code = getopt_long(argc, argv, letters->str, longs, NULL)) != -1) {
		struct given_option given = { option_for(options, code), optarg };

		if (!given.option)
			return reject(args, options, argv[optind - 1]);
		if (add_given(args, given) != 0)
			return EXIT_USAGE;
	}
	args->operands = (const char *const *)argv + optind;
	args->operand_count = argc - optind;
	if (args->operand_count && !verb->operands)
		return args_misused(args, "unexpected argument '%s'", args->operands[0]);
	return 0;
}

static const struct given_option *last_given(const struct args *args, const char *name)
{
	for (guint i = args->given->len; i-- > 0;) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);

		if (strcmp(given->option->name, name) == 0)
			return given;
	}
	return NULL;
}

bool args_has(const struct args *args, const char *name)
{
	return last_given(args, name) != NULL;
}

const char *args_value(const struct args *args, const char *name)
{
	const struct given_option *given = last_given(args, name);

	return given ? given->value : NULL;
}

GPtrArray *args_values(const struct args *args, const char *name)
{
	GPtrArray *values = g_ptr_array_new();

	for (guint i = 0; i < args->given->len; i++) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);

		if (strcmp(given->option->name, name) == 0 &&
		    !g_ptr_array_find_with_equal_func(values, given->value, g_str_equal, NULL))
			g_ptr_array_add(values, (void *)given->value);
	}
	return values;
}

int args_misused(const struct args *args, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	tell("cowfs: %s: %s", args->verb->name, text);
	tell("See 'cowfs %s --help'.", args->verb->name);
	return EXIT_USAGE;
}

struct ws_option_value *sandbox_settings(const struct args *args)
{
	struct ws_option_value *settings = g_new0(struct ws_option_value, args->given->len + 1);
	size_t count = 0;

	for (guint i = 0; i < args->given->len; i++) {
		const struct given_option *given =
			&g_array_index(args->given, struct given_option, i);

		for (const struct verb_option *option = sandbox_options(); option->name; option++)
			if (option == given->option)
				settings[count++] =
					(struct ws_option_value){ option->name, given->value };
	}
	return settings;
}
