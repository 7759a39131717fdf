/* The input is a path's line and then patterns. The matcher must agree with a plain search. */

#include "support/fuzz.h"

#include "policy/pattern.h"
#include "policy/private.h"

#include <sys/stat.h>

/* Whether the pattern matches the path or a directory above it. */
static bool plainly_matches(const char *pattern, const char *path)
{
	g_auto(GStrv) globs = g_strsplit(pattern, "/", 0);
	g_auto(GStrv) names = g_strsplit(path + 1, "/", 0);
	guint count = g_strv_length(names);
	g_autofree bool *reached = g_new0(bool, count + 1); /* by the number of names read */

	reached[0] = true;
	for (char **glob = globs; *glob; glob++) {
		if (strcmp(*glob, "**") == 0) {
			for (guint i = 0; i < count; i++)
				reached[i + 1] |= reached[i];
		} else if (**glob) {
			for (guint i = count; i > 0; i--)
				reached[i] =
					reached[i - 1] && pattern_matches_name(*glob, names[i - 1]);
			reached[0] = false;
		}
	}
	return memchr(reached, true, count + 1) != NULL;
}

static bool has_hit(const GArray *hits, const struct rule *rule)
{
	for (guint i = 0; i < hits->len; i++)
		if (g_array_index(hits, struct hit, i).rule == rule)
			return true;
	return false;
}

static void compare(const char *path, const GPtrArray *patterns)
{
	g_autofree struct rule *rules = g_new0(struct rule, patterns->len);
	struct matcher *matcher = matcher_new();

	for (guint i = 0; i < patterns->len; i++) {
		rules[i].pattern = patterns->pdata[i];
		matcher_add(matcher, &rules[i]);
	}

	g_autoptr(GArray) hits = matcher_find(matcher, path, S_IFDIR);

	for (guint i = 0; i < patterns->len; i++)
		g_assert(has_hit(hits, &rules[i]) == plainly_matches(rules[i].pattern, path));
	g_assert(has_hit(hits, &rules[0]));
	matcher_free(matcher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) lines = g_strsplit(size ? text : "", "\n", 0);

	if (!lines[0])
		return 0;

	g_autofree char *path = g_canonicalize_filename(lines[0] + strspn(lines[0], "/"), "/h/p");
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(patterns, pattern_escape(path));

	g_autofree char *literal = pattern_literal(patterns->pdata[0]);

	g_assert_cmpstr(literal, ==, path);
	for (char **line = lines + 1; *line; line++)
		if (**line && pattern_check(*line, NULL) == 0)
			g_ptr_array_add(patterns, pattern_make(*line, "/h", "/h/p"));
	compare(path, patterns);
	return 0;
}
