#include "git/refs.h"

#include "base/path.h"
#include "base/real.h"
#include "base/sync.h"
#include "git/objects.h"

int git_list_refs(const struct git_repo *repo, GHashTable **refs, struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("for-each-ref",
							"--format=%(objectname) %(refname)") };
	g_auto(GStrv) lines = NULL;
	int rc = git_run_lines(repo, &call, &lines, err);

	if (rc < 0)
		return rc;
	*refs = owning_table(g_free);
	for (char **line = lines; *line; line++) {
		const char *space = strchr(*line, ' ');

		if (space)
			g_hash_table_insert(*refs, g_strdup(space + 1),
					    g_strndup(*line, space - *line));
	}
	return 0;
}

int git_list_tips(const struct git_repo *repo, GString *ids, struct ws_error *err)
{
	g_autoptr(GBytes) output = NULL;
	int rc = git_run(repo, GIT_CALL("for-each-ref", "--format=%(objectname)"), &output, err);

	if (rc >= 0)
		g_string_append(ids, g_bytes_get_data(output, NULL) ?: "");
	return rc;
}

/* Adds the branch that git will return to after a rebase or bisect in the git directory dir. */
static void add_suspended(const char *dir, GHashTable *names)
{
	const char *const *name =
		GIT_ARGS("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START");

	for (; *name; name++) {
		g_autofree char *file = path_join(dir, *name);
		g_autofree char *text = NULL;

		if (g_file_get_contents(file, &text, NULL, NULL))
			g_hash_table_insert(
				names, path_join("refs/heads", git_short_ref(g_strchomp(text))),
				NULL);
	}
}

int git_list_checked_out(const struct git_repo *repo, GHashTable *names, struct ws_error *err)
{
	g_autofree char *parent = path_join(repo->common_dir, "worktrees");
	g_autoptr(GPtrArray) linked = NULL;
	g_auto(GStrv) lines = NULL;
	int rc = git_run_lines(repo, GIT_CALL("worktree", "list", "--porcelain"), &lines, err);

	for (char **line = lines; rc >= 0 && *line; line++)
		if (g_str_has_prefix(*line, "branch "))
			g_hash_table_insert(names, g_strdup(*line + strlen("branch ")), NULL);
	add_suspended(repo->common_dir, names);
	real_list(parent, &linked);
	for (guint i = 0; linked && i < linked->len; i++) {
		g_autofree char *dir = path_join(parent, linked->pdata[i]);

		add_suspended(dir, names);
	}
	return rc;
}

static void update_free(void *data)
{
	struct ref_update *update = data;

	g_free(update->name);
	g_free(update->old_id);
	g_free(update->new_id);
	g_free(update);
}

GPtrArray *ref_updates_new(void)
{
	return g_ptr_array_new_with_free_func(update_free);
}

void ref_updates_add(GPtrArray *updates, const char *name, const char *old_id, const char *new_id)
{
	struct ref_update *update = g_new(struct ref_update, 1);

	*update = (struct ref_update){ g_strdup(name), g_strdup(old_id), g_strdup(new_id) };
	g_ptr_array_add(updates, update);
}

int ref_updates_peel(const struct git_repo *repo, const GPtrArray *updates, char ***commits,
		     struct ws_error *err)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const struct git_call call = { .args = GIT_ARGS("cat-file", "--batch-check=%(objectname)"),
				       .text = names };

	for (guint i = 0; i < updates->len; i++)
		g_string_append_printf(names, "%s^{commit}\n",
				       ((struct ref_update *)updates->pdata[i])->new_id ?: "");
	int rc = git_run_lines(repo, &call, commits, err);

	for (char **line = *commits; rc >= 0 && *line; line++)
		if (g_str_has_suffix(*line, " missing"))
			**line = '\0';
	return rc;
}

/* Git syncs a ref's bytes, but not the directories that lead to it. */
static void sync_ref_dirs(const struct git_repo *repo, const GPtrArray *updates)
{
	g_autoptr(GHashTable) synced = owning_table(NULL);
	g_autofree char *tables = path_join(repo->common_dir, "reftable");

	for (guint i = 0; i < updates->len; i++) {
		g_autofree char *path =
			path_join(repo->common_dir, ((struct ref_update *)updates->pdata[i])->name);

		while (strlen(path) > strlen(repo->common_dir)) {
			*strrchr(path, '/') = '\0';
			if (g_hash_table_add(synced, g_strdup(path)))
				sync_path(path);
		}
	}
	sync_path(tables);
}

int ref_updates_commit(const struct git_repo *repo, const GPtrArray *updates, const char *reason,
		       struct ws_error *err)
{
	g_autoptr(GString) script = g_string_new("start\n");
	const struct git_call call = {
		.args = GIT_ARGS(GIT_DURABLY, "update-ref", "-m", reason, "--no-deref", "--stdin"),
		.text = script,
	};

	/* An empty id means no ref. A name starts with "refs/", so it needs no quotes. */
	for (guint i = 0; i < updates->len; i++) {
		const struct ref_update *update = updates->pdata[i];

		g_string_append_printf(script, "update %s \"%s\" \"%s\"\n", update->name,
				       update->new_id ?: "", update->old_id ?: "");
	}
	g_string_append(script, "commit\n");
	int rc = git_run(repo, &call, NULL, err);

	sync_ref_dirs(repo, updates);
	return rc;
}
