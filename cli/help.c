/* Prints --help from the tables of verbs and options. */

#include "verb.h"

#define HELP_COLUMNS 80
#define VERB_COLUMNS 12
#define OPTION_COLUMNS 26

/* Prints a term and its text in two columns, wrapping the text. A long term gets its own line. */
static void print_entry(FILE *out, const char *term, int columns, const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, " ", 0);
	int indent = 2 + columns, at = fprintf(out, "  %-*s", columns - 1, term);

	if (at >= indent)
		at = HELP_COLUMNS;
	for (char **word = words; *word; word++) {
		if (at + 1 + strlen(*word) > HELP_COLUMNS)
			at = fprintf(out, "\n%*s", indent - 1, "") - 1;
		at += fprintf(out, " %s", *word);
	}
	fputc('\n', out);
}

void help_overview(FILE *out)
{
	fputs("usage: cowfs VERB [OPTIONS]\n\n"
	      "Runs a command on a copy-on-write view of your home and project.\n"
	      "Nothing real changes until you apply it.\n\n",
	      out);
	for (const struct verb *const *verb = verbs; *verb; verb++)
		print_entry(out, (*verb)->name, VERB_COLUMNS, (*verb)->summary);
	fputs("\nStart with 'cowfs run claude', or any other command, and then 'cowfs review'.\n"
	      "See 'cowfs VERB --help' for options and examples, and 'man cowfs' for more.\n",
	      out);
}

/* The option as help shows it, such as "-w, --workspace NAME", in a new string. */
static char *spelling(const struct verb_option *option)
{
	GString *text = g_string_new(NULL);
	bool has_long = option->name[1];

	if (option->letter)
		g_string_append_printf(text, "-%c%s", option->letter, has_long ? ", " : "");
	if (has_long)
		g_string_append_printf(text, "%s--%s", option->letter ? "" : "    ", option->name);
	if (option_needs_value(option))
		g_string_append_c(text, ' ');
	g_string_append(text, option->value ?: "");
	return g_string_free(text, false);
}

void help_verb(const struct verb *verb)
{
	g_autoptr(GPtrArray) options = verb_options(verb);
	g_auto(GStrv) examples = g_strsplit(verb->examples, "\n", 0);

	printf("usage: cowfs %s [OPTIONS]%s%s\n\n%s.\n\nOptions:\n", verb->name,
	       verb->operands ? " " : "", verb->operands ?: "", verb->summary);
	for (guint i = 0; i < options->len; i++) {
		const struct verb_option *option = options->pdata[i];
		g_autofree char *spelled = spelling(option);

		print_entry(stdout, spelled, OPTION_COLUMNS, option->help);
	}
	puts("\nExamples:");
	for (char **line = examples; *line && **line; line++)
		printf("  %s\n", *line);
}
