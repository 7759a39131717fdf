/* The lines of status, and of the summary after a run, about system changes. */

#include "status.h"

#define NAMES_WIDTH 60

/* Appends "TITLE a, b and 3 more", if there are names. */
static void append_names(GPtrArray *phrases, const char *title, const GPtrArray *names,
			 bool is_long)
{
	g_autoptr(GString) text = g_string_new(title);
	guint named = 0;

	for (; named < names->len; named++) {
		const char *name = names->pdata[named];

		if (named && !is_long && style_width(text->str) + style_width(name) > NAMES_WIDTH)
			break;
		g_string_append_printf(text, "%s%s", named ? ", " : " ", name);
	}
	if (named < names->len)
		g_string_append_printf(text, " and %u more", names->len - named);
	if (named)
		g_ptr_array_add(phrases, g_strdup(text->str));
}

static GPtrArray *describe(const struct ws_listing *listing, const struct ws_system_changes *found,
			   bool is_long)
{
	GPtrArray *phrases = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < found->others->len; i++) {
		const struct change *change = found->others->pdata[i];

		g_ptr_array_add(paths, style_path(listing->ws, change->path));
	}
	append_names(phrases, "installed", found->installed, is_long);
	append_names(phrases, "removed", found->removed, is_long);
	append_names(phrases, "changed", paths, is_long);
	if (!phrases->len)
		g_ptr_array_add(phrases, g_strdup("changed only the package manager's own files"));
	return phrases;
}

void print_system_changes(const struct ws_listing *listing, bool is_long,
			  const struct stream *stream)
{
	scoped(ws_system_changes) found = ws_system_changes(listing);
	g_autoptr(GPtrArray) phrases = describe(listing, found, is_long);

	for (guint i = 0; i < phrases->len; i++)
		stream_line(stream, COLOUR_PLAIN, "  %s", (const char *)phrases->pdata[i]);
	if (found->command)
		stream_line(stream, COLOUR_PLAIN, "  to do the same for real: %s", found->command);
}

void print_system_summary(const struct ws_listing *listing, const struct stream *stream)
{
	if (!listing->system_changes)
		return;

	scoped(ws_system_changes) found = ws_system_changes(listing);
	g_autoptr(GPtrArray) phrases = describe(listing, found, false);

	stream_line(stream, COLOUR_PLAIN, "cowfs: in the workspace's system: %s",
		    (const char *)phrases->pdata[0]);
}
