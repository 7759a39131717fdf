/* ws_complete(): the words that a shell can complete. An error only means fewer words. */

#include "base/path.h"
#include "changes/changes.h"
#include "policy/tables.h"
#include "session/registry.h"
#include "store/checkpoints.h"

/* Returns NULL on any failure, and leaves an interrupted apply alone. */
static struct ws_workspace *open_quietly(const char *name)
{
	struct ws_workspace *ws = NULL;

	ws_open_name(&ws, name && *name ? name : NULL, WS_EXISTING, &(struct ws_error){ 0 });
	return ws;
}

static void offer_workspaces(const struct ws_completion *request)
{
	g_autoptr(GPtrArray) ids = NULL;
	struct places places = { 0 };
	struct ws_error err;

	if (places_find(&places, &err) == 0)
		ws_ids(&places, &ids, &err);
	for (guint i = 0; ids && i < ids->len; i++) {
		scoped(ws_workspace) ws = NULL;

		if (ws_locate_id(&ws, ids->pdata[i], &err) == 0)
			request->offer(request->context, ws->address, ws->project ?: "");
	}
	places_clear(&places);
}

static void offer_checkpoints(const struct ws_completion *request)
{
	scoped(ws_workspace) ws = open_quietly(request->workspace);
	g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) all = NULL;

	if (!ws || checkpoints_read(ws->store, &all) < 0)
		return;
	for (guint i = all->len; i-- > 0;) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);
		const char *what =
			checkpoint->kind == CHECKPOINT_RUN ? "start of a run" : checkpoint->label;
		g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, checkpoint->id);
		g_autofree char *time = request->format_time(checkpoint->time);
		g_autofree char *description = g_strjoin(" ", time, what, NULL);

		request->offer(request->context, number, description);
		if (checkpoint->label && g_hash_table_add(labels, checkpoint->label))
			request->offer(request->context, checkpoint->label, time);
	}
}

/* Offers dir and the first component of rest; all of rest if no other change shares that one. */
static void offer_below(const struct ws_completion *request, const char *dir, const char *rest,
			bool is_alone)
{
	bool is_ambiguous = !*dir && strchr("~-", *rest); /* it would read as home, or an option */
	size_t length = is_alone ? strlen(rest) : strcspn(rest, "/") + 1;
	g_autofree char *word =
		g_strdup_printf("%s%.*s", is_ambiguous ? "./" : dir, (int)length, rest);

	request->offer(request->context, word, "");
}

/* Returns the paths of the changes below dir, relative to it and sorted. changes owns them. */
static GPtrArray *names_below(const struct changes *changes, const char *dir)
{
	GPtrArray *rests = g_ptr_array_new();

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *names[] = { change->path, change->old_path };

		for (int j = 0; j < 2 && names[j] && !change->implied; j++) {
			const char *rest = path_below(names[j], dir);

			if (rest && *rest)
				g_ptr_array_add(rests, (void *)rest);
		}
	}
	g_ptr_array_sort(rests, path_compare_elements);
	return rests;
}

/* Offers ../ and ~/ if they lead to changes outside the current directory. */
static void offer_parent_and_home(const struct ws_completion *request,
				  const struct changes *changes)
{
	const struct ws_workspace *ws = changes->ws;
	g_autofree char *here = path_resolve(".");
	bool has_project = false, has_home = false;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->implied || change_is_disposable(change) ||
		    path_within(change->path, here))
			continue;
		if (path_within(change->path, ws->project) && path_within(here, ws->project))
			has_project = true;
		else
			has_home |= path_within(change->path, ws->places.home);
	}
	if (has_project)
		request->offer(request->context, "../", "");
	if (has_home)
		request->offer(request->context, "~/", "");
}

static void offer_changes(const struct ws_completion *request)
{
	scoped(ws_workspace) ws = open_quietly(request->workspace);
	scoped(changes) changes = NULL;
	const char *slash = strrchr(request->typed, '/');
	g_autofree char *dir = g_strndup(request->typed, slash ? slash + 1 - request->typed : 0);

	if (!ws || changes_load(&changes, ws, &(struct changes_query){ .quick = true },
				&(struct ws_error){ 0 }) < 0)
		return;

	g_autofree char *expanded = g_str_has_prefix(dir, "~/")
					    ? g_strconcat(ws->places.home, dir + 1, NULL)
					    : g_strconcat(dir, ".", NULL);
	g_autofree char *resolved = path_resolve(expanded);
	g_autoptr(GPtrArray) rests = names_below(changes, resolved);

	for (guint i = 0, count; i < rests->len; i += count) {
		const char *rest = rests->pdata[i];
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));

		for (count = 1;
		     i + count < rests->len && path_within(rests->pdata[i + count], name);)
			count++;
		offer_below(request, dir, rest, count == 1);
	}
	if (!slash)
		offer_parent_and_home(request, changes);
}

void ws_complete(enum ws_word_kind kind, const struct ws_completion *request)
{
	switch (kind) {
	case WS_WORD_WORKSPACE:
		offer_workspaces(request);
		break;
	case WS_WORD_CHECKPOINT:
		offer_checkpoints(request);
		break;
	case WS_WORD_CHANGE:
		offer_changes(request);
		break;
	case WS_WORD_PROFILE:
		for (const struct profile *profile = profiles; profile->name; profile++)
			request->offer(request->context, profile->name, "");
		break;
	}
}
