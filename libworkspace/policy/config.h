#pragma once

#include "policy/options.h"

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
