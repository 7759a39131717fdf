#pragma once

#include "style.h"
#include "workspace.h"

#include "changes/listing.h"
#include "commit/commit.h"
#include "outline.h"

#include <jansson.h>

/* The parts of status, some of which diff and the summary share. */

#define LISTING_OPTIONS                                                                            \
	{ "ignored", 0, NULL, "also take ignored and scratch files" },                             \
		{ "at", 0, "CHECKPOINT", "the changes as they stood at that checkpoint" },         \
	{                                                                                          \
		"since", 0, "CHECKPOINT", "only what happened after that checkpoint"               \
	}

/* Loads what those options and the operands ask for. */
int listing_from_args(struct ws_listing **out, struct ws_workspace *ws, const struct args *args,
		      bool quick, struct ws_error *err);

/* workspace, unless NULL, is a first field of each record. */
void print_porcelain(const struct ws_listing *listing, const char *workspace, bool with_nul);
json_t *status_to_json(const struct ws_listing *listing);
void print_status_screen(const struct ws_listing *listing, const struct args *args,
			 const struct stream *stream);

/* NULL for a section that goes under the heading before it. */
extern const char *const section_headings[SECTION_COUNT];

/* These return new strings. */

/* The name of a row, for people. */
char *describe_row(const struct ws_workspace *ws, const struct row *row);

/* "3 changes in the project, 1 in home" */
char *describe_totals(const struct ws_listing *listing);

/* The commands to type next, starting with the verb look. named adds -w to them. */
char *describe_next_step(const struct ws_listing *listing, const char *look, bool named);

/* Commits, branches, stashes and repositories made in the sandbox, as `status` reports them. */

/* Prints them for people, or a warning if they cannot be read. Returns whether there were any. */
bool print_inner_work(const struct changes *changes, const struct stream *stream);

/* Before `apply --commits`: warns of what it is about to do unexpectedly. scope may be NULL. */
void warn_of_commits(const struct changes *changes, const struct commit_options *options,
		     const char *const *scope);

/* The work as an array, for the key "repositories". */
json_t *gitstate_work_json(const struct changes *changes);

/* What only the sandbox's index tells. */

/* Returns whether any of it is pending. */
bool print_index_changes(const struct changes *changes, const struct stream *stream);

/* For the verbs that show only files. */
void warn_of_index_changes(const struct ws_listing *listing);

json_t *index_changes_json(const struct changes *changes);

/*
 * The short version of status, on standard error: what is pending, what of it is dangerous, and
 * what to type next. named says that the user chose the
 * workspace with -w. A failure is only mentioned.
 */
void summary_print(struct ws_workspace *ws, bool changed_nothing, bool named);
