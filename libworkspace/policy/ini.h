#pragma once

#include "base/error.h"

#include <glib.h>

/*
 * INI text as people type it and editors save it. inih is not used: it cuts lines at 200 bytes,
 * and takes an indented line for the rest of the one before.
 */

/* The lines of a file in UTF-8 or UTF-16, with any line ends. Free with g_strfreev(). */
int ini_split(GBytes *content, char ***lines, struct ws_error *err);

struct ini_line {
	enum {
		INI_BLANK,
		INI_SECTION,
		INI_ENTRY
	} kind;
	char *name;  /* in lower case, with '-' between words */
	char *value; /* or a section's argument; NULL if there is none */
};

int ini_parse_line(struct ini_line *line, const char *text, struct ws_error *err);
void ini_line_clear(struct ini_line *line);
#define scoped_ini_line __attribute__((cleanup(ini_line_clear))) struct ini_line
