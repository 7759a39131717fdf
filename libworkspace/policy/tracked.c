/* Asks git which files are tracked, because built-in hide rules exempt those. */

#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "git/git.h"

struct tracked {
	pthread_mutex_t lock;
	GHashTable *answers; /* place to struct tracked_paths */
};

struct tracked_paths {
	struct fingerprint index;
	GHashTable *paths; /* tracked files, and the directories that hold them */
};

static void tracked_paths_free(void *data)
{
	struct tracked_paths *answer = data;

	g_hash_table_unref(answer->paths);
	g_free(answer);
}

struct tracked *tracked_new(void)
{
	struct tracked *tracked = g_new(struct tracked, 1);

	pthread_mutex_init(&tracked->lock, NULL);
	tracked->answers = owning_table(tracked_paths_free);
	return tracked;
}

void tracked_free(struct tracked *tracked)
{
	g_hash_table_unref(tracked->answers);
	pthread_mutex_destroy(&tracked->lock);
	g_free(tracked);
}

/* Returns the set of tracked files within place and of their directories; empty if git fails. */
static GHashTable *list_tracked(const struct git_repo *repo, const char *place)
{
	GHashTable *paths = owning_table(NULL);
	struct git_call call = { .args = GIT_ARGS("--literal-pathspecs", "ls-files", "-z", "--",
						  path_below(place, repo->top)) };
	g_autoptr(GBytes) output = NULL;
	size_t size;

	if (git_run(repo, &call, &output, NULL) < 0)
		return paths;

	const char *names = g_bytes_get_data(output, &size);

	for (size_t at = 0; at < size; at += strlen(names + at) + 1) {
		char *path = path_join(repo->top, names + at);

		while (g_hash_table_add(paths, path) && path_within(path, place))
			path = path_parent(path);
	}
	return paths;
}

/* Returns the cached result, 1 or 0, or -1 if there is none for this version of the index. */
static int cache_lookup(struct tracked *tracked, const char *place, const char *path,
			const struct file_info *index)
{
	HOLDING(&tracked->lock);
	const struct tracked_paths *answer = g_hash_table_lookup(tracked->answers, place);

	if (!answer || !fingerprint_matches(&answer->index, index))
		return -1;
	return g_hash_table_contains(answer->paths, path);
}

bool tracked_has(struct tracked *tracked, const char *place, const char *path)
{
	g_autofree char *parent = path_parent(place);
	scoped(git_repo) repo = git_repo_find(parent);
	g_autofree char *index_path = repo ? path_join(repo->dir, "index") : NULL;
	struct file_info index;

	if (!repo || real_stat(index_path, &index) < 0)
		return false;

	int known = cache_lookup(tracked, place, path, &index);

	if (known >= 0)
		return known;

	struct tracked_paths *answer = g_new(struct tracked_paths, 1);

	*answer = (struct tracked_paths){ fingerprint_of(&index), list_tracked(repo, place) };
	known = g_hash_table_contains(answer->paths, path);
	pthread_mutex_lock(&tracked->lock);
	g_hash_table_insert(tracked->answers, g_strdup(place), answer);
	pthread_mutex_unlock(&tracked->lock);
	return known;
}
