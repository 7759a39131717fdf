#include "commit/internal.h"

#include "base/path.h"
#include "base/sync.h"
#include "git/refs.h"
#include "gitstate/created.h"
#include "gitstate/refs.h"
#include "gitstate/shadow.h"
#include "gitstate/unshown.h"
#include "store/log.h"

#define HEADS "refs/heads/"
#define TAGS "refs/tags/"
#define NAMED_MAX 20

/* The lock file's name, too, must fit every file system. */
#define REF_NAME_MAX 250

/* One repository's share. Work trees have their refs in common. */
struct import {
	const struct commit_request *request;
	struct commits *commits;
	struct gitdir *pin;
	struct site *site;

	GHashTable *real;        /* from the name of each real ref to its id */
	GHashTable *checked_out; /* names */
	GHashTable *brought;     /* from name to the id that --refs last gave it */
	GHashTable *paths; /* the real and the chosen names, and their directories with a "/" */

	GPtrArray *updates; /* struct ref_update */
	guint left;
};

static GHashTable *table_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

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

static int list_brought(struct import *import, struct ws_error *err)
{
	struct store *store = import->request->changes->ws->store;
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, "apply", &events);

	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the log");
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		scoped(commits) done = NULL;

		if (event->undone ||
		    commits_from_json(&done, json_object_get(event->detail, "commits"), NULL) < 0)
			continue;
		for (guint k = 0; k < done->records->len; k++) {
			const struct commit_record *record = done->records->pdata[k];

			if (strcmp(record->common_dir, import->site->repo->common_dir))
				continue;
			for (guint n = 0; n < record->updates->len; n++) {
				const struct ref_update *update = record->updates->pdata[n];

				g_hash_table_insert(import->brought, g_strdup(update->name),
						    g_strdup(update->new_id));
			}
		}
	}
	return 0;
}

static void occupy(GHashTable *paths, const char *name)
{
	g_hash_table_insert(paths, g_strdup(name), NULL);
	for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
		g_hash_table_insert(paths, g_strndup(name, slash + 1 - name), NULL);
}

/* Git has no room for both "a" and "a/b". */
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

/* A tag "main" or a branch "origin/main" would change what the user's commands mean. */
static bool is_ambiguous(const struct import *import, const char *name)
{
	static const char *const rules[][2] = {
		{ "", "" },    { "refs/", "" },         { TAGS, "" },
		{ HEADS, "" }, { "refs/remotes/", "" }, { "refs/remotes/", "/HEAD" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autofree char *other = g_strconcat(rules[i][0], name, rules[i][1], NULL);

		if (g_hash_table_contains(import->real, other))
			return true;
	}
	return false;
}

static bool is_misleading(const char *name)
{
	return g_regex_match_simple("^(-.*|@|([A-Z_]+_)?HEAD|[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$",
				    name, G_REGEX_RAW, 0);
}

/* Why a ref that git does not list cannot be made, or NULL. */
static const char *why_not_created(const struct import *import, const char *name)
{
	g_autofree char *file = path_join(import->site->repo->common_dir, name);

	if (strlen(name) > REF_NAME_MAX)
		return "its name is too long";
	if (is_misleading(short_name(name)))
		return "its name reads as an option, a commit or a HEAD";
	/* Such as a symbolic ref that leads nowhere. */
	if (g_file_test(file, G_FILE_TEST_IS_REGULAR) || is_ambiguous(import, short_name(name)))
		return "you use that name for something else";
	if (is_blocked(import->paths, name))
		return "another ref's name is a directory of it, or lies below it";
	return NULL;
}

/* Why a real ref cannot be moved, or NULL. */
static const char *why_not_moved(const struct import *import, const struct ref_update *update)
{
	if (g_strcmp0(g_hash_table_lookup(import->brought, update->name), update->old_id))
		return "you have one of that name";
	if (!is_branch(update->name) ||
	    git_is_ancestor(import->pin->shadow, update->old_id, update->new_id, NULL) != 1)
		return "the sandbox has rewritten it since it was brought";
	return NULL;
}

static void leave(struct import *import, const char *name, const char *why, const char *way_out)
{
	if (++import->left <= NAMED_MAX)
		commits_warn(import->commits, "Left %s '%.250s' in '%s': %s. %s", kind_of(name),
			     short_name(name), import->site->repo->top, why, way_out);
}

/* commit is the one that the new id leads to, or "". */
static void choose(struct import *import, const struct ref_update *update, const char *commit)
{
	const char *name = update->name;

	if (!update->new_id) {
		leave(import, name, "the sandbox has deleted it", "Delete yours if you agree.");
		return;
	}
	const char *why =
		update->old_id ? why_not_moved(import, update) : why_not_created(import, name);

	if (g_hash_table_contains(import->checked_out, name)) {
		leave(import, name, "you have it checked out",
		      "'cowfs apply --commits' puts the commits of the sandbox's current branch on "
		      "yours.");
	} else if (why) {
		leave(import, name, why, "Give it another name in the sandbox, and try again.");
	} else if (is_branch(name) ? strcmp(commit, update->new_id) != 0
				   : !*commit && !import->request->options.flagged) {
		leave(import, name, "it leads to no commit",
		      is_branch(name) ? "Repair it in the sandbox."
				      : "Once you have read it, add --flagged.");
	} else {
		ref_updates_add(import->updates, name, update->old_id, update->new_id);
		occupy(import->paths, name);
	}
}

static bool is_branch_or_tag(const char *name)
{
	return is_branch(name) || g_str_has_prefix(name, TAGS);
}

/* The branches and tags that the sandbox has changed, and that the real ones differ from. */
static int list_wanted(struct gitdir *pin, GHashTable *real, GPtrArray *wanted,
		       struct ws_error *err)
{
	g_autoptr(GHashTable) view = NULL, pinned = NULL;
	int rc = refs_list(pin, SIDE_VIEW, &view, err);

	if (rc < 0 || (rc = refs_list(pin, SIDE_PINNED, &pinned, err)) < 0)
		return rc;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(view), (GCompareFunc)strcmp);
	g_autoptr(GList) earlier = g_list_sort(g_hash_table_get_keys(pinned), (GCompareFunc)strcmp);

	for (const GList *link = names; link; link = link->next) {
		const char *name = link->data, *id = g_hash_table_lookup(view, name);
		const char *real_id = g_hash_table_lookup(real, name);

		if (is_branch_or_tag(name) && g_strcmp0(id, real_id) &&
		    g_strcmp0(id, g_hash_table_lookup(pinned, name)))
			ref_updates_add(wanted, name, real_id, id);
	}
	for (const GList *link = earlier; link; link = link->next) {
		const char *name = link->data, *real_id = g_hash_table_lookup(real, name);

		if (is_branch_or_tag(name) && real_id && !g_hash_table_contains(view, name))
			ref_updates_add(wanted, name, real_id, NULL);
	}
	return 0;
}

static int choose_all(struct import *import, const GPtrArray *wanted, struct ws_error *err)
{
	g_autoptr(GList) names = g_hash_table_get_keys(import->real);
	const struct git_repo *shadow;
	g_auto(GStrv) peeled = NULL;

	for (const GList *link = names; link; link = link->next)
		occupy(import->paths, link->data);
	int rc = shadow_open(import->pin, &shadow, err);

	if (rc < 0 || (rc = ref_updates_peel(shadow, wanted, &peeled, err)) < 0)
		return rc;
	for (guint i = 0; i < wanted->len && peeled[i]; i++)
		choose(import, wanted->pdata[i], peeled[i]);
	if (import->left > NAMED_MAX)
		commits_warn(import->commits,
			     "Left %u more; 'cowfs run git show-ref' lists the sandbox's.",
			     import->left - NAMED_MAX);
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

static int check_flagged(const struct import *import, const GPtrArray *deltas, struct ws_error *err)
{
	for (guint i = 0; !import->request->options.flagged && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		g_autofree char *path = path_join(import->site->repo->top, delta->path);

		if (!is_held_back(import->request->changes, path, delta))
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

static void warn_of_unshown(const struct import *import, const GPtrArray *deltas)
{
	g_autoptr(GPtrArray) unshown = unshown_find(import->pin, import->request->changes, deltas);
	g_autoptr(GPtrArray) lines = unshown_describe(unshown);

	for (guint i = 0; i < lines->len; i++)
		commits_warn(import->commits, UNSHOWN_WARNING, import->site->repo->top,
			     (char *)lines->pdata[i]);
}

/*
 * The first look, in the shadow, keeps refused objects out of the real repository. The second one
 * decides, since only then have the objects been checked against their ids.
 */
static int bring_objects(const struct import *import, struct ws_error *err)
{
	const struct site *site = import->site;
	const struct git_repo *shadow = import->pin->shadow;
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	g_autoptr(GList) ids = g_hash_table_get_values(import->real);
	g_autoptr(GPtrArray) claimed = NULL, deltas = NULL;
	g_autofree char *packs = path_join(site->repo->common_dir, "objects/pack");

	for (guint i = 0; i < import->updates->len; i++)
		g_string_append_printf(tips, "%s\n",
				       ((struct ref_update *)import->updates->pdata[i])->new_id);
	for (const GList *id = ids; id; id = id->next)
		g_string_append_printf(known, "%s\n", (char *)id->data);
	if (site->head)
		g_string_append_printf(known, "%s\n", site->head);
	int rc = deltas_in_commits(shadow, tips, known, &claimed, err);

	if (rc < 0 || (rc = check_flagged(import, claimed, err)) < 0 ||
	    (rc = objects_transfer(shadow, site->repo, tips, known, err)) < 0 ||
	    (rc = deltas_in_commits(site->repo, tips, known, &deltas, err)) < 0 ||
	    (rc = check_flagged(import, deltas, err)) < 0)
		return rc;
	warn_of_unshown(import, deltas);
	if (site->dry_run)
		return 0;
	/* Git syncs a pack's bytes, but not its name. */
	if ((rc = sync_path(packs)) < 0)
		return ws_fail(err, rc, "cannot flush '%s'", packs);
	return shadow_copy_lfs(import->pin, site->repo->common_dir, err);
}

/* With their ids in the summary, the log can lead back to a removed ref. */
static void add_record(struct commits *commits, const struct site *site, GPtrArray *updates,
		       const char *verb)
{
	struct commit_record *record = record_add(commits, site->repo, site->dir);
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
	g_string_append_printf(summary, " in '%s'", site->repo->top);
	record->summary = g_string_free(summary, false);
	g_ptr_array_unref(record->updates);
	record->updates = g_ptr_array_ref(updates);
}

static int import_refs(struct commits *commits, const struct commit_request *request,
		       struct gitdir *pin, struct ws_error *err)
{
	const char *top = pin->repo->top;
	g_autoptr(GHashTable) real = NULL, checked_out = table_new(), brought = table_new();
	g_autoptr(GHashTable) paths = table_new();
	g_autoptr(GPtrArray) wanted = ref_updates_new(), updates = ref_updates_new();
	scoped(git_repo) repo = git_repo_find(top);
	scoped(site) site = NULL;

	if (!repo || strcmp(repo->dir, pin->repo->dir)) {
		commits_warn(commits, "The repository '%s' is gone.", top);
		return 0;
	}
	int rc = git_list_refs(repo, &real, err) ?: list_wanted(pin, real, wanted, err);

	if (rc < 0 || !wanted->len)
		return rc;
	if (!request_covers(request, top)) {
		commits_warn(commits, "Left the branches and tags of '%s': name it, or add --all.",
			     top);
		return 0;
	}
	rc = site_open(&site, g_steal_pointer(&repo), request->dir, request->options.dry_run, err);
	struct import import = { request,     commits, pin,   site,    real,
				 checked_out, brought, paths, updates, 0 };

	if (rc < 0 || (rc = git_list_checked_out(site->repo, checked_out, err)) < 0 ||
	    (rc = list_brought(&import, err)) < 0 || (rc = choose_all(&import, wanted, err)) < 0 ||
	    !updates->len || (rc = bring_objects(&import, err)) < 0)
		return rc;
	add_record(commits, site, updates, site->dry_run ? "Would bring" : "Brought");
	/* The pin may go now that the real repository has its work. Undo then gives it back. */
	g_ptr_array_add(commits->sources, g_strdup(pin->repo->common_dir));
	return 0;
}

/* Of the work trees that share refs, the first that was asked for; or else the first. */
static bool stands_for_all(const struct commit_request *request, const GPtrArray *pinned,
			   const struct gitdir *pin)
{
	const struct gitdir *chosen = NULL;

	for (guint i = 0; i < pinned->len; i++) {
		const struct gitdir *other = pinned->pdata[i];

		if (!strcmp(other->repo->common_dir, pin->repo->common_dir) &&
		    (!chosen || request_covers(request, other->repo->top) >
					request_covers(request, chosen->repo->top)))
			chosen = other;
	}
	return chosen == pin;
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
		    stands_for_all(request, pinned, pinned->pdata[i]))
			rc = import_refs(commits, request, pinned->pdata[i], err);
	for (guint i = 0; i < created->len; i++) {
		struct gitdir *gitdir = created->pdata[i];

		if (request_covers(request, gitdir->repo->top) && !created_is_bulk(gitdir, changes))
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
	g_autoptr(GHashTable) real = NULL, checked_out = table_new();
	g_autoptr(GPtrArray) updates = ref_updates_new();
	scoped(site) site = NULL;
	int rc = site_open(&site, record_repo(done), dir, false, err);

	if (rc < 0 || (rc = git_list_refs(site->repo, &real, err)) < 0 ||
	    (rc = git_list_checked_out(site->repo, checked_out, err)) < 0)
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
		add_record(commits, site, updates, "Took back");
	return 0;
}
