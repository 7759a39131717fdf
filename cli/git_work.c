#include "git_work.h"

#include "index.h"
#include "open.h"
#include "output.h"

#include "gitstate/gitstate.h"
#include "gitstate/held.h"
#include "gitstate/unshown.h"

#define COMMITS_SHOWN 10

static GPtrArray *list_work(const struct changes *changes)
{
	GPtrArray *list = NULL;
	struct ws_error err;

	if (inner_list_work(changes, &list, &err) == 0)
		return list;
	tell("cowfs: warning: %s", err.message);
	return g_ptr_array_new();
}

static void print_commits(const struct pen *pen, const struct inner_work *work)
{
	guint count = work->commits->len, first = count > COMMITS_SHOWN ? count - COMMITS_SHOWN : 0;

	pen_printf(pen, TONE_PLAIN, "  %u commit%s on %s", count, plural(count),
		   work->branch ?: "a detached HEAD");
	if (work->has_switched)
		pen_printf(pen, TONE_DIM,
			   "  'cowfs apply --refs' brings the branch; --commits adds to yours");
	else
		pen_printf(pen, TONE_DIM, "  'cowfs apply --commits' keeps %s",
			   count == 1 ? "it" : "them");
	pen_end(pen);
	if (first) {
		pen_printf(pen, TONE_DIM, "    %u earlier, then", first);
		pen_end(pen);
	}
	for (guint i = first; i < count; i++) {
		const struct inner_commit *commit = work->commits->pdata[i];

		pen_printf(pen, TONE_YELLOW, "    %.7s", commit->id);
		pen_printf(pen, TONE_PLAIN, " %.200s", commit->subject);
		pen_end(pen);
	}
}

static void print_unshown(const struct pen *pen, const char *holders, const GPtrArray *unshown)
{
	g_autoptr(GPtrArray) lines = unshown_describe(unshown);

	pen_printf(pen, TONE_PLAIN, "  beyond the net change, %s hold", holders);
	pen_printf(pen, TONE_DIM, "  'cowfs run git log --all -p' shows it");
	pen_end(pen);
	for (guint i = 0; i < lines->len; i++) {
		pen_printf(pen, TONE_YELLOW, "    %s", (char *)lines->pdata[i]);
		pen_end(pen);
	}
}

static void print_work(const struct pen *pen, const struct ws_workspace *ws,
		       const struct inner_work *work)
{
	g_autofree char *place = strcmp(work->top, ws->project) ? style_path(ws, work->top)
								: g_strdup("the project");

	pen_end(pen);
	pen_printf(pen, TONE_BOLD, "Git work in %s", place);
	pen_end(pen);
	if (work->created) {
		pen_printf(pen, TONE_PLAIN, "  a new repository");
		pen_printf(pen, TONE_DIM, "  its history arrives with its files");
		pen_end(pen);
	}
	if (work->commits->len)
		print_commits(pen, work);
	if (work->unshown->len)
		print_unshown(pen, "the commits", work->unshown);
	for (guint i = 0; i < work->branches->len; i++) {
		pen_printf(pen, TONE_PLAIN, "  branch %s", (char *)work->branches->pdata[i]);
		pen_printf(pen, TONE_DIM, "  'cowfs apply --refs' brings it");
		pen_end(pen);
	}
	if (work->tags->len) {
		g_autofree char *tags = inner_describe_tags(work->tags);

		pen_printf(pen, TONE_PLAIN, "  %s", tags);
		pen_printf(pen, TONE_DIM, "  'cowfs apply --refs' brings %s",
			   work->tags->len == 1 ? "it" : "them");
		pen_end(pen);
	}
	if (work->unshown_in_refs->len)
		print_unshown(pen, "branches and tags", work->unshown_in_refs);
	if (work->lacks_objects) {
		pen_printf(pen, TONE_YELLOW, "  your git objects are too many to keep");
		pen_printf(pen, TONE_DIM, "  apply before you rewrite history and prune");
		pen_end(pen);
	}
	if (work->stashes) {
		pen_printf(pen, TONE_PLAIN, "  %d stash%s", work->stashes,
			   work->stashes == 1 ? "" : "es");
		pen_printf(pen, TONE_DIM, "  'cowfs run git stash pop' makes one pending");
		pen_end(pen);
	}
}

static void print_held(const struct changes *changes, const struct pen *pen)
{
	g_autoptr(GPtrArray) held = held_list(changes);
	g_autofree char *text = held_join(held);

	if (!held->len)
		return;
	pen_end(pen);
	pen_printf(pen, TONE_BOLD, "Only in the sandbox's git");
	pen_printf(pen, TONE_DIM, "  'cowfs discard .git' drops it");
	pen_end(pen);
	pen_printf(pen, TONE_PLAIN, "  %s", text);
	pen_end(pen);
}

bool print_inner_work(const struct changes *changes, const struct pen *pen)
{
	g_autoptr(GPtrArray) list = list_work(changes);
	bool has_entries = print_index_changes(changes, pen);

	for (guint i = 0; i < list->len; i++)
		print_work(pen, changes->ws, list->pdata[i]);
	print_held(changes, pen);
	return has_entries || list->len > 0;
}

void warn_of_commits(const struct changes *changes, const struct commit_options *options,
		     const char *const *scope)
{
	g_autoptr(GPtrArray) list = list_work(changes);

	for (guint i = 0; i < list->len; i++) {
		const struct inner_work *work = list->pdata[i];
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

static json_t *work_json(const struct inner_work *work)
{
	json_t *commits = json_array();

	for (guint i = 0; i < work->commits->len; i++) {
		const struct inner_commit *commit = work->commits->pdata[i];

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

json_t *inner_work_json(const struct changes *changes)
{
	g_autoptr(GPtrArray) list = list_work(changes);
	json_t *array = json_array();

	for (guint i = 0; i < list->len; i++)
		json_array_append_new(array, work_json(list->pdata[i]));
	return array;
}
