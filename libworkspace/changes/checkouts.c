#include "changes/checkouts.h"

#include "base/path.h"
#include "base/real.h"

bool checkouts_are_fetched_into(const char *name)
{
	static const char *const names[] = {
		"node_modules", "site-packages", "bower_components", "_deps", ".build",
		".bundle",      ".cache",        ".terraform",       "Pods",  NULL,
	};

	return g_strv_contains(names, name);
}

static struct version view_of(const struct layer_diff *diff, const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	struct version version;

	return layer_diff_view(diff, path, &version) == 0 ? version : (struct version){ 0 };
}

static bool file_matches(const struct layer_diff *diff, const char *dir, const char *name,
			 const char *pattern)
{
	const struct version file = view_of(diff, dir, name);
	g_autoptr(GBytes) text = NULL;

	return S_ISREG(file.mode) && version_read(diff->store, &file, &text) == 0 &&
	       g_regex_match_simple(pattern, g_bytes_get_data(text, NULL) ?: "", G_REGEX_RAW, 0);
}

static bool is_in_cache(const struct layer_diff *diff, const char *dir, const char *root)
{
	g_autofree char *at = g_strdup(dir);

	for (; strlen(at) >= strlen(root); *strrchr(at, '/') = '\0')
		if (view_of(diff, at, "CACHEDIR.TAG").mode || view_of(diff, at, "pyvenv.cfg").mode)
			return true;
	return policy_is_scratch(diff->policy, dir, S_IFDIR);
}

/* Test suites make their repositories deeper down, or from nothing. */
static bool is_peoples(const struct layer_diff *diff, const char *dir, const char *root)
{
	return file_matches(diff, dir, ".git", "^gitdir: .*/worktrees/[^/]+$") ||
	       (!strchr(path_below(dir, root), '/') &&
		file_matches(diff, dir, ".git/logs/HEAD", "^.*\tclone: (?s:.*)\tcommit"));
}

enum checkout checkout_at(const struct layer_diff *diff, const char *dir, const char *root)
{
	g_autofree char *path = path_join(dir, ".git");
	const struct diff_entry *entry = layer_diff_find(diff, path),
				*top = layer_diff_find(diff, dir);
	struct file_info info;

	if (!entry && ((top && !top->old.mode) || real_stat(path, &info) < 0))
		return CHECKOUT_NONE;
	if (is_in_cache(diff, dir, root))
		return CHECKOUT_NONE;
	if (!entry || !strcmp(dir, root) || !g_strcmp0(entry->new.origin, path))
		return CHECKOUT_PEOPLES;
	return is_peoples(diff, dir, root) ? CHECKOUT_PEOPLES : CHECKOUT_UNSURE;
}
