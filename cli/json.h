#pragma once

#include <jansson.h>
#include <stdint.h>

/* Helpers for the --json output of several verbs. */

/* Sets key to name, or to null for NULL. If name is not UTF-8, KEY_base64 has its exact bytes. */
void set_json_name(json_t *object, const char *key, const char *name);

/* Sets key to a time in UTC, as in "2031-04-05T14:30:00Z", or to null for 0. */
void set_json_time(json_t *object, const char *key, int64_t time);

void print_json(const json_t *document);
