/* The part of status about the sandbox's git: its index, commits, refs and new repositories. */

#include "status.h"

#define ENTRIES_SHOWN 10
#define COMMITS_SHOWN 10

/* Prints a line, followed by a dim hint. */
G_GNUC_PRINTF(4, 5)
static void print_item(const struct stream *stream, enum colour colour, const char *hint,
		       const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	stream_printf(stream, colour, "%s", text);
	stream_line(stream, COLOUR_DIM, "  %s", hint);
}

/* Returns whether an index entry is pending. A sparse checkout alone is nothing to apply. */
static bool print_index_changes(const struct ws_listing *listing, const struct stream *stream)
{
	g_autoptr(GArray) entries = ws_git_index(listing, true);

	if (!entries->len && !listing->is_sparse)
		return false;
	stream_end(stream);
	stream_line(stream, COLOUR_BOLD, "In git's index");
	for (guint i = 0; i < MIN(entries->len, ENTRIES_SHOWN); i++) {
		const struct ws_git_path *entry = &g_array_index(entries, struct ws_git_path, i);
		g_autofree char *name = style_path(listing->ws, entry->path);

		stream_printf(stream, COLOUR_PLAIN, "  %s", name);
		stream_line(stream, COLOUR_YELLOW, "  %s", entry->description);
	}
	if (entries->len > ENTRIES_SHOWN)
		stream_line(stream, COLOUR_DIM, "  and %u more; --json lists them",
			    entries->len - ENTRIES_SHOWN);
	if (listing->is_sparse)
		print_item(stream, COLOUR_PLAIN, "yours stay",
			   "  a sparse checkout without %u file%s", listing->sparse_files,
			   plural(listing->sparse_files));
	return entries->len > 0;
}

void warn_of_index_changes(const struct ws_listing *listing)
{
	g_autoptr(GArray) entries = ws_git_index(listing, false);

	if (entries->len)
		tell("cowfs: not shown: %u change%s in git's index, which 'cowfs status%s' lists",
		     entries->len, plural(entries->len), workspace_option());
}

static void print_commits(const struct stream *stream, const struct gitstate_work *work)
{
	guint count = work->commits->len, first = count > COMMITS_SHOWN ? count - COMMITS_SHOWN : 0;

	stream_printf(stream, COLOUR_PLAIN, "  %u commit%s on %s", count, plural(count),
		      work->branch ?: "a detached HEAD");
	if (work->has_switched)
		stream_line(stream, COLOUR_DIM,
			    "  'cowfs apply --refs' brings the branch; --commits adds to yours");
	else
		stream_line(stream, COLOUR_DIM, "  'cowfs apply --commits' keeps %s",
			    count == 1 ? "it" : "them");
	if (first)
		stream_line(stream, COLOUR_DIM, "    %u earlier, then", first);
	for (guint i = first; i < count; i++) {
		const struct gitstate_commit *commit = work->commits->pdata[i];

		stream_printf(stream, COLOUR_YELLOW, "    %.7s", commit->id);
		stream_line(stream, COLOUR_PLAIN, " %.200s", commit->subject);
	}
}

/* Describes the files that commits hold although no diff shows them. */
static void print_unreviewed(const struct stream *stream, const char *holders,
			     const GPtrArray *unreviewed)
{
	g_autoptr(GPtrArray) lines = unreviewed_describe(unreviewed);

	print_item(stream, COLOUR_PLAIN, "'cowfs run git log --all -p' shows it",
		   "  beyond the net change, %s hold", holders);
	for (guint i = 0; i < lines->len; i++)
		stream_line(stream, COLOUR_YELLOW, "    %s", (char *)lines->pdata[i]);
}

static void print_work(const struct stream *stream, const struct ws_workspace *ws,
		       const struct gitstate_work *work)
{
	g_autofree char *place = strcmp(work->top, ws_info(ws).project) ? style_path(ws, work->top)
									: g_strdup("the project");

	stream_end(stream);
	stream_line(stream, COLOUR_BOLD, "Git work in %s", place);
	if (work->created)
		print_item(stream, COLOUR_PLAIN, "its history arrives with its files",
			   "  a new repository");
	if (work->commits->len)
		print_commits(stream, work);
	if (work->unreviewed->len)
		print_unreviewed(stream, "the commits", work->unreviewed);
	for (guint i = 0; i < work->branches->len; i++)
		print_item(stream, COLOUR_PLAIN, "'cowfs apply --refs' brings it", "  branch %s",
			   (char *)work->branches->pdata[i]);
	if (work->tags->len) {
		g_autofree char *tags = git_work_describe_tags(work->tags);

		stream_printf(stream, COLOUR_PLAIN, "  %s", tags);
		stream_line(stream, COLOUR_DIM, "  'cowfs apply --refs' brings %s",
			    work->tags->len == 1 ? "it" : "them");
	}
	if (work->unreviewed_in_refs->len)
		print_unreviewed(stream, "branches and tags", work->unreviewed_in_refs);
	if (work->lacks_objects)
		print_item(stream, COLOUR_YELLOW, "apply before you rewrite history and prune",
			   "  your git objects are too many to keep");
	if (work->stashes)
		print_item(stream, COLOUR_PLAIN, "'cowfs run git stash pop' makes one pending",
			   "  %d stash%s", work->stashes, work->stashes == 1 ? "" : "es");
}

bool print_git_work(const struct ws_listing *listing, const struct stream *stream)
{
	g_autoptr(GPtrArray) list = ws_git_work(listing->changes);
	bool has_entries = print_index_changes(listing, stream);
	g_autofree char *leftovers = ws_git_leftovers(listing->changes);

	for (guint i = 0; i < list->len; i++)
		print_work(stream, listing->ws, list->pdata[i]);
	if (leftovers) {
		stream_end(stream);
		print_item(stream, COLOUR_BOLD, "'cowfs discard .git' drops it",
			   "Only in the sandbox's git");
		stream_line(stream, COLOUR_PLAIN, "  %s", leftovers);
	}
	return has_entries || list->len > 0;
}

static json_t *names_json(const GPtrArray *names)
{
	json_t *array = json_array();

	for (guint i = 0; i < names->len; i++)
		json_array_append_new(array, text_to_json(names->pdata[i]));
	return array;
}

/* Turns struct ws_git_path into objects with each kind under kind_key, and frees files. */
static json_t *paths_json(GArray *files, const char *kind_key)
{
	json_t *array = json_array();

	for (guint i = 0; i < files->len; i++) {
		const struct ws_git_path *file = &g_array_index(files, struct ws_git_path, i);

		json_array_append_new(array,
				      json_pack("{s:o, s:s}", "path", text_to_json(file->path),
						kind_key, file->kind));
	}
	g_array_unref(files);
	return array;
}

static json_t *work_json(const struct gitstate_work *work)
{
	json_t *commits = json_array();

	for (guint i = 0; i < work->commits->len; i++) {
		const struct gitstate_commit *commit = work->commits->pdata[i];

		json_array_append_new(commits, json_pack("{s:s, s:o}", "id", commit->id, "subject",
							 text_to_json(commit->subject)));
	}
	return json_pack(
		"{s:o, s:b, s:o, s:o, s:o, s:o, s:i, s:o, s:o}", "path", text_to_json(work->top),
		"created", work->created, "branch", text_to_json(work->branch), "commits", commits,
		"branches", names_json(work->branches), "tags", names_json(work->tags), "stashes",
		work->stashes, "unshown", paths_json(ws_git_unreviewed(work->unreviewed), "reason"),
		"unshown_in_refs",
		paths_json(ws_git_unreviewed(work->unreviewed_in_refs), "reason"));
}

void set_json_git_work(json_t *document, const struct ws_listing *listing)
{
	g_autoptr(GPtrArray) list = ws_git_work(listing->changes);
	json_t *array = json_array();

	for (guint i = 0; i < list->len; i++)
		json_array_append_new(array, work_json(list->pdata[i]));
	json_object_set_new(document, "repositories", array);
	json_object_set_new(document, "index", paths_json(ws_git_index(listing, true), "kind"));
}
