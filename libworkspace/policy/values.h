#pragma once

#include "policy/options.h"

/* Checks an option's value without looking at the disk, and gives it in its one spelling. */
int value_check(enum option_key key, const char *text, char **value, struct ws_error *err);

/* Reads a size such as 500M or 1.5 GiB; units are powers of 1024. Negative if it is none. */
int64_t size_parse(const char *text);
