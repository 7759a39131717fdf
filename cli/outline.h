#pragma once

#include "workspace.h"

/* Arranges a listing for people: losses first, then other dangers, and whole directories as one
 * row. */

enum section {
	SECTION_DESTROYS,
	SECTION_GUARDED_DESTROYS,
	SECTION_GUARDED, /* autorun and secret */
	SECTION_CONFLICTS,
	SECTION_PROJECT, /* from here on, nothing is dangerous */
	SECTION_HOME,
	SECTION_ELSEWHERE,
	SECTION_COUNT,
};

bool section_is_guarded(enum section section);

/* One change, or several below a directory. */
struct row {
	char *path;
	char *old_path;        /* of a renamed file or a moved directory */
	enum change_kind kind; /* CHANGE_MODIFIED if its changes differ in kind */
	GPtrArray *changes;
};

struct outline {
	const struct ws_listing *listing;
	GPtrArray *sections[SECTION_COUNT]; /* struct row */
};

/*
 * With fold, a directory that is new, deleted or moved as a whole is one row, unless it contains
 * home, the project, or a PATH of the command line.
 */
struct outline *outline_new(const struct ws_listing *listing, bool fold);
void outline_free(struct outline *outline);
DEFINE_SCOPED(outline, outline_free)

/* Folds directories, the fullest and deepest first, to bring a section down to limit rows. */
void outline_squeeze(struct outline *outline, enum section section, guint limit);

/* Whether path is in the project, in home or elsewhere. */
enum section outline_place(const struct ws_workspace *ws, const char *path);

bool row_is_dir(const struct row *row);
