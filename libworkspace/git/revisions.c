#include "git/revisions.h"

#include "base/text.h"

#include <stdlib.h>

static void revision_free(void *data)
{
	struct revision *revision = data;

	g_free(revision->id);
	g_strfreev(revision->parents);
	g_free(revision->author);
	g_free(revision->email);
	g_free(revision->date);
	g_free(revision->message);
	g_free(revision);
}

/* The first field is the line that git puts before each commit. */
#define FORMAT "--format=%x00%H%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00"
#define FORMAT_FIELDS 7

int revisions_list(const struct git_repo *repo, const char *tip, const GString *known,
		   GPtrArray **out, struct ws_error *err)
{
	g_auto(GStrv) ids = g_strsplit(known->str, "\n", 0);
	g_autoptr(GString) excluded = g_string_new(NULL);
	g_autoptr(GPtrArray) fields = NULL;
	const struct git_call call = {
		.args = GIT_ARGS("rev-list", "--first-parent", "--reverse", "--date=raw",
				 "--encoding=UTF-8", FORMAT, tip, "--ignore-missing", "--stdin",
				 "--"),
		.text = excluded,
	};

	for (char **id = ids; *id && **id; id++)
		g_string_append_printf(excluded, "^%s\n", *id);
	int rc = git_run_fields(repo, &call, &fields, err);

	if (rc < 0)
		return rc;
	*out = g_ptr_array_new_with_free_func(revision_free);
	for (guint i = 0; i + FORMAT_FIELDS <= fields->len; i += FORMAT_FIELDS) {
		char **field = (char **)fields->pdata + i;
		struct revision *revision = g_new(struct revision, 1);

		*revision = (struct revision){
			.id = g_strdup(field[1]),
			.parents = g_strsplit(field[2], " ", 0),
			.author = g_strdup(field[3]),
			.email = g_strdup(field[4]),
			.date = g_strdup(field[5]),
			.message = g_strdup(field[6]),
		};
		g_ptr_array_add(*out, revision);
	}
	return 0;
}

char *message_subject(const char *message)
{
	message += strspn(message, "\n");
	return g_strndup(message, strcspn(message, "\n"));
}

static void delta_free(void *data)
{
	g_free(((struct delta *)data)->path);
	g_free(data);
}

GPtrArray *deltas_new(void)
{
	return g_ptr_array_new_with_free_func(delta_free);
}

struct delta *deltas_add(GPtrArray *deltas, const char *path, struct tree_entry old,
			 struct tree_entry new)
{
	struct delta *delta = g_new(struct delta, 1);

	*delta = (struct delta){ g_strdup(path), old, new };
	g_ptr_array_add(deltas, delta);
	return delta;
}

GPtrArray *deltas_paths(const GPtrArray *deltas)
{
	GPtrArray *paths = g_ptr_array_new();

	for (guint i = 0; i < deltas->len; i++)
		g_ptr_array_add(paths, ((struct delta *)deltas->pdata[i])->path);
	return paths;
}

GHashTable *deltas_results(const GPtrArray *deltas)
{
	GHashTable *tree_entries = tree_entries_new();

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		tree_entries_put(tree_entries, delta->path, delta->new);
	}
	return tree_entries;
}

/*
 * Runs a raw diff and parses it. Each delta is ":MODE MODE ID ID STATUS" and a path. A merge has
 * one more ":", MODE and ID for each further parent.
 */
static int run_diff(const struct git_repo *repo, const struct git_call *call, GPtrArray **out,
		    struct ws_error *err)
{
	g_autoptr(GPtrArray) fields = NULL;
	int rc = git_run_fields(repo, call, &fields, err);

	if (rc < 0)
		return rc;
	*out = deltas_new();
	for (guint i = 0; i + 1 < fields->len; i += 2) {
		size_t parents = strspn(fields->pdata[i], ":");
		g_auto(GStrv) words = g_strsplit((char *)fields->pdata[i] + parents, " ", 0);

		if (g_strv_length(words) == 2 * parents + 3)
			deltas_add(*out, fields->pdata[i + 1],
				   tree_entry_make(strtoul(words[0], NULL, 8), words[parents + 1]),
				   tree_entry_make(strtoul(words[parents], NULL, 8),
						   words[2 * parents + 1]));
	}
	return 0;
}

#define RAW_DIFF "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"

int deltas_between(const struct git_repo *repo, const char *from, const char *to, GPtrArray **out,
		   struct ws_error *err)
{
	if (!g_strcmp0(from, to)) {
		*out = deltas_new();
		return 0;
	}
	g_autofree char *empty = object_id("tree", NULL, strlen(from ?: to));
	/* Naming a missing index keeps git from needlessly reading the real one. */
	const struct git_call call = {
		.args = GIT_ARGS("diff-tree", "-r", RAW_DIFF, from ?: empty, to ?: empty, "--"),
		.index = "/nonexistent/index",
	};

	return run_diff(repo, &call, out, err);
}

int deltas_in_commits(const struct git_repo *repo, const GString *tips, const GString *known,
		      GPtrArray **out, struct ws_error *err)
{
	g_auto(GStrv) ids = g_strsplit_set(known->str, "\n", 0);
	g_autoptr(GString) range = g_string_new(tips->str);
	g_autoptr(GBytes) commits = NULL;
	const struct git_call list = {
		.args = GIT_ARGS("rev-list", "--topo-order", "--ignore-missing", "--stdin", "--"),
		.text = range,
	};

	for (char **id = ids; *id; id++)
		if (**id)
			g_string_append_printf(range, "^%s\n", *id);
	int rc = git_run(repo, &list, &commits, err);
	const struct git_call diff = {
		.args = GIT_ARGS("diff-tree", "--stdin", "-r", "-c", "--root", "--no-commit-id",
				 RAW_DIFF),
		.index = "/nonexistent/index",
		.input = commits,
	};

	return rc < 0 ? rc : run_diff(repo, &diff, out, err);
}

int deltas_staged(const struct git_repo *repo, const char *commit, const char *index, size_t digits,
		  GPtrArray **out, struct ws_error *err)
{
	g_autofree char *empty = object_id("tree", NULL, digits);
	const struct git_call call = {
		.args = GIT_ARGS("diff-index", "--cached", "--ita-invisible-in-index", RAW_DIFF,
				 commit ?: empty, "--"),
		.index = index,
	};

	return run_diff(repo, &call, out, err);
}

/* Git tries every pathspec on every name, so past this many a whole listing is cheaper. */
#define PATHSPECS_MAX 500

/* Hashing more than this is slower than letting git look at the times of every tracked file. */
#define HASHED_FILES_MAX 1000
#define HASHED_SIZE_MAX ((int64_t)16 * 1024 * 1024)

GHashTable *committed_entries(const struct git_repo *repo, const GPtrArray *paths)
{
	const struct git_call call = {
		.args = GIT_ARGS("--literal-pathspecs", "ls-tree", "-r", "-z", "HEAD", "--"),
		.paths = paths->len <= PATHSPECS_MAX ? paths : NULL,
	};
	g_autoptr(GPtrArray) records = NULL;
	GHashTable *tree_entries = tree_entries_new();

	git_run_fields(repo, &call, &records, NULL);
	/* Each record is "MODE TYPE ID\tPATH". */
	for (guint i = 0; records && i < records->len; i++) {
		char *record = records->pdata[i], *tab = strchr(record, '\t');

		*tab = '\0';
		tree_entries_put(
			tree_entries, tab + 1,
			tree_entry_make(strtoul(record, NULL, 8), strrchr(record, ' ') + 1));
	}
	return tree_entries;
}

/* Hashes the files, and adds those that match tree_entries to clean. False if git fails. */
static bool find_clean_by_hash(const struct git_repo *repo, GHashTable *tree_entries,
			       const GPtrArray *paths, GHashTable *clean)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	g_auto(GStrv) ids = NULL;
	const struct git_call call = { .args = GIT_ARGS("hash-object", "--stdin-paths"),
				       .text = lines };

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *quoted = text_quote_path(paths->pdata[i]);

		g_string_append_printf(lines, "%s\n", quoted);
	}
	if (git_run_lines(repo, &call, &ids, NULL) < 0)
		return false;
	for (guint i = 0; i < paths->len && ids[i]; i++)
		if (strcmp(ids[i], tree_entries_get(tree_entries, paths->pdata[i]).id) == 0)
			g_hash_table_add(clean, paths->pdata[i]);
	return true;
}

/* Adds to clean the paths that "git diff-index HEAD" does not list; it goes by stat data. */
static void find_clean_by_times(const struct git_repo *repo, const GPtrArray *paths,
				GHashTable *clean)
{
	const struct git_call call = {
		.args = GIT_ARGS("diff-index", "--name-only", "--ignore-submodules", "-z", "HEAD",
				 "--"),
	};
	g_autoptr(GPtrArray) modified = NULL;

	if (git_run_fields(repo, &call, &modified, NULL) < 0)
		return;
	for (guint i = 0; i < paths->len; i++)
		g_hash_table_add(clean, paths->pdata[i]);
	for (guint i = 0; i < modified->len; i++)
		g_hash_table_remove(clean, modified->pdata[i]);
}

GHashTable *committed_find_clean(const struct git_repo *repo, GHashTable *tree_entries,
				 const GPtrArray *paths, int64_t size)
{
	GHashTable *clean = g_hash_table_new(g_str_hash, g_str_equal);
	bool is_small = paths->len <= HASHED_FILES_MAX && size <= HASHED_SIZE_MAX;

	/* Hashing also fails when one file is unreadable, or has just gone. */
	if (paths->len && !(is_small && find_clean_by_hash(repo, tree_entries, paths, clean)))
		find_clean_by_times(repo, paths, clean);
	return clean;
}
