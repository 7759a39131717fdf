#include "json.h"

#include "base/real.h"

void set_json_name(json_t *object, const char *key, const char *name)
{
	g_autofree char *valid = name ? g_utf8_make_valid(name, -1) : NULL;

	json_object_set_new(object, key, valid ? json_string(valid) : json_null());
	if (!valid || strcmp(valid, name) == 0)
		return;
	g_autofree char *exact_key = g_strconcat(key, "_base64", NULL);
	g_autofree char *exact = g_base64_encode((const unsigned char *)name, strlen(name));
	json_object_set_new(object, exact_key, json_string(exact));
}

void set_json_time(json_t *object, const char *key, int64_t time)
{
	g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time / NS_PER_SECOND);
	g_autofree char *text = g_date_time_format_iso8601(moment);

	json_object_set_new(object, key, time ? json_string(text) : json_null());
}

void print_json(const json_t *document)
{
	/* ASCII only, so that a name cannot send control sequences to a terminal. */
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
}
