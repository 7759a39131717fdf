#include "policy/masks.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "policy/dotenv.h"
#include "policy/pattern.h"
#include "policy/placeholder.h"
#include "policy/private.h"

#include <glob.h>

#define COMPARED_BYTES_MAX ((size_t)16 << 20)

int mask_read(const char *path, char **text)
{
	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	g_autoptr(GBytes) bytes = NULL;
	size_t size;
	int rc = fd < 0 ? fd : read_to_end(fd, (size_t)DOTENV_KIB_MAX * 1024, &bytes);

	if (rc < 0)
		return rc;

	const char *data = g_bytes_get_data(bytes, &size) ?: "";
	if (strlen(data) < size)
		return -EILSEQ;
	*text = g_strdup(data);
	return 0;
}

static void add_matches(GPtrArray *paths, const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (g_file_test(found.gl_pathv[i], G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(paths, path_resolve(found.gl_pathv[i]));
	globfree(&found);
}

/* The real files that pattern matches. "**" stands for the current directory and those above. */
static GPtrArray *mask_candidates(const struct policy *policy, const char *pattern)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) halves = g_strsplit(pattern, "/**/", 2);
	g_autofree char *dir = path_resolve(".");

	while (halves[1] && *(path_below(dir, policy->project) ?: "")) {
		g_autofree char *below = dir;
		g_autofree char *escaped = pattern_escape(below);
		g_autofree char *here = path_join(escaped, halves[1]);

		add_matches(paths, here);
		dir = path_parent(below);
	}

	g_autofree char *at_top = g_strjoinv("/", halves);
	add_matches(paths, at_top);
	return paths;
}

static const char *why_not_masked(const struct policy *policy, const char *path)
{
	g_autofree char *text = NULL;

	if (policy_evaluate(policy, path, S_IFREG).spared)
		return "git tracks it, so it is shown as it is";

	int rc = policy_masks(policy, path, S_IFREG) ? mask_read(path, &text) : 0;

	if (rc == -EFBIG)
		return "it has over " G_STRINGIFY(DOTENV_KIB_MAX) " KiB, and stays hidden";
	if (rc == -EILSEQ)
		return "it is not text in UTF-8, and stays hidden";
	return rc < 0 ? g_strerror(-rc) : NULL;
}

void mask_warn(struct policy *policy, const struct setting *setting)
{
	g_autoptr(GPtrArray) paths = mask_candidates(policy, setting->target);

	for (guint i = 0; i < paths->len; i++) {
		const char *why = why_not_masked(policy, paths->pdata[i]);

		if (why)
			policy_warn(policy, "%s: cannot mask '%s': %s", setting->source,
				    (const char *)paths->pdata[i], why);
	}
}

char *mask_option(const struct policy *policy, const char *path, const char *remedy)
{
	const char *name = path ? path_name(path) : "";

	if ((!g_str_has_prefix(name, ".env") && !g_str_has_suffix(name, ".env")) ||
	    !g_str_has_prefix(remedy, "--show ") || policy_masks(policy, path, S_IFREG))
		return NULL;
	return g_strconcat("--mask ", remedy + strlen("--show "), NULL);
}

/* A value that the sandbox can read, even in part, is no use as a secret. */
static char *value_if_replaced(const char *text, const char *name)
{
	g_autofree char *value = dotenv_value(text, name);
	g_autofree char *shown = value ? dotenv_mask_value(name, value) : NULL;
	g_autofree char *placeholder = value ? placeholder_make(name, value) : NULL;

	return value && strcmp(shown, placeholder) == 0 ? g_steal_pointer(&value) : NULL;
}

char *masked_value(const struct policy *policy, const char *name)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_MASK);
	char *value = NULL;

	for (guint i = settings->len; !value && i-- > 0;) {
		const struct setting *setting = settings->pdata[i];
		g_autoptr(GPtrArray) paths = mask_candidates(policy, setting->target);

		for (guint j = 0; !value && j < paths->len; j++) {
			g_autofree char *text = NULL;

			if (policy_masks(policy, paths->pdata[j], S_IFREG) &&
			    mask_read(paths->pdata[j], &text) == 0)
				value = value_if_replaced(text, name);
		}
	}
	return value;
}

/* A new string in which each NUL has become the end of a line. */
static char *as_lines(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	char *text = g_malloc0(size + 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)(data[i] ?: '\n');
	return text;
}

/* A hidden file may hold a value in any form. A visible one shows which of its values would go. */
bool placeholder_would_replace(const struct policy *policy, const char *path, GBytes *data)
{
	g_autoptr(GBytes) real = NULL;
	size_t size;
	const char *start = g_bytes_get_data(data, &size);

	if (!placeholder_is_in(start, size) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	if (policy_access(policy, path, S_IFREG) == ACCESS_HIDDEN)
		return true;
	if (name_is_sample(path_name(path)))
		return false;

	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || read_to_end(fd, COMPARED_BYTES_MAX, &real) < 0)
		return true;

	g_autofree char *before = as_lines(real), *after = as_lines(data);
	return dotenv_loses_value(before, after);
}
