#include "base/path.h"
#include "layer/path_walk.h"
#include "ops/history.h"
#include "store/rewind.h"

struct comparison {
	struct store *store;
	struct path_walk *before, *after;
	struct ws_effects *effects;
	const char *told; /* the latest directory that stands for all in it */
};

static bool is_git_position(const char *git)
{
	return !strstr(git, "/logs/") &&
	       (strstr(git, "/refs/") || strcmp(path_name(git), "HEAD") == 0);
}

static int compare(struct comparison *comparison, const char *path)
{
	const char *git = path_git_component(path);
	struct version old, new;

	if (git && (comparison->effects->git_moved || !is_git_position(git)))
		return 0;
	int rc = path_walk_view(comparison->before, path, &old);
	if (rc == 0)
		rc = path_walk_view(comparison->after, path, &new);
	if (rc != 0 || versions_agree(comparison->store, &old, &new))
		return rc;
	if (git) {
		comparison->effects->git_moved |= S_ISREG(old.mode) || S_ISREG(new.mode);
		return 0;
	}

	struct ws_effect effect = { EFFECT_REVERTED, g_strdup(path),
				    S_ISDIR(new.mode ?: old.mode) };
	if (!old.mode || !new.mode)
		effect.kind = new.mode ? EFFECT_RESTORED : EFFECT_REMOVED;
	if (S_ISDIR(old.mode) != S_ISDIR(new.mode))
		comparison->told = path;
	g_array_append_val(comparison->effects->list, effect);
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
	struct comparison comparison = {
		.store = store,
		.before = path_walk_new(store, policy, generation - 1, strings),
		.after = path_walk_new(store, policy, generation, strings),
		.effects = out,
	};
	int rc = rows_changed_paths(store, generation - 1, generation, &paths);

	*out = (struct ws_effects){ .list = g_array_new(false, false, sizeof(struct ws_effect)) };
	g_array_set_clear_func(out->list, effect_clear);
	for (guint i = 0; rc == 0 && i < paths->len; i++)
		if (!comparison.told || !path_within(paths->pdata[i], comparison.told))
			rc = compare(&comparison, paths->pdata[i]);
	path_walk_free(comparison.before);
	path_walk_free(comparison.after);
	return rc;
}
