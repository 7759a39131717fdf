#pragma once

#include "workspace.h"

#include <stdio.h>

/* The tables of verbs and options that drive parsing, help and completion; and what verbs share. */

enum {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_NO_SANDBOX = WS_EXIT_NO_SANDBOX, /* replaces both for run */
};

struct verb_option {
	const char *name;  /* without dashes; one letter if it has no long form */
	char letter;       /* or 0 */
	const char *value; /* what its argument is called, or NULL; "[=NAME]" if optional */
	const char *help;
};

struct args;

struct verb {
	const char *name;
	const char *operands; /* as the usage line shows them; NULL if it takes none */
	const char *summary;
	const char *examples;              /* lines */
	const struct verb_option *options; /* ends in an empty one; may be NULL */

	bool shapes_sandbox;                 /* takes ws_sandbox_options() too */
	bool no_workspace;                   /* takes no -w */
	bool many_workspaces;                /* -w may repeat */
	bool takes_command;                  /* options end at the first operand */
	int (*run)(const struct args *args); /* returns the exit code */
};

/* Ends in NULL. */
extern const struct verb *const verbs[];

/* Returns NULL if there is no such verb. */
const struct verb *verb_find(const char *name);

/* Every option of a verb, -w and --help included, as struct verb_option pointers. */
GPtrArray *verb_options(const struct verb *verb);
bool option_needs_value(const struct verb_option *option);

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

/* argv[0] is the verb. Returns 0, or EXIT_USAGE after saying why. Free args->given either way. */
int args_parse(struct args *args, const struct verb *verb, int argc, char **argv);

bool args_has(const struct args *args, const char *name);

/* The option's value, or NULL. */
const char *args_value(const struct args *args, const char *name);

/* A new array of the different values of an option that may repeat. */
GPtrArray *args_values(const struct args *args, const char *name);

/* Says what is wrong with the call, and returns EXIT_USAGE. */
int args_misused(const struct args *args, const char *format, ...) G_GNUC_PRINTF(2, 3);

void help_overview(FILE *out);
void help_verb(const struct verb *verb);

/*
 * Answers the scripts in completion/. words are those after "cowfs", and the last is being typed.
 * The first line printed is "files", "directories" or "commands" to ask for the shell's own
 * completion, or "words"; each further line is a candidate, a tab and its description.
 */
void complete(int count, char **words);

/* Prints what this machine lacks, and the fix, on standard error. */
void doctor_diagnose(void);

/* The sandbox options that were given, in a new list whose strings belong to args. */
struct ws_option_value *sandbox_settings(const struct args *args);

/* Lists the first few paths that a rollback or an undo changed in the view. */
void print_effects(const struct ws_workspace *ws, const struct ws_effects *effects);

/* Says how to get each file of ws_take_truncations() back, on standard error. */
void report_truncations(const struct ws_workspace *ws, const GPtrArray *cuts);

/* inside.c. These return the exit code. */

/* In a sandbox: has the verb run outside, and prints its answer. argv[0] is the verb. */
int inside_ask(const struct args *args, char **argv);

/* The process outside; argv has the words after WS_CONFINED. */
int inside_answer(int argc, char **argv);

/* open.c */

/* From now on, the calls below use ws_open_confined(), whatever workspace is asked for. */
void open_only_confined(const char *run, const char *cwd);

/* Opens the workspace that -w or $COWFS_WORKSPACE names, and recovers an interrupted apply. */
int open_workspace(struct ws_workspace **out, const struct args *args, enum ws_open_mode mode,
		   struct ws_error *err);

/* Opens the workspace that --against names. Without that option, it leaves *out alone. */
int open_against(struct ws_workspace **out, const struct args *args, struct ws_error *err);

/* For a verb whose -w may repeat: ws_locate_all() for each workspace that was asked for. */
int locate_workspaces(GPtrArray **out, const struct args *args, struct ws_error *err);

/* Opens a workspace from locate_workspaces(). */
int open_located(struct ws_workspace **out, const struct ws_workspace *located,
		 const struct args *args, struct ws_error *err);

/* For a hint: " -w NAME" if -w chose the workspace that was opened last, or else "". */
const char *workspace_option(void);

/* Prints a warning from the library on standard error. */
void notify(const char *line);
