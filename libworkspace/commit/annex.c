#include "commit/internal.h"

#include "base/io.h"
#include "base/sync.h"
#include "changes/changes.h"
#include "changes/pathspec.h"

#include <stdio.h>

/*
 * Handles applied symlinks whose target only the sandbox's git directory has. git-annex content is
 * copied to the real or imported repository; any other such link would dangle, and is refused.
 */

/* An object of git-annex's default backend, whose key holds its SHA-256. Git never reads it. */
#define ANNEXED "^annex/objects/\\w{2,3}/\\w{2,3}/(SHA256E?-s\\d+--([0-9a-f]{64})[^/]*)/\\1$"

struct annex_object {
	const struct diff_entry *entry;
	char *git_dir, *path; /* the destination */
	char *sum;
};

static void annexed_clear(void *data)
{
	struct annex_object *annexed = data;

	g_free(annexed->git_dir);
	g_free(annexed->path);
	g_free(annexed->sum);
}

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

/* Adds entry, the target of link, to list. Refuses it unless it is git-annex content. */
static int add_annexed(GArray *list, const struct commits *commits, const char *link,
		       const struct diff_entry *entry, struct ws_error *err)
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
	struct annex_object annexed = { entry, g_strdup(dir), path_join(dir, inside),
					g_match_info_fetch(match, 2) };

	g_array_append_val(list, annexed);
	return 0;
}

/* Copies one object durably. Returns -EBADMSG if it does not match its key. */
static int copy_annexed(struct store *store, const struct annex_object *annexed)
{
	g_autofree char *dir = path_parent(annexed->path);
	g_autofree char *partial = g_strconcat(annexed->path, ".cowfs", NULL);

	if (version_holes(store, &annexed->entry->new) > HOLES_MAX)
		return -EFBIG;
	if (g_mkdir_with_parents(dir, 0777) < 0)
		return -errno;
	scoped_fd source = version_open(store, &annexed->entry->new);

	unlink(partial);
	int rc = source < 0 ? source : copy_to_new(partial, 0444, source);

	if (rc >= 0)
		rc = file_has_sha256(partial, annexed->sum) ? sync_path(partial) : -EBADMSG;
	if (rc >= 0 && rename(partial, annexed->path) < 0)
		rc = -errno;
	unlink(partial);
	for (; rc >= 0 && path_within(dir, annexed->git_dir); *strrchr(dir, '/') = '\0')
		rc = sync_path(dir);
	return rc;
}

int annex_copy_linked(const struct commit_request *request, const struct commits *commits,
		      struct ws_error *err)
{
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct annex_object));
	int rc = 0;

	g_array_set_clear_func(list, annexed_clear);
	for (guint i = 0; rc >= 0 && i < request->files->len; i++) {
		const struct commit_file *file = request_file(request, i);
		const struct diff_entry *entry = link_target_in_git_dir(request->changes, file);

		if (entry)
			rc = add_annexed(list, commits, file->path, entry, err);
	}
	for (guint i = 0; rc >= 0 && !request->options.dry_run && i < list->len; i++) {
		const struct annex_object *annexed = &g_array_index(list, struct annex_object, i);

		rc = copy_annexed(request->changes->diff->store, annexed);
		if (rc == -EBADMSG)
			ws_refuse(err, EBADMSG,
				  "cannot copy '%s': its content does not match its key",
				  annexed->entry->path);
		else if (rc < 0)
			ws_fail(err, rc, "cannot copy '%s'", annexed->entry->path);
	}
	return rc;
}
