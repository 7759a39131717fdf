#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* An entry of a workspace's log, as the store reads it and ws_log() returns it. */

struct event {
	int64_t id, time;
	char *type;         /* the verb's name */
	int64_t generation; /* the one in which it changed the layer, or 0 */
	bool undone;
	json_t *detail; /* an object */
};

/* These read a key of detail. A missing key gives 0, false or NULL. */

static inline json_t *event_value(const struct event *event, const char *key)
{
	return json_object_get(event->detail, key);
}

static inline int64_t event_number(const struct event *event, const char *key)
{
	return json_integer_value(event_value(event, key));
}

static inline bool event_flag(const struct event *event, const char *key)
{
	return json_is_true(event_value(event, key));
}

static inline const char *event_text(const struct event *event, const char *key)
{
	return json_string_value(event_value(event, key));
}

/* A JSON string in which bytes that are not UTF-8 are replaced; null for NULL. */
static inline json_t *text_to_json(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}
