#pragma once

#include "style.h"

#include "changes/outline.h"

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
