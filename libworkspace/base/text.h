#pragma once

#include <glib.h>

/* Untrusted bytes as harmless text. */

/* Appends text with control, bidirectional and invalid characters as visible escapes. */
void text_append_safe(GString *out, const char *text, size_t length);

/* The same, as a new string. */
char *text_safe(const char *text);

/* A path as git prints it: as it is, or if unusual in double quotes with C escapes. */
char *text_quote_path(const char *path);

/* A word as a shell takes it: as it is, or if need be in single quotes. */
char *text_quote_word(const char *word);

/* The one of the NULL-terminated candidates that word is likely a typo of, or NULL. */
const char *text_closest(const char *word, const char *const *candidates);

/* Puts valid UTF-8 on one line, with single spaces. Past that many characters, it ends in "...". */
char *text_abridge(const char *text, int characters);
