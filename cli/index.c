#include "index.h"

#include "open.h"
#include "output.h"

#include "changes/pathspec.h"
#include "gitstate/index.h"

#define ENTRIES_SHOWN 10

static void print_off_disk(const struct changes *changes, const struct stream *stream)
{
	guint count = 0;

	for (const GSList *link = changes->off_disk; link; link = link->next)
		count += !change_is_dir(link->data);
	stream_printf(stream, COLOUR_PLAIN, "  a sparse checkout without %u file%s", count,
		      plural(count));
	stream_printf(stream, COLOUR_DIM, "  yours stay");
	stream_end(stream);
}

bool print_index_changes(const struct changes *changes, const struct stream *stream)
{
	g_autoptr(GPtrArray) entries = index_list_pending(changes);

	if (!entries->len && !changes->off_disk)
		return false;
	stream_end(stream);
	stream_printf(stream, COLOUR_BOLD, "In git's index");
	stream_end(stream);
	for (guint i = 0; i < MIN(entries->len, ENTRIES_SHOWN); i++) {
		const struct index_change *entry = entries->pdata[i];
		g_autofree char *name = style_path(changes->ws, entry->path);

		stream_printf(stream, COLOUR_PLAIN, "  %s", name);
		stream_printf(stream, COLOUR_YELLOW, "  %s", entry_describe(entry));
		stream_end(stream);
	}
	if (entries->len > ENTRIES_SHOWN) {
		stream_printf(stream, COLOUR_DIM, "  and %u more; --json lists them",
			      entries->len - ENTRIES_SHOWN);
		stream_end(stream);
	}
	if (changes->off_disk)
		print_off_disk(changes, stream);
	return entries->len > 0;
}

void warn_of_index_changes(const struct ws_listing *listing)
{
	g_autoptr(GPtrArray) entries = index_list_pending(listing->changes);
	guint count = 0;

	for (guint i = 0; i < entries->len; i++) {
		const struct index_change *entry = entries->pdata[i];
		bool is_asked_for = !listing->specs->len;

		for (guint k = 0; k < listing->specs->len; k++)
			is_asked_for |= pathspec_covers(listing->specs->pdata[k], entry->path);
		count += is_asked_for;
	}
	if (count)
		tell("cowfs: not shown: %u change%s in git's index, which 'cowfs status%s' lists",
		     count, plural(count), workspace_option());
}

json_t *index_changes_json(const struct changes *changes)
{
	static const char *const kinds[] = {
		[ENTRY_UNTRACKED] = "untracked", [ENTRY_MODE] = "mode",
		[ENTRY_SUBMODULE] = "submodule", [ENTRY_RENORMALISED] = "renormalised",
		[ENTRY_OFF_DISK] = "sparse",
	};
	g_autoptr(GPtrArray) entries = index_list_pending(changes);
	json_t *array = json_array();

	for (guint i = 0; i < entries->len; i++) {
		const struct index_change *entry = entries->pdata[i];
		g_autofree char *path = g_utf8_make_valid(entry->path, -1);

		json_array_append_new(
			array, json_pack("{s:s, s:s}", "path", path, "kind", kinds[entry->kind]));
	}
	return array;
}
