#include "commit/internal.h"

#include "base/sync.h"
#include "changes/git_work.h"
#include "git/refs.h"
#include "gitstate/gitdir.h"
#include "gitstate/refs.h"
#include "gitstate/safe_repo.h"

/* apply --refs: fetches the sandbox's branches and tags into the real repository. */

#define HEADS "refs/heads/"
#define TAGS "refs/tags/"
#define NAMED_MAX 20
#define MISLEADING_NAME "^(-.*|@|([A-Z_]+_)?HEAD|[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$"

/* The lock file's name, too, must fit every file system. */
#define REF_NAME_MAX 250

/* The state of the fetch into one repository, whose work trees all share their refs. */
struct ref_fetch {
	const struct commit_request *request;
	struct commits *commits;
	struct gitdir *pin;
	struct worktree *wt;

	GHashTable *real;        /* from the name of each real ref to its id */
	GHashTable *checked_out; /* a set of branch names */
	GHashTable *fetched;     /* from name to the id that --refs last gave it */
	GHashTable *paths; /* the real and the selected names, and their directories with a "/" */

	GPtrArray *updates; /* struct ref_update */
	guint skipped;      /* how many refs were left out */
};

static bool is_branch(const char *name)
{
	return g_str_has_prefix(name, HEADS);
}

static const char *kind_of(const char *name)
{
	return is_branch(name) ? "branch" : "tag";
}

static const char *short_name(const char *name)
{
	return name + strlen(is_branch(name) ? HEADS : TAGS);
}

static int list_fetched(struct ref_fetch *fetch, struct ws_error *err)
{
	g_autoptr(GPtrArray) records = NULL;
	int rc = records_load_applied(fetch->request, fetch->wt->repo, &records, err);

	for (guint i = 0; rc >= 0 && i < records->len; i++) {
		const struct commit_record *record = records->pdata[i];

		for (guint k = 0; k < record->updates->len; k++) {
			const struct ref_update *update = record->updates->pdata[k];

			g_hash_table_insert(fetch->fetched, g_strdup(update->name),
					    g_strdup(update->new_id));
		}
	}
	return rc;
}

static void reserve_name(GHashTable *paths, const char *name)
{
	g_hash_table_insert(paths, g_strdup(name), NULL);
	for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
		g_hash_table_insert(paths, g_strndup(name, slash + 1 - name), NULL);
}

/* Whether name has a directory/file conflict in paths: git cannot have both "a" and "a/b". */
static bool is_blocked(GHashTable *paths, const char *name)
{
	g_autofree char *as_dir = g_strconcat(name, "/", NULL);

	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		g_autofree char *above = g_strndup(name, slash - name);

		if (g_hash_table_contains(paths, above))
			return true;
	}
	return g_hash_table_contains(paths, as_dir);
}

/* Whether a short name already resolves to a real ref, as for a new branch "origin/main". */
static bool is_ambiguous(const struct ref_fetch *fetch, const char *name)
{
	static const char *const rules[][2] = {
		{ "", "" },    { "refs/", "" },         { TAGS, "" },
		{ HEADS, "" }, { "refs/remotes/", "" }, { "refs/remotes/", "/HEAD" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autofree char *other = g_strconcat(rules[i][0], name, rules[i][1], NULL);

		if (g_hash_table_contains(fetch->real, other))
			return true;
	}
	return false;
}

/* Why a new ref must not be created, or NULL. */
static const char *why_not_created(const struct ref_fetch *fetch, const char *name)
{
	g_autofree char *file = path_join(fetch->wt->repo->common_dir, name);

	if (strlen(name) > REF_NAME_MAX)
		return "its name is too long";
	if (g_regex_match_simple(MISLEADING_NAME, short_name(name), G_REGEX_RAW, 0))
		return "its name reads as an option, a commit or a HEAD";
	/* A file that git does not list may be a dangling symbolic ref. */
	if (g_file_test(file, G_FILE_TEST_IS_REGULAR) || is_ambiguous(fetch, short_name(name)))
		return "you use that name for something else";
	if (is_blocked(fetch->paths, name))
		return "another ref's name is a directory of it, or lies below it";
	return NULL;
}

/* Why a real ref must not move, or NULL. Only a branch that --refs set may, by a fast-forward. */
static const char *why_not_moved(const struct ref_fetch *fetch, const struct ref_update *update)
{
	if (g_strcmp0(g_hash_table_lookup(fetch->fetched, update->name), update->old_id))
		return "you have one of that name";
	if (!is_branch(update->name) ||
	    git_is_ancestor(fetch->pin->safe_repo, update->old_id, update->new_id, NULL) != 1)
		return "the sandbox has rewritten it since it was brought";
	return NULL;
}

static void skip_ref(struct ref_fetch *fetch, const char *name, const char *why, const char *hint)
{
	if (++fetch->skipped <= NAMED_MAX)
		commits_warn(fetch->commits, "Left %s '%.250s' in '%s': %s. %s", kind_of(name),
			     short_name(name), fetch->wt->repo->top, why, hint);
}

/* Accepts update, or warns why not. commit is what its new id peels to, or "". */
static void choose(struct ref_fetch *fetch, const struct ref_update *update, const char *commit)
{
	const char *name = update->name;

	if (!update->new_id) {
		skip_ref(fetch, name, "the sandbox has deleted it", "Delete yours if you agree.");
		return;
	}
	const char *why =
		update->old_id ? why_not_moved(fetch, update) : why_not_created(fetch, name);

	if (g_hash_table_contains(fetch->checked_out, name)) {
		skip_ref(fetch, name, "you have it checked out",
			 "'cowfs apply --commits' puts the commits of the sandbox's current branch "
			 "on yours.");
	} else if (why) {
		skip_ref(fetch, name, why, "Give it another name in the sandbox, and try again.");
	} else if (is_branch(name) ? strcmp(commit, update->new_id) != 0
				   : !*commit && !fetch->request->options.flagged) {
		skip_ref(fetch, name, "it leads to no commit",
			 is_branch(name) ? "Repair it in the sandbox."
					 : "Once you have read it, add --flagged.");
	} else {
		ref_updates_add(fetch->updates, name, update->old_id, update->new_id);
		reserve_name(fetch->paths, name);
	}
}

/* Lists the branches and tags that the sandbox has changed and that differ from the real ones. */
static int list_wanted(struct gitdir *pin, GHashTable *real, GPtrArray *wanted,
		       struct ws_error *err)
{
	g_autoptr(GPtrArray) changed = NULL;
	int rc = refs_changed(pin, &changed, err);

	for (guint i = 0; rc >= 0 && i < changed->len; i++) {
		const struct ref_update *ref = changed->pdata[i];
		const char *real_id = g_hash_table_lookup(real, ref->name);

		if ((is_branch(ref->name) || g_str_has_prefix(ref->name, TAGS)) &&
		    g_strcmp0(ref->new_id, real_id))
			ref_updates_add(wanted, ref->name, real_id, ref->new_id);
	}
	return rc;
}

static int choose_all(struct ref_fetch *fetch, const GPtrArray *wanted, struct ws_error *err)
{
	g_autoptr(GList) names = g_hash_table_get_keys(fetch->real);
	g_auto(GStrv) peeled = NULL;

	for (const GList *link = names; link; link = link->next)
		reserve_name(fetch->paths, link->data);
	int rc = safe_repo_open(fetch->pin, err);

	if (rc < 0 || (rc = ref_updates_peel(fetch->pin->safe_repo, wanted, &peeled, err)) < 0)
		return rc;
	for (guint i = 0; i < wanted->len && peeled[i]; i++)
		choose(fetch, wanted->pdata[i], peeled[i]);
	if (fetch->skipped > NAMED_MAX)
		commits_warn(fetch->commits,
			     "Left %u more; 'cowfs run git show-ref' lists the sandbox's.",
			     fetch->skipped - NAMED_MAX);
	return 0;
}

static bool is_held_back(const struct changes *changes, const char *path, const struct delta *delta)
{
	const struct policy *policy = changes->diff->policy;
	guint at = changes_position(changes, path);
	const struct change *change = at < changes->list->len ? changes->list->pdata[at] : NULL;

	return (change && !strcmp(change->path, path) && change->flags & FLAGS_GUARDED) ||
	       policy_autorun(policy, path, delta->new.mode == MODE_SYMLINK ? S_IFLNK : S_IFREG) ||
	       policy_is_secret(policy, path);
}

static int check_flagged(const struct ref_fetch *fetch, const GPtrArray *deltas,
			 struct ws_error *err)
{
	for (guint i = 0; !fetch->request->options.flagged && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		g_autofree char *path = path_join(fetch->wt->repo->top, delta->path);

		if (!is_held_back(fetch->request->changes, path, delta))
			continue;
		ws_refuse(err, EPERM,
			  "cannot bring the branches and tags: their commits touch '%s', which is "
			  "held back",
			  path);
		ws_hint(err, "'cowfs run git log --all --full-history -p -- FILE' shows how. Once "
			     "you have read it, add --flagged.");
		return -EPERM;
	}
	return 0;
}

/*
 * Copies the objects, unless the commits touch a flagged path. That is checked twice: before the
 * copy, to keep refused objects out, and after it, when the objects are verified and can be
 * trusted.
 */
static int fetch_objects(const struct ref_fetch *fetch, struct ws_error *err)
{
	const struct worktree *wt = fetch->wt;
	const struct git_repo *safe_repo = fetch->pin->safe_repo;
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	g_autoptr(GList) ids = g_hash_table_get_values(fetch->real);
	g_autoptr(GPtrArray) claimed = NULL, deltas = NULL;
	g_autofree char *packs = path_join(wt->repo->common_dir, "objects/pack");

	for (guint i = 0; i < fetch->updates->len; i++)
		id_lines_add(tips, ((struct ref_update *)fetch->updates->pdata[i])->new_id);
	for (const GList *id = ids; id; id = id->next)
		id_lines_add(known, id->data);
	id_lines_add(known, wt->head);
	int rc = deltas_in_commits(safe_repo, tips, known, &claimed, err);

	if (rc < 0 || (rc = check_flagged(fetch, claimed, err)) < 0 ||
	    (rc = objects_transfer(safe_repo, wt->repo, tips, known, err)) < 0 ||
	    (rc = deltas_in_commits(wt->repo, tips, known, &deltas, err)) < 0 ||
	    (rc = check_flagged(fetch, deltas, err)) < 0 ||
	    (rc = placeholders_refuse(wt->repo, fetch->request->changes->diff->policy, deltas,
				      err)) < 0)
		return rc;
	g_autoptr(GPtrArray) unreviewed =
		unreviewed_find(fetch->pin, fetch->request->changes, deltas);
	g_autoptr(GPtrArray) lines = unreviewed_describe(unreviewed);

	for (guint i = 0; i < lines->len; i++)
		commits_warn(fetch->commits, UNREVIEWED_WARNING, wt->repo->top,
			     (char *)lines->pdata[i]);
	if (wt->dry_run)
		return 0;
	/* Git syncs a pack's content, but not its directory. */
	if ((rc = sync_path(packs)) < 0)
		return ws_fail(err, rc, "cannot flush '%s'", packs);
	return gitdir_copy_lfs(fetch->pin, wt->repo->common_dir, err);
}

/* The summary has the ids, so that the user can recover a removed ref from the log. */
static void add_record(struct commits *commits, const struct worktree *wt, GPtrArray *updates,
		       const char *verb)
{
	struct commit_record *record = record_add(commits, wt->repo, wt->dir);
	GString *summary = g_string_new(verb);

	for (guint i = 0; i < MIN(updates->len, NAMED_MAX); i++) {
		const struct ref_update *update = updates->pdata[i];

		g_string_append_printf(summary, "%s %s '%s' (" SHORT_ID, i ? "," : "",
				       kind_of(update->name), short_name(update->name),
				       update->old_id ?: update->new_id);
		if (update->old_id && update->new_id)
			g_string_append_printf(summary, " to " SHORT_ID, update->new_id);
		g_string_append_c(summary, ')');
	}
	if (updates->len > NAMED_MAX)
		g_string_append_printf(summary, " and %u more", updates->len - NAMED_MAX);
	g_string_append_printf(summary, " in '%s'", wt->repo->top);
	record->summary = g_string_free(summary, false);
	g_ptr_array_unref(record->updates);
	record->updates = g_ptr_array_ref(updates);
}

static int fetch_refs(struct commits *commits, const struct commit_request *request,
		      struct gitdir *pin, struct ws_error *err)
{
	const char *top = pin->repo->top;
	g_autoptr(GHashTable) real = NULL, checked_out = owning_table(g_free),
			      fetched = owning_table(g_free);
	g_autoptr(GHashTable) paths = owning_table(g_free);
	g_autoptr(GPtrArray) wanted = ref_updates_new(), updates = ref_updates_new();
	scoped(git_repo) repo = git_repo_find(top);
	scoped(worktree) wt = NULL;

	if (!repo || strcmp(repo->dir, pin->repo->dir)) {
		commits_warn(commits, "The repository '%s' is gone.", top);
		return 0;
	}
	int rc = git_list_refs(repo, &real, err) ?: list_wanted(pin, real, wanted, err);

	if (rc < 0 || !wanted->len)
		return rc;
	if (!scope_covers(request->scope, top)) {
		commits_warn(commits, "Left the branches and tags of '%s': name it, or add --all.",
			     top);
		return 0;
	}
	rc = worktree_open(&wt, g_steal_pointer(&repo), request->dir, request->options.dry_run,
			   err);
	struct ref_fetch fetch = { request,     commits, pin,   wt,      real,
				   checked_out, fetched, paths, updates, 0 };

	if (rc < 0 || (rc = git_list_checked_out(wt->repo, checked_out, err)) < 0 ||
	    (rc = list_fetched(&fetch, err)) < 0 || (rc = choose_all(&fetch, wanted, err)) < 0 ||
	    !updates->len || (rc = fetch_objects(&fetch, err)) < 0)
		return rc;
	add_record(commits, wt, updates, wt->dry_run ? "Would bring" : "Brought");
	/* The sandbox's git directory may be unpinned now; an undo must then restore it. */
	g_ptr_array_add(commits->sources, g_strdup(pin->repo->common_dir));
	return 0;
}

/* Whether pin is the one to handle its shared refs: the first in scope, or else the first. */
static bool is_representative(const struct commit_request *request, const GPtrArray *pinned,
			      const struct gitdir *pin)
{
	const struct gitdir *selected = NULL;

	for (guint i = 0; i < pinned->len; i++) {
		const struct gitdir *other = pinned->pdata[i];

		if (!strcmp(other->repo->common_dir, pin->repo->common_dir) &&
		    (!selected || scope_covers(request->scope, other->repo->top) >
					  scope_covers(request->scope, selected->repo->top)))
			selected = other;
	}
	return selected == pin;
}

int refs_prepare(struct commits **out, const struct commit_request *request, struct ws_error *err)
{
	const struct changes *changes = request->changes;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GPtrArray) created = created_list(changes->ws, changes->diff);
	scoped(commits) commits = commits_new();
	int rc = 0;

	commits->generation = changes->diff->generation;
	commits->message = g_strdup("Bring branches and tags");
	for (guint i = 0; rc >= 0 && i < pinned->len; i++)
		if (refs_touched(pinned->pdata[i]) &&
		    is_representative(request, pinned, pinned->pdata[i]))
			rc = fetch_refs(commits, request, pinned->pdata[i], err);
	for (guint i = 0; i < created->len; i++) {
		struct gitdir *gitdir = created->pdata[i];

		if (scope_covers(request->scope, gitdir->repo->top) &&
		    !created_is_disposable(gitdir, changes))
			commits_warn(commits,
				     "Left the new repository '%s': 'cowfs apply' brings it, with "
				     "its branches and tags.",
				     gitdir->repo->top);
	}
	if (rc >= 0)
		*out = g_steal_pointer(&commits);
	return rc;
}

int refs_prepare_undo(struct commits *commits, const struct commit_record *done, const char *dir,
		      struct ws_error *err)
{
	g_autoptr(GHashTable) real = NULL, checked_out = owning_table(g_free);
	g_autoptr(GPtrArray) updates = ref_updates_new();
	scoped(worktree) wt = NULL;
	int rc = worktree_open(&wt, record_repo(done), dir, false, err);

	if (rc < 0 || (rc = git_list_refs(wt->repo, &real, err)) < 0 ||
	    (rc = git_list_checked_out(wt->repo, checked_out, err)) < 0)
		return rc;
	for (guint i = 0; i < done->updates->len; i++) {
		const struct ref_update *update = done->updates->pdata[i];
		const char *name = update->name, *id = g_hash_table_lookup(real, name);
		bool has_moved = g_strcmp0(id, update->new_id) != 0;

		if (!has_moved && !g_hash_table_contains(checked_out, name))
			ref_updates_add(updates, name, id, update->old_id);
		else if (id)
			commits_warn(commits, "The %s '%s' in '%s' stays, since you have %s.",
				     kind_of(name), short_name(name), done->top,
				     has_moved ? "moved it" : "it checked out");
	}
	if (updates->len)
		add_record(commits, wt, updates, "Took back");
	return 0;
}
