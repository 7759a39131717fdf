#include "commit/internal.h"

#include "base/sync.h"
#include "changes/git_work.h"
#include "git/config.h"
#include "gitstate/gitdir.h"
#include "gitstate/refs.h"
#include "gitstate/safe_repo.h"

#include <limits.h>

/*
 * Imports a repository that was created in the sandbox. The user's git builds a new git directory
 * from checked objects, refs and remote settings; the sandbox's config and hooks are not copied.
 */

/* The only settings to import. A URL must not name a helper ("ext::") or look like an option. */
static const struct {
	const char *key, *value;
} settings[] = {
	{ "^remote\\.\\w[\\w.-]*\\.(url|pushurl)$", "^(?![\\w+.-]*::)[^-[:cntrl:]][^[:cntrl:]]*$" },
	{ "^remote\\.\\w[\\w.-]*\\.fetch$",
	  "^\\+?refs/[\\w*/.-]+:refs/(remotes|tags)/[\\w*/.-]+$" },
	{ "^branch\\.\\w[\\w./-]*\\.remote$", "^\\w[\\w.-]*$" },
	{ "^branch\\.\\w[\\w./-]*\\.merge$", "^refs/heads/[\\w/.-]+$" },
};

static int run(const struct git_repo *repo, const char *const *args, const GString *input,
	       struct ws_error *err)
{
	return git_run(repo, &(struct git_call){ .args = args, .text = input }, NULL, err);
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static bool is_allowed_setting(const char *key, const char *value)
{
	for (size_t i = 0; value && i < G_N_ELEMENTS(settings); i++)
		if (matches(settings[i].key, key) && matches(settings[i].value, value))
			return true;
	return false;
}

/* Whether key belongs to a remote that has no allowed URL. */
static bool lacks_url(GHashTable *config, const char *key)
{
	if (!g_str_has_prefix(key, "remote."))
		return false;
	g_autofree char *url = g_strdup_printf("%.*s.url", (int)(strrchr(key, '.') - key), key);

	return !is_allowed_setting(url, g_hash_table_lookup(config, url));
}

static int copy_remotes(struct gitdir *source, const struct git_repo *repo, struct ws_error *err)
{
	g_autoptr(GHashTable) config = NULL;
	g_autoptr(GBytes) file = NULL;
	int rc = gitdir_read(source, SIDE_VIEW, source->repo->dir, "config", &file, err);

	if (rc < 0 || !file || (rc = gitconfig_parse(repo, file, &config, err)) < 0)
		return rc;
	g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(config), (GCompareFunc)strcmp);

	for (const GList *key = keys; rc >= 0 && key; key = key->next) {
		const char *value = g_hash_table_lookup(config, key->data);

		if (is_allowed_setting(key->data, value) && !lacks_url(config, key->data))
			rc = run(repo, GIT_ARGS("config", "--", key->data, value), NULL, err);
	}
	return rc;
}

/* Copies the allowed refs, the stashes, and the objects that they and HEAD need. */
static int copy_history(struct gitdir *source, const struct head *head, const struct git_repo *repo,
			struct ws_error *err)
{
	g_autoptr(GString) tips = g_string_new(NULL), updates = g_string_new(NULL);
	g_autoptr(GPtrArray) stashes = NULL;
	g_autoptr(GHashTable) refs = NULL;
	GHashTableIter iter;
	char *name, *id;
	int rc = refs_list(source, SIDE_VIEW, &refs, err);

	if (rc < 0 || (rc = refs_stashes(source, SIDE_VIEW, &stashes, err)) < 0)
		return rc;
	g_hash_table_iter_init(&iter, refs);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&id)) {
		/* refs/replace/ is not imported: it would make one commit show as another. */
		if (!matches("^refs/(heads|tags|remotes|notes)/", name))
			continue;
		id_lines_add(tips, id);
		g_string_append_printf(updates, "create %s %s\n", name, id);
	}
	for (guint i = 0; i < stashes->len; i++)
		id_lines_add(tips, stashes->pdata[i]);
	id_lines_add(tips, head->id);
	if (!tips->len || (rc = safe_repo_open(source, err)) < 0 ||
	    (rc = gitdir_copy_shallow(source, repo->dir, err)) < 0 ||
	    (rc = objects_transfer(source->safe_repo, repo, tips, NULL, err)) < 0 ||
	    (rc = run(repo, GIT_ARGS(GIT_DURABLY, "update-ref", "--stdin"), updates, err)) < 0)
		return rc;
	for (guint i = 0; rc >= 0 && i < stashes->len; i++)
		rc = run(repo,
			 GIT_ARGS("update-ref", "--create-reflog", "-m", "Stashed in the sandbox",
				  "refs/stash", stashes->pdata[i]),
			 NULL, err);
	return rc < 0 ? rc : gitdir_copy_lfs(source, repo->dir, err);
}

static int build_git_dir(struct gitdir *source, const struct git_repo *repo, struct ws_error *err)
{
	const char *format = source->digits == SHA256_DIGITS ? "sha256" : "sha1";
	scoped_head head = { 0 };
	int rc = refs_head(source, SIDE_VIEW, &head, err);

	if (rc < 0 ||
	    (rc = run(repo, GIT_ARGS("init", "--quiet", "--object-format", format), NULL, err)) <
		    0 ||
	    (rc = copy_history(source, &head, repo, err)) < 0)
		return rc;
	rc = run(repo,
		 head.ref ? GIT_ARGS("symbolic-ref", "HEAD", head.ref)
			  : GIT_ARGS("update-ref", "--no-deref", "HEAD", head.id),
		 NULL, err);
	if (rc >= 0 && head.id)
		rc = run(repo, GIT_ARGS("read-tree", head.id), NULL, err);
	return rc < 0 ? rc : copy_remotes(source, repo, err);
}

static int sum_refs(const struct git_repo *repo, char **sum, struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("show-ref", "--head"), .answers_no = true };
	g_autoptr(GBytes) refs = NULL;
	int rc = git_run(repo, &call, &refs, err);

	if (rc >= 0)
		*sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, refs);
	return MIN(rc, 0);
}

/* Whether the apply creates the directory top, or writes a file below it. */
static bool writes_within(const struct commit_request *request, const char *top)
{
	for (guint i = 0; i < request->files->len; i++) {
		const struct commit_file *file = request_file(request, i);

		if (!file->in_conflict && file->taken.mode && path_within(file->path, top) &&
		    (S_ISDIR(file->taken.mode) || strcmp(file->path, top) != 0))
			return true;
	}
	return false;
}

/* entry, the new .git, is put in place past the point of rollback, so obstacles are refused now. */
static int check_destination(const struct commit_request *request, const char *top,
			     const char *entry, struct ws_error *err)
{
	struct file_info info;

	if (path_is_too_deep(entry) || strlen(entry) + NAME_MAX >= PATH_MAX)
		return ws_refuse(err, ENAMETOOLONG, "it lies too deep for git");

	int rc = real_stat(entry, &info);

	if (rc == 0)
		return ws_refuse(err, EEXIST, "there is a repository already");
	if (rc != -ENOENT && !writes_within(request, top))
		return ws_refuse(err, ENOTDIR, "something else is in the way");
	return 0;
}

static int import_repository(struct gitdir *source, const struct commit_request *request,
			     struct commits *commits, struct ws_error *err)
{
	const char *top = source->repo->top;
	g_autofree char *entry = path_join(top, ".git");
	g_autofree char *dir = NULL, *mark = NULL, *sum = NULL;
	int rc = check_destination(request, top, entry, err);

	if (rc < 0 || (rc = record_make_dir(request->dir, &dir, err)) < 0)
		return rc;
	g_autofree char *prepared = path_join(dir, ".git");
	scoped(git_repo) repo = git_repo_new(dir, prepared);
	scoped(git_repo) real = git_repo_new(top, entry);

	if ((rc = build_git_dir(source, repo, err)) < 0 || (rc = sum_refs(repo, &sum, err)) < 0 ||
	    (rc = created_mark(source, &mark, err)) < 0)
		return rc;
	if (!request->options.dry_run && (rc = sync_tree(dir)) < 0)
		return ws_fail(err, rc, "cannot flush '%s'", prepared);
	struct commit_record *record = record_add(commits, real, dir);

	record->import_dir = g_steal_pointer(&prepared);
	record->refs_sum = g_steal_pointer(&sum);
	record->summary =
		g_strdup_printf("%s the repository '%s' with its history",
				request->options.dry_run ? "Would create" : "Created", top);
	g_ptr_array_add(commits->marks, g_steal_pointer(&mark));
	g_ptr_array_add(commits->sources, g_strdup(source->repo->dir));
	if (strcmp(entry, source->repo->dir))
		g_ptr_array_add(commits->sources, g_steal_pointer(&entry));
	if (!request->options.dry_run)
		gitdir_add_known(source->ws->store, source->repo->dir);
	return 0;
}

/* A repository in scope is imported if any of its files is applied, or if it is not ignored. */
static bool is_selected(const struct gitdir *source, const struct commit_request *request)
{
	const char *top = source->repo->top;

	if (!scope_covers(request->scope, top))
		return false;
	for (guint i = 0; i < request->files->len; i++)
		if (path_within(request_file(request, i)->path, top))
			return true;
	return !created_is_disposable(source, request->changes);
}

/* Marks the new files in source as committed, which keeps them out of the private history. */
static void mark_committed(const struct gitdir *source, const struct commit_request *request)
{
	for (guint i = 0; i < request->files->len; i++) {
		struct commit_file *file = request_file(request, i);

		file->committed |= !file->base.mode && path_within(file->path, source->repo->top);
	}
}

void imports_prepare(const struct commit_request *request, struct commits *commits)
{
	g_autoptr(GPtrArray) created = created_list(request->changes->ws, request->changes->diff);

	for (guint i = 0; i < created->len; i++) {
		struct gitdir *source = created->pdata[i];
		struct ws_error why;

		if (!is_selected(source, request))
			continue;
		if (import_repository(source, request, commits, &why) == 0)
			mark_committed(source, request);
		else
			commits_warn(commits, "The history of '%s' stays in the workspace: %s",
				     source->repo->top, why.message);
	}
}

/* The rest of this file tells an undo whether the user has worked in an imported repository. */

struct import_time {
	int64_t time;   /* when the apply ended */
	int64_t undone; /* when an apply was last undone, if that is later; else time */
	bool by_ctime;  /* false if all ctimes are new, as after restoring a backup */
};

static bool is_newer(const struct import_time *since, const struct file_info *info)
{
	return info->mtime > since->time || (since->by_ctime && info->ctime > since->time);
}

static bool tree_is_newer(const struct import_time *since, const char *path)
{
	g_autoptr(GPtrArray) names = NULL;
	struct file_info info;

	if (real_stat(path, &info) < 0 || is_newer(since, &info))
		return true;
	if (S_ISDIR(info.mode) && real_list(path, &names) < 0)
		return true;
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *child = path_join(path, names->pdata[i]);

		if (tree_is_newer(since, child))
			return true;
	}
	return false;
}

/* Whether the user has changed path, a top-level entry of the git directory. */
static bool entry_changed(const struct import_time *since, const char *path)
{
	const char *name = path_name(path);
	struct import_time start = *since;

	/* 'git status' writes these. */
	if (g_regex_match_simple("^(index$|sharedindex\\.|fsmonitor)", name, G_REGEX_RAW, 0))
		return false;
	/* A later apply that was undone has written these. */
	if (g_regex_match_simple("^(objects|refs|reftable|logs)$", name, G_REGEX_RAW, 0))
		start.time = since->undone;
	return tree_is_newer(&start, path);
}

static int git_dir_changed(const struct git_repo *repo, const struct import_time *since,
			   struct ws_error *err)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(repo->dir, &names);

	if (rc < 0)
		return ws_fail(err, rc, "cannot list '%s'", repo->dir);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(repo->dir, names->pdata[i]);

		if (entry_changed(since, path))
			return 1;
	}
	return 0;
}

/* Returns 1 if the user has changed the work tree or the index, which began equal to HEAD. */
static int files_changed(const struct git_repo *repo, const struct import_time *since,
			 struct ws_error *err)
{
	const struct git_call list = { .args = GIT_ARGS("ls-files", "-z", "-v", "--cached",
							"--modified", "--others") };
	const struct git_call compare = {
		.args = GIT_ARGS("diff-index", "--cached", "--quiet", "HEAD", "--"),
		.answers_no = true,
	};
	g_autoptr(GPtrArray) entries = NULL;
	g_autofree char *head = NULL;
	int rc = git_resolve(repo, "HEAD", &head, err);

	if (rc < 0 || (rc = git_run_fields(repo, &list, &entries, err)) < 0)
		return rc;
	for (guint i = 0; i < entries->len; i++) {
		const char *entry = entries->pdata[i];
		g_autofree char *path = path_join(repo->top, entry + strlen("? "));
		struct file_info info;

		/* A file may have been untracked or modified all along, so its time decides. */
		if (*entry == '?' || *entry == 'C') {
			/* Git lists a directory only if it is a repository. */
			g_autofree char *inner = path_join(path, ".git/HEAD");

			if ((real_stat(inner, &info) == 0 || real_stat(path, &info) == 0) &&
			    is_newer(since, &info))
				return 1;
		} else if (*entry != 'H' || !head) {
			return 1;
		}
	}
	return head ? git_run(repo, &compare, NULL, err) : 0;
}

int import_was_used(const struct commit_record *record, int64_t time, int64_t undone,
		    struct ws_error *err)
{
	struct import_time since = { .time = time, .undone = MAX(time, undone) };
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *unused = path_join(repo->dir, "objects/info");
	g_autofree char *sum = NULL;
	struct file_info info;

	/* Git rarely touches objects/info, so a new ctime there means that all are new. */
	since.by_ctime = real_stat(unused, &info) < 0 || info.ctime <= since.time;
	int rc = git_dir_changed(repo, &since, err) ?: sum_refs(repo, &sum, err);

	if (rc != 0)
		return rc;
	return g_strcmp0(sum, record->refs_sum) ? 1 : files_changed(repo, &since, err);
}
