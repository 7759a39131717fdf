#pragma once

#include "base/error.h"
#include "policy/options.h"

#include <glib.h>

/* Parses and validates config files. load.c decides which sections apply to a run. */

#define CONFIG_MAX_BYTES (1 << 20)
#define CONFIG_MAX_ENTRIES 5000

enum section_kind {
	SECTION_DEFAULT,
	SECTION_PROJECT,
	SECTION_PROFILE,
	SECTION_APPLY,
	SECTION_SECRET,
};

struct config_entry {
	enum option_key key;
	char *value;  /* as normalized by value_check() */
	char *source; /* FILE:LINE */
};

struct config_section {
	enum section_kind kind;
	char *argument; /* the project's path, the profile's or secret's name, or "" */
	char *source;
	GPtrArray *entries;
	struct secret *secret; /* a [secret] has this in place of entries */
};

enum config_trust {
	CONFIG_USER,
	CONFIG_PROJECT, /* may only tighten */
};

/* Sets *sections to a new array of struct config_section. Messages call the file name. */
int config_parse(GPtrArray **sections, GBytes *content, const char *name, enum config_trust trust,
		 struct ws_error *err);

/* Reads and parses a file. A missing file counts as empty. */
int config_read(GPtrArray **sections, const char *path, enum config_trust trust,
		struct ws_error *err);

/* Reads a regular file of at most CONFIG_MAX_BYTES. A missing file counts as empty. */
int config_read_bytes(const char *path, GBytes **content, struct ws_error *err);

/* Sets the message "'TEXT' WHY" and the hint. Returns -EINVAL. */
int error_invalid(struct ws_error *err, const char *text, const char *why, const char *hint);

/* Prefixes the error's message with source. Returns rc. */
int error_at(struct ws_error *err, int rc, const char *source);

/*
 * INI text as people type it and editors save it. inih is not used: it cuts lines at 200 bytes,
 * and takes an indented line for the rest of the one before.
 */

/* Splits UTF-8, or UTF-16 with a byte order mark, at CR, LF or CRLF. Free with g_strfreev(). */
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

/* Parses one line. The caller clears *line even after a failure. */
int ini_parse_line(struct ini_line *line, const char *text, struct ws_error *err);
void ini_line_clear(struct ini_line *line);
#define scoped_ini_line __attribute__((cleanup(ini_line_clear))) struct ini_line
