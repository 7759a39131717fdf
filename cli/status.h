#pragma once

#include "outline.h"
#include "output.h"

/* The output of status, and the parts that diff, review and the summary after a run share. */

#define LISTING_OPTIONS                                                                            \
	{ "ignored", 0, NULL, "also take ignored and scratch files" },                             \
		{ "against", 0, "NAME", "from that workspace's view to this one's" },              \
		{ "at", 0, "CHECKPOINT", "the changes as they stood at that checkpoint" },         \
	{                                                                                          \
		"since", 0, "CHECKPOINT", "only what happened after that checkpoint"               \
	}

/* Returns 0, or EXIT_USAGE after saying which LISTING_OPTIONS do not go together. */
int check_listing_options(const struct args *args);

/* Reads the operands and LISTING_OPTIONS, apart from --against. The result points into args. */
struct ws_status_options status_options_from(const struct args *args);

/* status_screen.c */

/* Prints status for people. Without --long, it folds directories to fit one screen. */
void print_status_screen(const struct ws_listing *listing, const struct args *args,
			 const struct stream *stream);

/* Its first line. */
void print_status_title(const struct ws_listing *listing, const struct args *args,
			const struct stream *stream);

/* status_columns.c: the same for several struct ws_listing, side by side. */
void print_status_columns(const GPtrArray *listings, const struct args *args,
			  const struct stream *stream);

/* summary.c. The describe_ functions return new strings. */

/* NULL for a section that goes under the heading before it. */
extern const char *const section_headings[SECTION_COUNT];

/* The row's path, or both paths of a rename, escaped. */
char *describe_row(const struct ws_workspace *ws, const struct row *row);

/* "3 changes in the project, 1 in home" */
char *describe_totals(const struct ws_listing *listing);

/*
 * Suggests the verb look, then apply or discard, each with the paths that the user typed (which may
 * be NULL) and, if named, with -w.
 */
char *describe_next_step(const struct ws_listing *listing, const char *look,
			 const char *const *paths, bool named);

/*
 * Prints a short status on standard error, after a run. named says that the user chose the
 * workspace with -w. If the changes cannot be listed, it prints the error instead.
 */
void summary_print(struct ws_workspace *ws, const struct ws_run_result *result, bool named);

/* system.c. Unless is_long, each list is cut to fit a line. */

void print_system_changes(const struct ws_listing *listing, bool is_long,
			  const struct stream *stream);

/* The first of those lines, after a run. */
void print_system_summary(const struct ws_listing *listing, const struct stream *stream);

/* git_work.c */

/* Prints the sandbox's index changes, commits and refs. Returns whether any can be applied. */
bool print_git_work(const struct ws_listing *listing, const struct stream *stream);

/* Adds the same to a document, under the keys "repositories" and "index". */
void set_json_git_work(json_t *document, const struct ws_listing *listing);

/* Says how many index changes there are, for the verbs that show only files. */
void warn_of_index_changes(const struct ws_listing *listing);
