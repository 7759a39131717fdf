#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What credentials look like. Each text is followed by a NUL. */

bool text_holds_key(const char *text, size_t size);

/* Whether a file of settings has a token or password, and not just a variable's name. */
bool text_holds_login(const char *text, size_t size);

/* Whether a variable's value is a token, or has a login in a URL, a DSN, options or JSON. */
bool value_holds_credential(const char *value);
