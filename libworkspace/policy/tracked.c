#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "git/git.h"

struct tracked {
	pthread_mutex_t lock;
	GHashTable *answers; /* place to struct answer */
};

struct answer {
	struct fingerprint index;
	GHashTable *paths; /* tracked files, and the directories that hold them */
};

static void answer_free(void *data)
{
	struct answer *answer = data;

	g_hash_table_unref(answer->paths);
	g_free(answer);
}

struct tracked *tracked_new(void)
{
	struct tracked *tracked = g_new(struct tracked, 1);

	pthread_mutex_init(&tracked->lock, NULL);
	tracked->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, answer_free);
	return tracked;
}

void tracked_free(struct tracked *tracked)
{
	g_hash_table_unref(tracked->answers);
	pthread_mutex_destroy(&tracked->lock);
	g_free(tracked);
}

static GHashTable *ask_git(const struct git_repo *repo, const char *place)
{
	GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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

/* 1 or 0, or -1 if git has to be asked. */
static int recall(struct tracked *tracked, const char *place, const char *path,
		  const struct file_info *index)
{
	HOLDING(&tracked->lock);
	const struct answer *answer = g_hash_table_lookup(tracked->answers, place);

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

	int known = recall(tracked, place, path, &index);

	if (known >= 0)
		return known;

	struct answer *answer = g_new(struct answer, 1);

	*answer = (struct answer){ fingerprint_of(&index), ask_git(repo, place) };
	known = g_hash_table_contains(answer->paths, path);
	pthread_mutex_lock(&tracked->lock);
	g_hash_table_insert(tracked->answers, g_strdup(place), answer);
	pthread_mutex_unlock(&tracked->lock);
	return known;
}
