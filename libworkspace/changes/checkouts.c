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

static struct version view_of(const struct scan *scan, const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	struct version version;

	return scan_view(scan, path, &version) == 0 ? version : (struct version){ 0 };
}

static bool file_matches(const struct scan *scan, const char *dir, const char *name,
			 const char *pattern)
{
	const struct version file = view_of(scan, dir, name);
	g_autoptr(GBytes) text = NULL;

	return S_ISREG(file.mode) && version_read(scan->store, &file, &text) == 0 &&
	       g_regex_match_simple(pattern, g_bytes_get_data(text, NULL) ?: "", G_REGEX_RAW, 0);
}

static bool is_in_cache(const struct scan *scan, const char *dir, const char *root)
{
	g_autofree char *at = g_strdup(dir);

	for (; strlen(at) >= strlen(root); *strrchr(at, '/') = '\0')
		if (view_of(scan, at, "CACHEDIR.TAG").mode || view_of(scan, at, "pyvenv.cfg").mode)
			return true;
	return policy_is_scratch(scan->policy, dir, S_IFDIR);
}

/* Test suites make their repositories deeper down, or from nothing. */
static bool is_peoples(const struct scan *scan, const char *dir, const char *root)
{
	return file_matches(scan, dir, ".git", "^gitdir: .*/worktrees/[^/]+$") ||
	       (!strchr(path_below(dir, root), '/') &&
		file_matches(scan, dir, ".git/logs/HEAD", "^.*\tclone: (?s:.*)\tcommit"));
}

enum checkout checkout_at(const struct scan *scan, const char *dir, const char *root)
{
	g_autofree char *path = path_join(dir, ".git");
	const struct touch *entry = scan_find(scan, path), *top = scan_find(scan, dir);
	struct file_info info;

	if (!entry && ((top && !top->old.mode) || real_stat(path, &info) < 0))
		return CHECKOUT_NONE;
	if (is_in_cache(scan, dir, root))
		return CHECKOUT_NONE;
	if (!entry || !strcmp(dir, root) || !g_strcmp0(entry->new.origin, path))
		return CHECKOUT_PEOPLES;
	return is_peoples(scan, dir, root) ? CHECKOUT_PEOPLES : CHECKOUT_UNSURE;
}
