#pragma once

#include "base/error.h"
#include "policy/options.h"

#include <glib.h>

/* Config files: their syntax, keys and values. Which lines apply to a run is decided elsewhere. */

#define CONFIG_MAX_BYTES (1 << 20)
#define CONFIG_MAX_ENTRIES 5000

enum section_kind {
	SECTION_DEFAULT,
	SECTION_PROJECT,
	SECTION_PROFILE,
	SECTION_APPLY,
};

struct config_entry {
	enum option_key key;
	char *value;  /* checked */
	char *source; /* FILE:LINE */
};

struct config_section {
	enum section_kind kind;
	char *argument; /* the project's path or the profile's name, or "" */
	char *source;
	GPtrArray *entries;
};

enum config_trust {
	CONFIG_USER,
	CONFIG_PROJECT, /* may only tighten */
};

/* Gives a new array of struct config_section. name stands for the file in messages. */
int config_parse(GPtrArray **sections, GBytes *content, const char *name, enum config_trust trust,
		 struct ws_error *err);

/* The same for a file. A missing one has no sections. */
int config_read(GPtrArray **sections, const char *path, enum config_trust trust,
		struct ws_error *err);

/* A config file's bytes, within the limit; none if it is missing. */
int config_read_bytes(const char *path, GBytes **content, struct ws_error *err);

/* Puts where it happened before an error's message. Returns rc. */
int error_at(struct ws_error *err, int rc, const char *source);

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
