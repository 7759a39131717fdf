#include "base/path.h"
#include "changes/internal.h"
#include "changes/pathspec.h"
#include "gitstate/index_changes.h"
#include "policy/git_paths.h"
#include "policy/system.h"

/* Sets the flags that follow from the policy and from the sandbox's index. */

#define CHAIN_MAX 40

static uint32_t mode_of(const struct change *change)
{
	return change->new->mode ?: change->old->mode;
}

static void flag_autorun(struct change *change, const char *why)
{
	change->flags |= FLAG_AUTORUN;
	change->why_autorun = change->why_autorun ?: why;
}

/* Sets FLAG_AUTORUN on all changes at and below dir. */
static void flag_within(struct changes *changes, const char *dir, const char *why)
{
	guint end = changes_end(changes, dir);

	for (guint i = changes_position(changes, dir); i < end; i++)
		flag_autorun(changes->list->pdata[i], why);
}

void flag_git_places(struct changes *changes, const struct git_repo *repo)
{
	g_autoptr(GArray) places = policy_git_paths(changes->diff->policy, repo->top, repo);

	for (guint i = 0; i < places->len; i++) {
		const struct policy_git_path *place =
			&g_array_index(places, struct policy_git_path, i);
		g_autofree char *resolved = path_resolve(place->path);

		/* A command such as "./" must not flag the whole work tree. */
		if (path_within(repo->top, resolved))
			continue;
		flag_within(changes, place->path, place->why);
		flag_within(changes, resolved, place->why);
	}
}

static void flag_if_autorun(struct changes *changes, struct change *change)
{
	const char *why = policy_autorun(changes->diff->policy, change->path, mode_of(change));

	if (why && !runs_nothing(changes, change))
		flag_autorun(change, why);
}

/* Scratch is left unflagged since apply leaves it, but the other half of a move can bring it. */
void flag_if_moved_into_state(const struct changes *changes, struct change *to)
{
	if (!(to->flags & FLAG_SCRATCH))
		return;

	g_autofree char *dir = path_parent(to->disposable_root);
	const char *why = policy_autorun(changes->diff->policy, dir, S_IFDIR);

	if (why)
		flag_autorun(to, why);
}

/* Flags the changes that an autorun symlink of the sandbox's leads to, link by link. */
static void flag_link_targets(struct changes *changes, const struct change *link)
{
	g_autofree char *path = g_strdup(link->path);
	const char *target = link->new->target;

	for (int i = 0; target && i < CHAIN_MAX; i++) {
		g_autofree char *from = path;

		path = resolve_target(changes->diff, from, target);
		flag_within(changes, path, link->why_autorun);

		const struct diff_entry *entry = layer_diff_find(changes->diff, path);
		target = entry && S_ISLNK(entry->new.mode) ? entry->new.target : NULL;
	}
}

/* The highest scratch directory above the scratch path path, or else path. */
static const char *scratch_root(const struct changes *changes, const char *path)
{
	g_autofree char *root = g_strdup(path);

	for (char *slash = strchr(root + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (policy_is_scratch(changes->diff->policy, root, S_IFDIR))
			break;
		*slash = '/';
	}
	return g_string_chunk_insert(changes->diff->strings, root);
}

/* Sets FLAG_SCRATCH if the policy says so. *root caches the last scratch root; at first NULL. */
static void flag_scratch(const struct changes *changes, struct change *change, const char **root)
{
	if (!*root || !path_within(change->path, *root)) {
		if (!policy_is_scratch(changes->diff->policy, change->path, mode_of(change)))
			return;
		*root = scratch_root(changes, change->path);
	}
	change->flags |= FLAG_SCRATCH;
	change->newly_ignored = false;
	if (!change->disposable_root || path_within(change->disposable_root, *root))
		change->disposable_root = *root;
}

void flag_by_policy(struct changes *changes)
{
	const struct policy *policy = changes->diff->policy;
	g_autoptr(GPtrArray) links = g_ptr_array_new();
	const char *root = NULL;

	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];
		struct policy_prefilter suspected =
			policy_prefilter(policy, change->path, mode_of(change));

		if (is_installed_at_start(changes, change)) {
			change->flags |= FLAG_SCRATCH;
			change->newly_ignored = false;
			change->disposable_root = change->disposable_root ?: change->path;
			continue;
		}
		if (suspected.secret && change->kind != CHANGE_DELETED &&
		    policy_is_secret(policy, change->path))
			change->flags |= FLAG_SECRET;
		if (suspected.scratch)
			flag_scratch(changes, change, &root);
		if (suspected.autorun)
			flag_if_autorun(changes, change);
		if (changes_below_git(changes, change->path) && !runs_nothing(changes, change))
			flag_autorun(change, "git obeys it");
		if (S_ISLNK(change->new->mode))
			g_ptr_array_add(links, change);
	}
	flag_bare_repositories(changes);
	for (guint i = 0; i < links->len; i++)
		if (((const struct change *)links->pdata[i])->why_autorun)
			flag_link_targets(changes, links->pdata[i]);
	flag_agents_state(changes);
}

int changes_of_all_entries(struct changes *touched, const struct changes *changes,
			   struct ws_error *err)
{
	struct layer_diff *diff = changes->diff;

	*touched = (struct changes){
		.ws = changes->ws,
		.diff = diff,
		.repo = changes->repo,
		.list = g_ptr_array_new(),
	};
	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		const struct change change = { .kind = CHANGE_MODIFIED,
					       .path = entry->path,
					       .old = &entry->old,
					       .new = &entry->new };

		if (!policy_system_root(diff->policy, entry->path))
			g_ptr_array_add(touched->list,
					arena_copy(&diff->arena, &change, sizeof(change)));
	}

	int rc = flag_ignored(touched, err);
	if (rc == 0)
		flag_by_policy(touched);
	return rc;
}

/* Makes a sorted list of changes to a made-up file beside each topmost ignored path. */
static GPtrArray *make_probes(const struct changes *touched)
{
	static const struct version file = { .mode = S_IFREG };
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	GPtrArray *probes = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < touched->list->len; i++) {
		const struct change *change = touched->list->pdata[i];

		if (!(change->flags & FLAG_IGNORED) ||
		    strcmp(change->path, change->disposable_root) != 0)
			continue;
		g_autofree char *dir = path_parent(change->path);
		g_autofree char *path = path_join(dir, "cowfs-probe");
		if (strcmp(dir, touched->ws->project) != 0 && g_hash_table_add(seen, g_strdup(dir)))
			g_ptr_array_add(paths, g_string_chunk_insert(touched->diff->strings, path));
	}
	g_ptr_array_sort(paths, path_compare_elements);
	for (guint i = 0; i < paths->len; i++) {
		const struct change probe = {
			.kind = CHANGE_MODIFIED, .path = paths->pdata[i], .old = &file, .new = &file
		};

		g_ptr_array_add(probes, g_memdup2(&probe, sizeof(probe)));
	}
	return probes;
}

int changes_find_ignoring_dirs(const struct changes *touched, GHashTable **dirs,
			       struct ws_error *err)
{
	g_autoptr(GPtrArray) probes = make_probes(touched);
	struct changes asked = {
		.ws = touched->ws, .diff = touched->diff, .repo = touched->repo, .list = probes
	};
	int rc = flag_ignored(&asked, err);

	if (rc < 0)
		return rc;
	*dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < probes->len; i++) {
		const struct change *probe = probes->pdata[i];

		if (probe->flags & FLAG_IGNORED)
			g_hash_table_add(*dirs, path_parent(probe->path));
	}
	return 0;
}

/* Whether some change is a deletion, ignored or scratch. If none is, no index is read. */
static bool may_need_correcting(const struct changes *changes)
{
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->kind == CHANGE_DELETED || change->flags & FLAGS_DISPOSABLE)
			return true;
	}
	return false;
}

void correct_by_index(struct changes *changes)
{
	if (!may_need_correcting(changes))
		return;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GHashTable) tracked =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) off_disk =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guint kept = 0;

	for (guint i = 0; i < pinned->len; i++)
		index_find_corrections(pinned->pdata[i], tracked, off_disk);
	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (change->kind == CHANGE_ADDED && g_hash_table_contains(tracked, change->path)) {
			change->flags &= ~FLAGS_DISPOSABLE;
			change->disposable_root = NULL;
			change->newly_ignored = change->repo_ignores = false;
		}
		if (change->kind == CHANGE_DELETED && g_hash_table_contains(off_disk, change->path))
			changes->off_disk = g_slist_prepend(changes->off_disk, change);
		else
			changes->list->pdata[kept++] = change;
	}
	g_ptr_array_set_size(changes->list, (gint)kept);
}
