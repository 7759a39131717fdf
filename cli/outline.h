#pragma once

#include "changes/listing.h"

/* A listing arranged for people: danger first, and a whole directory as one row. */

enum section {
	SECTION_GUARDED, /* autorun and secret */
	SECTION_CONFLICTS,
	SECTION_DESTROYS,
	SECTION_PROJECT, /* from here on, nothing is dangerous */
	SECTION_HOME,
	SECTION_ELSEWHERE,
	SECTION_COUNT,
};

/* One change, or several below a directory. */
struct row {
	char *path;
	char *old_path;        /* of a renamed file or a moved directory */
	enum change_kind kind; /* CHANGE_MODIFIED if its changes differ in kind */
	GPtrArray *changes;
};

struct outline {
	const struct ws_listing *listing;
	GPtrArray *sections[SECTION_COUNT]; /* rows */
};

/*
 * With fold, a directory that is new, deleted or moved as a whole is one row, unless one of the
 * listing's paths lies in it.
 */
struct outline *outline_new(const struct ws_listing *listing, bool fold);
void outline_free(struct outline *outline);
DEFINE_SCOPED(outline, outline_free)

/* Folds a section's fullest and deepest directories until it has at most limit rows, if it can. */
void outline_squeeze(struct outline *outline, enum section section, guint limit);

/* The section for a path, were its change not dangerous. */
enum section outline_place(const struct ws_workspace *ws, const char *path);

bool row_is_dir(const struct row *row);
