#include "open.h"
#include "output.h"
#include "status.h"

#include "changes/pathspec.h"
#include "gitstate/gitstate.h"
#include "gitstate/held.h"
#include "gitstate/index.h"
#include "gitstate/unshown.h"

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

#define COMMITS_SHOWN 10

static GPtrArray *list_work(const struct changes *changes)
{
	GPtrArray *list = NULL;
	struct ws_error err;

	if (gitstate_list_work(changes, &list, &err) == 0)
		return list;
	tell("cowfs: warning: %s", err.message);
	return g_ptr_array_new();
}

static void print_commits(const struct stream *stream, const struct gitstate_work *work)
{
	guint count = work->commits->len, first = count > COMMITS_SHOWN ? count - COMMITS_SHOWN : 0;

	stream_printf(stream, COLOUR_PLAIN, "  %u commit%s on %s", count, plural(count),
		      work->branch ?: "a detached HEAD");
	if (work->has_switched)
		stream_printf(stream, COLOUR_DIM,
			      "  'cowfs apply --refs' brings the branch; --commits adds to yours");
	else
		stream_printf(stream, COLOUR_DIM, "  'cowfs apply --commits' keeps %s",
			      count == 1 ? "it" : "them");
	stream_end(stream);
	if (first) {
		stream_printf(stream, COLOUR_DIM, "    %u earlier, then", first);
		stream_end(stream);
	}
	for (guint i = first; i < count; i++) {
		const struct gitstate_commit *commit = work->commits->pdata[i];

		stream_printf(stream, COLOUR_YELLOW, "    %.7s", commit->id);
		stream_printf(stream, COLOUR_PLAIN, " %.200s", commit->subject);
		stream_end(stream);
	}
}

static void print_unshown(const struct stream *stream, const char *holders,
			  const GPtrArray *unshown)
{
	g_autoptr(GPtrArray) lines = unshown_describe(unshown);

	stream_printf(stream, COLOUR_PLAIN, "  beyond the net change, %s hold", holders);
	stream_printf(stream, COLOUR_DIM, "  'cowfs run git log --all -p' shows it");
	stream_end(stream);
	for (guint i = 0; i < lines->len; i++) {
		stream_printf(stream, COLOUR_YELLOW, "    %s", (char *)lines->pdata[i]);
		stream_end(stream);
	}
}

static void print_work(const struct stream *stream, const struct ws_workspace *ws,
		       const struct gitstate_work *work)
{
	g_autofree char *place = strcmp(work->top, ws->project) ? style_path(ws, work->top)
								: g_strdup("the project");

	stream_end(stream);
	stream_printf(stream, COLOUR_BOLD, "Git work in %s", place);
	stream_end(stream);
	if (work->created) {
		stream_printf(stream, COLOUR_PLAIN, "  a new repository");
		stream_printf(stream, COLOUR_DIM, "  its history arrives with its files");
		stream_end(stream);
	}
	if (work->commits->len)
		print_commits(stream, work);
	if (work->unshown->len)
		print_unshown(stream, "the commits", work->unshown);
	for (guint i = 0; i < work->branches->len; i++) {
		stream_printf(stream, COLOUR_PLAIN, "  branch %s",
			      (char *)work->branches->pdata[i]);
		stream_printf(stream, COLOUR_DIM, "  'cowfs apply --refs' brings it");
		stream_end(stream);
	}
	if (work->tags->len) {
		g_autofree char *tags = gitstate_describe_tags(work->tags);

		stream_printf(stream, COLOUR_PLAIN, "  %s", tags);
		stream_printf(stream, COLOUR_DIM, "  'cowfs apply --refs' brings %s",
			      work->tags->len == 1 ? "it" : "them");
		stream_end(stream);
	}
	if (work->unshown_in_refs->len)
		print_unshown(stream, "branches and tags", work->unshown_in_refs);
	if (work->lacks_objects) {
		stream_printf(stream, COLOUR_YELLOW, "  your git objects are too many to keep");
		stream_printf(stream, COLOUR_DIM, "  apply before you rewrite history and prune");
		stream_end(stream);
	}
	if (work->stashes) {
		stream_printf(stream, COLOUR_PLAIN, "  %d stash%s", work->stashes,
			      work->stashes == 1 ? "" : "es");
		stream_printf(stream, COLOUR_DIM, "  'cowfs run git stash pop' makes one pending");
		stream_end(stream);
	}
}

static void print_held(const struct changes *changes, const struct stream *stream)
{
	g_autoptr(GPtrArray) held = held_list(changes);
	g_autofree char *text = held_join(held);

	if (!held->len)
		return;
	stream_end(stream);
	stream_printf(stream, COLOUR_BOLD, "Only in the sandbox's git");
	stream_printf(stream, COLOUR_DIM, "  'cowfs discard .git' drops it");
	stream_end(stream);
	stream_printf(stream, COLOUR_PLAIN, "  %s", text);
	stream_end(stream);
}

bool print_inner_work(const struct changes *changes, const struct stream *stream)
{
	g_autoptr(GPtrArray) list = list_work(changes);
	bool has_entries = print_index_changes(changes, stream);

	for (guint i = 0; i < list->len; i++)
		print_work(stream, changes->ws, list->pdata[i]);
	print_held(changes, stream);
	return has_entries || list->len > 0;
}

void warn_of_commits(const struct changes *changes, const struct commit_options *options,
		     const char *const *scope)
{
	g_autoptr(GPtrArray) list = list_work(changes);

	for (guint i = 0; i < list->len; i++) {
		const struct gitstate_work *work = list->pdata[i];
		g_autoptr(GPtrArray) lines = unshown_describe(work->unshown);

		if (!scope_covers(scope, work->top))
			continue;
		if (work->has_switched && !options->branch)
			tell("cowfs: The commits of branch '%s' in '%s' go on your current branch. "
			     "'cowfs apply --refs%s' brings that branch itself instead.",
			     work->branch, work->top, workspace_option());
		for (guint k = 0; k < lines->len; k++)
			tell("cowfs: " UNSHOWN_WARNING, work->top, (char *)lines->pdata[k]);
	}
}

static json_t *text_json(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

static json_t *names_json(const GPtrArray *names)
{
	json_t *array = json_array();

	for (guint i = 0; i < names->len; i++)
		json_array_append_new(array, text_json(names->pdata[i]));
	return array;
}

static json_t *unshown_json(const GPtrArray *unshown)
{
	json_t *array = json_array();

	for (guint i = 0; i < unshown->len; i++) {
		const struct unshown *file = unshown->pdata[i];

		json_array_append_new(array, json_pack("{s:o, s:s}", "path", text_json(file->path),
						       "reason", unshown_name(file->reason)));
	}
	return array;
}

static json_t *work_json(const struct gitstate_work *work)
{
	json_t *commits = json_array();

	for (guint i = 0; i < work->commits->len; i++) {
		const struct gitstate_commit *commit = work->commits->pdata[i];

		json_array_append_new(commits, json_pack("{s:s, s:o}", "id", commit->id, "subject",
							 text_json(commit->subject)));
	}
	return json_pack("{s:o, s:b, s:o, s:o, s:o, s:o, s:i, s:o, s:o}", "path",
			 text_json(work->top), "created", work->created, "branch",
			 text_json(work->branch), "commits", commits, "branches",
			 names_json(work->branches), "tags", names_json(work->tags), "stashes",
			 work->stashes, "unshown", unshown_json(work->unshown), "unshown_in_refs",
			 unshown_json(work->unshown_in_refs));
}

json_t *gitstate_work_json(const struct changes *changes)
{
	g_autoptr(GPtrArray) list = list_work(changes);
	json_t *array = json_array();

	for (guint i = 0; i < list->len; i++)
		json_array_append_new(array, work_json(list->pdata[i]));
	return array;
}
