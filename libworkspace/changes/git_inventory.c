#include "base/path.h"
#include "changes/git_work.h"
#include "gitstate/safe_repo.h"
#include "gitstate/unapplied.h"
#include "layer/layer.h"
#include "session/edit.h"

/* Lists in short phrases what the sandbox has under .git, so that a verb can say what it drops. */

#define PHRASES_SHOWN 8

struct inventory {
	GPtrArray *phrases;
	GHashTable *seen; /* against duplicates, since work trees share refs */
	GHashTable *marks;
	bool with_work;
};

/* Adds what, followed by the repository's path unless that is the project. Frees what. */
static void add_phrase(const struct inventory *inventory, const struct gitdir *gitdir, char *what)
{
	g_autofree char *owned = what;
	const char *top = gitdir->repo->top;

	if (g_hash_table_add(inventory->seen, path_join(gitdir->repo->common_dir, what)))
		g_ptr_array_add(inventory->phrases,
				strcmp(top, gitdir->ws->project)
					? g_strdup_printf("%s in '%s'", what, top)
					: g_steal_pointer(&owned));
}

static void add_count(const struct inventory *inventory, const struct gitdir *gitdir, guint count,
		      const char *one, const char *many)
{
	if (count)
		add_phrase(inventory, gitdir,
			   g_strdup_printf("%u %s", count, count == 1 ? one : many));
}

/* Adds the name of each ref in the view that differs from both the pinned and the real one. */
static void add_refs(const struct inventory *inventory, struct gitdir *gitdir)
{
	g_autoptr(GPtrArray) changed = NULL;

	refs_changed(gitdir, &changed, NULL);
	for (guint i = 0; changed && i < changed->len; i++) {
		const struct ref_update *ref = changed->pdata[i];
		const char *name = ref->name;
		bool is_work = path_within(name, "refs/heads") || path_within(name, "refs/tags");
		g_autofree char *real = NULL;

		if (!ref->new_id || (is_work && !inventory->with_work) ||
		    !strcmp(name, "refs/stash"))
			continue;
		refs_resolve(gitdir, SIDE_REAL, name, &real, NULL);
		if (g_strcmp0(ref->new_id, real))
			add_phrase(inventory, gitdir, g_strdup(name));
	}
}

/* Adds each commit in HEAD's reflog to ids, and the tips that sync has rebased to moved. */
static void read_reflog(struct gitdir *gitdir, enum gitdir_side side, GHashTable *ids,
			GHashTable *moved)
{
	g_auto(GStrv) lines = NULL;

	gitdir_read_lines(gitdir, side, gitdir->repo->dir, "logs/HEAD", &lines, NULL);
	for (char **line = lines; *line; line++) {
		if (g_str_has_suffix(*line, "\t" REFLOG_SYNC) &&
		    is_object_id(*line, gitdir->digits))
			g_hash_table_add(moved, g_strndup(*line, gitdir->digits));
		if (strchr(*line, ' ') && is_object_id(strchr(*line, ' ') + 1, gitdir->digits))
			g_hash_table_add(ids, g_strndup(strchr(*line, ' ') + 1, gitdir->digits));
	}
}

/* Appends "^id" for each of ids, and frees the list. */
static void exclude(GString *input, GList *ids, size_t digits)
{
	for (const GList *id = ids; id; id = id->next)
		if (strlen(id->data) == digits)
			g_string_append_printf(input, "^%s\n", (char *)id->data);
	g_list_free(ids);
}

/* Counts the commits that only the sandbox's reflog reaches, unless applied or rebased by sync. */
static guint count_lost(const struct inventory *inventory, struct gitdir *gitdir, GHashTable *refs)
{
	g_autoptr(GHashTable) sandbox = owning_table(NULL);
	g_autoptr(GHashTable) known = owning_table(NULL);
	g_autoptr(GString) input = g_string_new(NULL);
	g_autofree char *count = NULL;
	scoped_head head = { 0 };
	GHashTableIter iter;
	char *id;

	if (refs_head(gitdir, SIDE_VIEW, &head, NULL) < 0)
		return 0;
	read_reflog(gitdir, SIDE_VIEW, sandbox, known);
	read_reflog(gitdir, SIDE_PINNED, known, known);
	g_hash_table_iter_init(&iter, sandbox);
	while (g_hash_table_iter_next(&iter, (void **)&id, NULL))
		if (!g_hash_table_contains(known, id) && g_strcmp0(id, head.id) &&
		    !g_hash_table_contains(inventory->marks, id))
			g_string_append_printf(input, "%s\n", id);
	if (!input->len || safe_repo_open(gitdir, NULL) < 0)
		return 0;
	if (head.id)
		g_string_append_printf(input, "^%s\n", head.id);
	exclude(input, g_hash_table_get_keys(known), gitdir->digits);
	exclude(input, g_hash_table_get_keys(inventory->marks), gitdir->digits);
	exclude(input, g_hash_table_get_values(refs), gitdir->digits);
	const struct git_call call = {
		.args = GIT_ARGS("rev-list", "--count", "--ignore-missing", "--stdin", "--"),
		.text = input,
	};

	return git_run_line(gitdir->safe_repo, &call, &count, NULL) < 0
		       ? 0
		       : g_ascii_strtoull(count, NULL, 10);
}

/* Adds the commits, stashes and refs of one pinned work tree. */
static void add_state(const struct inventory *inventory, struct gitdir *gitdir)
{
	g_autoptr(GHashTable) refs = NULL;
	scoped_unapplied_refs sandbox = { 0 };

	if (refs_list(gitdir, SIDE_VIEW, &refs, NULL) < 0)
		return;
	if (inventory->with_work && refs_touched(gitdir) &&
	    unapplied_refs(gitdir, inventory->marks, &sandbox, NULL) >= 0) {
		add_count(inventory, gitdir, sandbox.commits->len, "commit", "commits");
		add_count(inventory, gitdir, sandbox.stashes, "stash", "stashes");
	}
	add_refs(inventory, gitdir);
	add_count(inventory, gitdir, count_lost(inventory, gitdir, refs),
		  "commit that only the reflog has", "commits that only the reflog has");
}

/* Adds each top-level name in the git directory below which the sandbox stored other files. */
static void add_data(const struct inventory *inventory, const struct gitdir *gitdir)
{
	const char *dir = gitdir->repo->dir;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, dir, "");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *inside = path_below(entry->path, dir);

		if (version_has_content(&entry->new) && !path_within(inside, "objects") &&
		    !path_within(inside, "worktrees") && gitdir_classify(inside) == GITDIR_DATA &&
		    diff_entry_differs(gitdir->diff, entry))
			add_phrase(inventory, gitdir,
				   g_strdup_printf(".git/%.*s", (int)strcspn(inside, "/"), inside));
	}
}

static GPtrArray *list_phrases(struct ws_workspace *ws, const struct layer_diff *diff,
			       bool with_work)
{
	g_autoptr(GHashTable) seen = owning_table(NULL);
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(ws, diff), dirs = gitdir_list_known(ws->store);
	GPtrArray *phrases = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) marks = NULL;

	if (!dirs->len || applied_marks_load(ws->store, &marks, NULL) < 0)
		return phrases;
	const struct inventory inventory = { phrases, seen, marks, with_work };

	for (guint i = 0; i < pinned->len; i++)
		add_state(&inventory, pinned->pdata[i]);
	for (guint i = 0; i < dirs->len; i++) {
		const struct diff_entry *entry = layer_diff_find(diff, dirs->pdata[i]);

		if (!entry || !entry->old.mode || gitdir_is_bare(ws, entry->path))
			continue;
		scoped(gitdir) gitdir = gitdir_new(ws, diff, git_repo_of_dir(entry->path));

		add_data(&inventory, gitdir);
	}
	return phrases;
}

GPtrArray *inventory_list(const struct changes *changes)
{
	return list_phrases(changes->ws, changes->diff, false);
}

/* Whether the layer has any known git directory. It is much cheaper than loading the layer diff. */
static bool any_in_layer(struct ws_workspace *ws, const struct policy *policy)
{
	g_autoptr(GPtrArray) dirs = gitdir_list_known(ws->store);
	scoped(layer) layer = layer_open(ws->store, policy);
	struct version dir;

	for (guint i = 0; i < dirs->len; i++)
		if (layer_view(layer, dirs->pdata[i], &dir) == 0 && dir.node)
			return true;
	return false;
}

GPtrArray *inventory_list_all(struct ws_workspace *ws)
{
	const struct policy *policy;
	scoped(layer_diff) diff = NULL;

	if (!ws->dir || ws_policy(ws, &policy, NULL) < 0 || ws_flush(ws, NULL) < 0 ||
	    !any_in_layer(ws, policy) ||
	    layer_diff_load(&diff, ws->store, policy, GENERATION_NOW, NULL) < 0)
		return g_ptr_array_new();
	return list_phrases(ws, diff, true);
}

GPtrArray *inventory_list_lost(struct ws_workspace *ws, const GPtrArray *before)
{
	g_autoptr(GPtrArray) now = inventory_list_all(ws);
	g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *gone = g_ptr_array_new();

	for (guint i = 0; i < now->len; i++)
		g_hash_table_add(left, now->pdata[i]);
	for (guint i = 0; i < before->len; i++)
		if (!g_hash_table_contains(left, before->pdata[i]))
			g_ptr_array_add(gone, before->pdata[i]);
	return gone;
}

char *inventory_join(const GPtrArray *phrases)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < MIN(phrases->len, PHRASES_SHOWN); i++)
		g_string_append_printf(text, "%s%.200s", i ? ", " : "", (char *)phrases->pdata[i]);
	if (phrases->len > PHRASES_SHOWN)
		g_string_append_printf(text, " and %u more", phrases->len - PHRASES_SHOWN);
	return g_string_free(text, false);
}
