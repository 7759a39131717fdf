#include "commit/internal.h"

#include "base/sync.h"
#include "changes/changes.h"
#include "changes/pathspec.h"
#include "gitstate/safe_repo.h"

/*
 * Handles applied symlinks whose target only the sandbox's git directory has. git-annex content is
 * copied to the real or imported repository; any other such link would dangle, and is refused.
 */

/* An object of git-annex's default backend, whose key holds its SHA-256. Git never reads it. */
#define ANNEXED "^annex/objects/\\w{2,3}/\\w{2,3}/(SHA256E?-s\\d+--([0-9a-f]{64})[^/]*)/\\1$"

/* The target of a symlink, if it is in a git directory and no apply will write it; else NULL. */
static const struct diff_entry *link_target_in_git_dir(const struct changes *changes,
						       const struct commit_file *file)
{
	if (!S_ISLNK(file->taken.mode) || file->in_conflict)
		return NULL;
	g_autofree char *path = resolve_target(changes->diff, file->path, file->taken.target);
	const char *inside = changes_below_git(changes, path);
	const struct diff_entry *entry = layer_diff_find(changes->diff, path);

	if (!inside || !*inside || !entry || !entry->new.mode || path_mode(path) ||
	    changes_is_git_setting(changes, path) || changes_below_git(changes, file->path))
		return NULL;
	return entry;
}

/* The git directory that is to hold path, as a new string or NULL. *inside is the rest of path. */
static char *find_git_dir(const struct commits *commits, const char *link, const char *path,
			  const char **inside)
{
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->import_dir && (*inside = path_below(path, record->git_dir)))
			return g_strdup(record->import_dir);
	}
	scoped(git_repo) repo = git_repo_find(link);

	*inside = repo ? path_below(path, repo->common_dir) : NULL;
	return *inside ? g_strdup(repo->common_dir) : NULL;
}

/* Refuses entry, the target of link, unless it is git-annex content. Then copies it, if asked. */
static int handle_target(struct store *store, const struct commits *commits, const char *link,
			 const struct diff_entry *entry, bool copies, struct ws_error *err)
{
	g_autoptr(GRegex) regex =
		g_regex_new(ANNEXED, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	const char *inside;
	g_autofree char *dir = find_git_dir(commits, link, entry->path, &inside);

	if (!dir || !S_ISREG(entry->new.mode) || !g_regex_match(regex, inside, 0, &match)) {
		ws_refuse(err, EXDEV, "cannot apply the link '%s': only the sandbox has '%s'", link,
			  entry->path);
		ws_hint(err, "Nothing was written. Replace the link with a copy in the sandbox, or "
			     "name the other paths.");
		return -EXDEV;
	}
	if (!copies)
		return 0;
	g_autofree char *path = path_join(dir, inside), *parent = path_parent(path);
	g_autofree char *sum = g_match_info_fetch(match, 2);
	int rc = copy_checked(store, &entry->new, sum, path, 0444, true);

	for (; rc == 0 && path_within(parent, dir); *strrchr(parent, '/') = '\0')
		rc = sync_path(parent);
	if (rc > 0)
		return ws_refuse(err, EBADMSG,
				 "cannot copy '%s': its content does not match its key",
				 entry->path);
	return rc < 0 ? ws_fail(err, rc, "cannot copy '%s'", entry->path) : 0;
}

static int handle_links(const struct commit_request *request, const struct commits *commits,
			bool copies, struct ws_error *err)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < request->files->len; i++) {
		const struct commit_file *file = request_file(request, i);
		const struct diff_entry *entry = link_target_in_git_dir(request->changes, file);

		if (entry)
			rc = handle_target(request->changes->diff->store, commits, file->path,
					   entry, copies, err);
	}
	return rc;
}

int annex_copy_linked(const struct commit_request *request, const struct commits *commits,
		      struct ws_error *err)
{
	/* All links are checked first, so that a refusal leaves nothing behind. */
	int rc = handle_links(request, commits, false, err);

	return rc < 0 || request->options.dry_run ? rc : handle_links(request, commits, true, err);
}
