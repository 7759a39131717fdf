/* Lists what an undo or rollback did to the view. It reads only the rows that the edit wrote. */

#include "base/path.h"
#include "changes/changes.h"
#include "layer/path_walk.h"
#include "ops/history.h"
#include "store/rewind.h"

struct effect_search {
	struct store *store;
	struct path_walk *before, *after;
	struct ws_effects *effects;
	const char *listed_dir; /* the last directory that came or went; paths below are skipped */
};

/* git is the part of a path from its ".git" on. Reflogs do not count. */
static bool is_head_or_ref(const char *git)
{
	return !strstr(git, "/logs/") &&
	       (strstr(git, "/refs/") || strcmp(path_name(git), "HEAD") == 0);
}

/* Appends an effect if the view differs at path. For git's own state, only sets git_moved. */
static int compare_path(struct effect_search *search, const char *path)
{
	const char *git = path_git_component(path);
	struct version old, new;

	if (git && git[strlen(".git")] && is_git_setting(git + strlen(".git/")))
		git = NULL;
	if (git && (search->effects->git_moved || !is_head_or_ref(git)))
		return 0;
	int rc = path_walk_view(search->before, path, &old);
	if (rc == 0)
		rc = path_walk_view(search->after, path, &new);
	if (rc != 0 || versions_agree(search->store, &old, &new))
		return rc;
	if (git) {
		search->effects->git_moved |= S_ISREG(old.mode) || S_ISREG(new.mode);
		return 0;
	}

	struct ws_effect effect = { EFFECT_REVERTED, g_strdup(path),
				    S_ISDIR(new.mode ?: old.mode) };
	if (!old.mode || !new.mode)
		effect.kind = new.mode ? EFFECT_RESTORED : EFFECT_REMOVED;
	if (S_ISDIR(old.mode) != S_ISDIR(new.mode))
		search->listed_dir = path;
	g_array_append_val(search->effects->list, effect);
	return 0;
}

static void effect_clear(void *effect)
{
	g_free(((struct ws_effect *)effect)->path);
}

int effects_find(struct ws_effects *out, struct store *store, const struct policy *policy,
		 int64_t generation)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	g_autoptr(GPtrArray) paths = NULL;
	struct effect_search search = {
		.store = store,
		.before = path_walk_new(store, policy, generation - 1, strings),
		.after = path_walk_new(store, policy, generation, strings),
		.effects = out,
	};
	int rc = rows_changed_paths(store, generation - 1, generation, &paths);

	*out = (struct ws_effects){ .list = owning_array(sizeof(struct ws_effect), effect_clear) };
	for (guint i = 0; rc == 0 && i < paths->len; i++)
		if (!search.listed_dir || !path_within(paths->pdata[i], search.listed_dir))
			rc = compare_path(&search, paths->pdata[i]);
	path_walk_free(search.before);
	path_walk_free(search.after);
	return rc;
}
