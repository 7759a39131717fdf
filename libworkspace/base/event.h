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

static inline bool event_is(const struct event *event, const char *type)
{
	return g_str_equal(event->type, type);
}

/* Whether it is the checkpoint of a "prompt" or of a "command". */
static inline bool event_has_kind(const struct event *event, const char *kind)
{
	return g_strcmp0(event_text(event, "kind"), kind) == 0;
}

/* The prompt or command of a checkpoint, else its label, else "". */
static inline const char *event_words(const struct event *event)
{
	const char *text = event_text(event, "text");

	return text && *text ? text : event_text(event, "label") ?: "";
}

/* A JSON string in which bytes that are not UTF-8 are replaced; null for NULL. */
static inline json_t *text_to_json(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}
