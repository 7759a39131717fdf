#pragma once

#include <glib.h>
#include <stdbool.h>

/* Verbs and their options as tables, from which parsing and help both come. */

enum {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_NO_SANDBOX = 125, /* for both, where the other codes are a command's */
};

struct verb_option {
	const char *name;  /* without dashes; one letter if it has no long form */
	char letter;       /* or 0 */
	const char *value; /* what its argument is called, or NULL; in brackets if optional */
	const char *help;
};

struct args;

struct verb {
	const char *name;
	const char *operands; /* as the usage line shows them; NULL if it takes none */
	const char *summary;
	const char *examples;              /* lines */
	const struct verb_option *options; /* ends in an empty one; may be NULL */

	/* For a verb whose options come from a table in the library: more of the same. */
	const struct verb_option *(*more_options)(void);

	bool no_workspace;                   /* takes no -w */
	bool many_workspaces;                /* -w may repeat */
	bool takes_command;                  /* options end at the first operand */
	int (*run)(const struct args *args); /* returns the exit code */
};

/* Ends in NULL. */
extern const struct verb *const verbs[];

/* The one of that name, or NULL. */
const struct verb *verb_find(const char *name);

/* Every option of a verb, -w and --help included, as struct verb_option pointers. */
GPtrArray *verb_options(const struct verb *verb);

struct given_option {
	const struct verb_option *option;
	const char *value; /* or NULL */
};

struct args {
	const struct verb *verb;
	GArray *given;               /* struct given_option, in order */
	const char *const *operands; /* ends in NULL */
	int operand_count;
};

/* argv[0] is the verb. Returns 0, or EXIT_USAGE after saying what is wrong. */
int args_parse(struct args *args, const struct verb *verb, int argc, char **argv);
void args_clear(struct args *args);

bool args_has(const struct args *args, const char *name);

/* The option's value, or NULL. */
const char *args_value(const struct args *args, const char *name);

/* A new array of the different values of an option that may repeat. */
GPtrArray *args_values(const struct args *args, const char *name);

/* Says what is wrong with the call, and returns EXIT_USAGE. */
int args_misused(const struct args *args, const char *format, ...) G_GNUC_PRINTF(2, 3);
