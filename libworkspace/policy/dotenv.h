#pragma once

#include <glib.h>
#include <stdbool.h>

/* Files of NAME=VALUE lines, as shells, Docker and the dotenv libraries read them. */

#define DOTENV_KIB_MAX 256

/* Returns text with placeholders for all that may be a secret, as a new string. */
char *dotenv_mask(const char *text);

/* The last value of name, unquoted, as a new string. NULL if it has none, or an empty one. */
char *dotenv_value(const char *text, const char *name);

/*
 * Whether after gives a placeholder to a name that has a value without one in before; or, in a text
 * of any format, has a new line with a placeholder and lacks a line that had none.
 */
bool dotenv_loses_value(const char *before, const char *after);

/* dotenv_values.c. Each lists what is harmless, and takes all else for a secret. */

/* Returns value, or a placeholder, or a URL with placeholders in it, as a new string. */
char *dotenv_mask_value(const char *name, const char *value);

/* Whether text reads as a name, and not as a line of an encoded key. */
bool dotenv_is_plain_name(const char *text);

/* Whether text is a heading or a sentence that does not speak of a secret. */
bool dotenv_is_plain_comment(const char *text);

bool dotenv_name_is_secret(const char *name);
