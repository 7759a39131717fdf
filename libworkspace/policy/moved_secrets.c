#include "policy/moved_secrets.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "policy/pattern.h"
#include "policy/private.h"

#include <sys/file.h>

/* One path a line, with C escapes. */
#define RECORD_FILE "hidden"
#define WHY "a hidden file that an apply moved"

static int read_record(const char *file, GPtrArray *paths, struct ws_error *err)
{
	scoped_fd fd = real_open(file, O_RDONLY);
	g_autoptr(GBytes) content = NULL;
	int rc = fd < 0 ? fd : read_to_end(fd, SIZE_MAX, &content);

	if (rc < 0)
		return real_is_missing(rc) ? 0 : ws_fail(err, rc, "cannot read '%s'", file);

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(content, NULL) ?: "", "\n", 0);

	for (char **line = lines; *line; line++)
		if (**line == '/')
			g_ptr_array_add(paths, g_strcompress(*line));
	return 0;
}

/* Replaces the file with paths, which are sorted. Duplicates are written once. */
static int write_record(const char *file, const GPtrArray *paths, struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *line = g_strescape(paths->pdata[i], NULL);

		if (i == 0 || strcmp(paths->pdata[i], paths->pdata[i - 1]) != 0)
			g_string_append_printf(text, "%s\n", line);
	}
	if (g_file_set_contents_full(file, text->str, (gssize)text->len,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				     0600, &error))
		return 0;
	return ws_refuse(err, EIO, "cannot record which files stay hidden: %s", error->message);
}

bool rule_is_moved_secret(const struct rule *rule)
{
	return strcmp(rule->why, WHY) == 0;
}

int policy_add_moved_secrets(struct policy *policy, const char *state, struct ws_error *err)
{
	g_autofree char *file = path_join(state, RECORD_FILE);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	int rc = read_record(file, paths, err);

	if (rc < 0 || !paths->len)
		return rc;

	g_autoptr(GPtrArray) rules = policy_rules(policy);
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	/* To add a rule again would undo a --show that came after it. */
	for (guint i = 0; i < rules->len; i++)
		if (rule_is_moved_secret(rules->pdata[i]))
			g_hash_table_add(known, (void *)((struct rule *)rules->pdata[i])->pattern);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *pattern = pattern_escape(paths->pdata[i]);
		/* The highest rank: the sandbox may have moved the file under a show rule. */
		const struct rule rule = { RULE_HIDE, RANK_COMMAND_LINE, .pattern = pattern,
					   .source = file, .why = WHY };

		if (!g_hash_table_contains(known, pattern))
			policy_add_rule(policy, &rule);
	}
	return 0;
}

/* Locks the list and reads it into paths. Returns the descriptor that holds the lock. */
static int read_locked(const char *state, const char *file, GPtrArray *paths, struct ws_error *err)
{
	scoped_fd lock = real_open(state, O_RDONLY | O_DIRECTORY);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return ws_fail(err, lock < 0 ? lock : errno, "cannot lock '%s'", state);
	return read_record(file, paths, err) ?: take_fd(&lock);
}

int moved_secrets_add(const char *state, const GPtrArray *paths, struct ws_error *err)
{
	g_autofree char *file = path_join(state, RECORD_FILE);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	scoped_fd lock = read_locked(state, file, all, err);

	if (lock < 0)
		return lock;
	for (guint i = 0; i < paths->len; i++)
		g_ptr_array_add(all, g_strdup(paths->pdata[i]));
	g_ptr_array_sort(all, path_compare_elements);
	return write_record(file, all, err);
}

int moved_secrets_prune(const char *state, const char *dir, struct ws_error *err)
{
	g_autofree char *file = path_join(state, RECORD_FILE);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	scoped_fd lock = read_locked(state, file, all, err);
	guint count = all->len;
	struct file_info info;

	if (lock < 0)
		return lock;
	for (guint i = count; i-- > 0;)
		if (path_within(all->pdata[i], dir) && real_stat(all->pdata[i], &info) == -ENOENT)
			g_ptr_array_remove_index(all, i);
	return all->len < count ? write_record(file, all, err) : 0;
}
