#pragma once

#include <jansson.h>
#include <stdint.h>

/* What the --json forms share. */

/* Sets key to a name of any bytes, or to null. One that is not UTF-8 also gets KEY_base64. */
void set_json_name(json_t *object, const char *key, const char *name);

/* Sets key to a time in UTC, as in "2031-04-05T14:30:00Z", or to null for 0. */
void set_json_time(json_t *object, const char *key, int64_t time);

void print_json(const json_t *document);
