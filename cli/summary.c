#include "summary.h"

#include "output.h"
#include "status.h"

#include "changes/patch.h"

#define LINE_WIDTH 80

static void print_totals(const struct stream *stream, const struct ws_listing *listing)
{
	guint ignored = listing->ignored.files;
	g_autofree char *totals = describe_totals(listing);
	g_autofree char *files = style_count(ignored, "ignored file");

	stream_printf(stream, COLOUR_BOLD, "cowfs: %s", totals);
	if (ignored)
		stream_printf(stream, COLOUR_DIM, " (and %s)", files);
	stream_end(stream);
}

/* Names as many as fit on a line; if there is only one, says why. */
static void print_dangers(const struct stream *stream, const struct ws_listing *listing)
{
	scoped(outline) outline = outline_new(listing, true);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_autoptr(GString) line = g_string_new(NULL);
	const int room = LINE_WIDTH - (int)strlen("cowfs: check first:  and 99 more");
	guint named = 0;

	for (int i = 0; i < SECTION_PROJECT; i++)
		g_ptr_array_extend(rows, outline->sections[i], NULL, NULL);
	if (!rows->len)
		return;
	for (; named < rows->len; named++) {
		g_autofree char *name = describe_row(listing->changes->ws, rows->pdata[named]);

		if (named && style_width(line->str) + style_width(name) + 2 > room)
			break;
		g_string_append_printf(line, "%s%s", named ? ", " : "", name);
	}

	const struct row *first = rows->pdata[0];
	g_autofree char *warning = patch_warning(first->changes->pdata[0]);
	if (named < rows->len)
		g_string_append_printf(line, " and %u more", rows->len - named);
	else if (named == 1)
		g_string_append_printf(line, " (%s)", warning);
	stream_printf(stream, COLOUR_ALARM, "cowfs: check first:");
	stream_printf(stream, COLOUR_PLAIN, " %s", line->str);
	stream_end(stream);
}

void summary_print(struct ws_workspace *ws, bool changed_nothing, bool named)
{
	const struct stream stream = stream_for(stderr);
	scoped(ws_listing) listing = NULL;
	struct ws_error err;

	if (changed_nothing) {
		stream_printf(&stream, COLOUR_DIM, "cowfs: this run changed nothing");
		stream_end(&stream);
		return;
	}
	if (listing_load(&listing, ws, &(struct listing_query){ 0 }, &err) < 0) {
		tell("cowfs: %s", err.message);
		return;
	}
	print_totals(&stream, listing);
	if (!listing->shown->len)
		return;
	print_dangers(&stream, listing);

	g_autofree char *next = describe_next_step(listing, "status", named);
	stream_printf(&stream, COLOUR_DIM, "cowfs: next: %s", next);
	stream_end(&stream);
}
