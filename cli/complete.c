/* Shell completion, driven by the tables of verbs and options. verb.h describes the output. */

#include "output.h"

#include "base/text.h"

/* A command line, as far as it is typed. */
struct typed_line {
	const struct verb *verb;
	GPtrArray *options;
	const char *workspace;
	int operand_count;
	bool options_ended;

	const char *prefix; /* the "--name=" or "-x" that the last word starts with, or "" */
	const char *typed;  /* the rest of the last word */
};

/* Prints word if it matches. Shells print candidates raw, so one that needs escaping is skipped. */
static void offer(const void *context, const char *word, const char *description)
{
	const struct typed_line *line = context;
	g_autofree char *safe_word = text_safe(word);
	g_autofree char *safe_description = text_safe(description);

	if (g_str_has_prefix(word, line->typed) && strcmp(word, safe_word) == 0)
		printf("%s%s\t%s\n", line->prefix, word, safe_description);
}

static void offer_from_library(const struct typed_line *line, enum ws_word_kind kind)
{
	const struct ws_completion request = { line->workspace, line->typed, style_time, offer,
					       line };

	ws_complete(kind, &request);
}

static void complete_value(const struct typed_line *line, const struct verb_option *option)
{
	const char *value = option->value;
	g_auto(GStrv) choices = g_strsplit_set(value, "[=|]", 0);

	if (strcmp(value, "PATH") == 0 || strcmp(value, "PATTERN") == 0) {
		puts("files");
		return;
	}
	puts("words");
	if (strcmp(option->name, "workspace") == 0 || strcmp(option->name, "against") == 0)
		offer_from_library(line, WS_WORD_WORKSPACE);
	if (strcmp(value, "CHECKPOINT") == 0)
		offer_from_library(line, WS_WORD_CHECKPOINT);
	if (strcmp(option->name, "profile") == 0)
		offer_from_library(line, WS_WORD_PROFILE);
	for (char **choice = choices; strchr(value, '|') && *choice; choice++)
		if (**choice)
			offer(line, *choice, "");
}

static void complete_operand(const struct typed_line *line)
{
	const char *operands = line->verb->operands ?: "";

	if (line->verb->takes_command) {
		puts(line->operand_count || strchr(line->typed, '/') ? "files" : "commands");
	} else if (strstr(operands, "DIR")) {
		puts("directories");
	} else if (strcmp(line->verb->name, "policy") == 0) {
		puts("files");
	} else {
		puts("words");
		if (strstr(operands, "CHECKPOINT") && !line->operand_count)
			offer_from_library(line, WS_WORD_CHECKPOINT);
		else if (strstr(operands, "PATH"))
			offer_from_library(line, WS_WORD_CHANGE);
	}
}

static void complete_option(const struct typed_line *line)
{
	puts("words");
	for (guint i = 0; i < line->options->len; i++) {
		const struct verb_option *option = line->options->pdata[i];
		g_autofree char *word =
			g_strconcat(option->name[1] ? "--" : "-", option->name, NULL);

		offer(line, word, option->help);
	}
}

/*
 * Finds the option in word that takes a value, or returns NULL. *value is set to the value if word
 * includes it, else to NULL.
 */
static const struct verb_option *find_option_with_value(const struct typed_line *line,
							const char *word, const char **value)
{
	bool is_long = word[1] == '-';
	size_t length = strcspn(word, "=");

	/* In a group of short options, the first that takes a value gets the rest of the word. */
	for (const char *at = word + 1; *at && (!is_long || at == word + 1); at++) {
		for (guint i = 0; i < line->options->len; i++) {
			const struct verb_option *option = line->options->pdata[i];
			const char *rest = is_long ? word + length : at + 1;
			bool matches = is_long ? length == strlen(option->name) + 2 &&
							 g_str_has_prefix(word + 2, option->name)
					       : *at == option->letter;

			if (matches && option->value) {
				*value = *rest ? rest + is_long : NULL;
				return option;
			}
		}
	}
	return NULL;
}

/*
 * Updates line for a finished word. waiting is the option whose value this word is, or NULL.
 * Returns the same for the next word.
 */
static const struct verb_option *read_word(struct typed_line *line,
					   const struct verb_option *waiting, const char *word)
{
	const struct verb_option *option = waiting;
	const char *value = word;

	if (!waiting && (line->options_ended || word[0] != '-')) {
		line->operand_count++;
		line->options_ended |= line->verb->takes_command;
	} else if (!waiting) {
		line->options_ended = strcmp(word, "--") == 0;
		option = find_option_with_value(line, word, &value);
	}
	if (option && value && strcmp(option->name, "workspace") == 0)
		line->workspace = value;
	return option && !value && option_needs_value(option) ? option : NULL;
}

static void complete_arguments(struct typed_line *line, int count, char **words)
{
	g_autoptr(GPtrArray) options = verb_options(line->verb);
	g_autofree char *prefix = NULL;
	const struct verb_option *option = NULL;
	const char *value = NULL;

	line->options = options;
	for (int i = 0; i < count - 1; i++)
		option = read_word(line, option, words[i]);

	bool is_option = !option && !line->options_ended && line->typed[0] == '-';
	if (is_option && (option = find_option_with_value(line, line->typed, &value)) && value) {
		line->prefix = prefix = g_strndup(line->typed, value - line->typed);
		line->typed = value;
	}
	if (is_option && !value)
		complete_option(line);
	else if (option)
		complete_value(line, option);
	else
		complete_operand(line);
}

static void complete_verb(const struct typed_line *line)
{
	puts("words");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		offer(line, (*verb)->name, (*verb)->summary);
	if (line->typed[0] == '-') {
		offer(line, "--help", "list the verbs");
		offer(line, "--version", "show the version");
	}
}

void complete(int count, char **words)
{
	struct typed_line line = {
		.workspace = g_getenv("COWFS_WORKSPACE"),
		.prefix = "",
		.typed = count ? words[count - 1] : "",
	};

	if (count <= 1 || (count == 2 && strcmp(words[0], "help") == 0))
		complete_verb(&line);
	else if ((line.verb = verb_find(words[0])))
		complete_arguments(&line, count - 1, words + 1);
}
