#include "gitstate/unpin.h"

#include "base/path.h"
#include "gitstate/index_changes.h"
#include "gitstate/preserve.h"
#include "gitstate/reverts.h"
#include "gitstate/unapplied.h"
#include "session/daemon.h"
#include "session/edit.h"
#include "store/checkpoints.h"

#include <assert.h>
#include <sys/sysmacros.h>

/* The device of path, or 0. With no attribute requested, the kernel sends no FUSE request. */
static dev_t device_of(const char *path)
{
	struct statx st;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &st) < 0)
		return 0;
	return makedev(st.stx_dev_major, st.stx_dev_minor);
}

static bool is_git_on(dev_t device, const char *pid)
{
	g_autofree char *cwd = g_strdup_printf("/proc/%s/cwd", pid);
	g_autofree char *comm = g_strdup_printf("/proc/%s/comm", pid);
	g_autofree char *name = NULL;

	return device_of(cwd) == device && g_file_get_contents(comm, &name, NULL, NULL) &&
	       !strcmp(name, "git\n");
}

bool busy_in_mount(const char *mountpoint)
{
	dev_t device = device_of(mountpoint);
	g_autoptr(GDir) processes = device ? g_dir_open("/proc", 0, NULL) : NULL;
	const char *name;

	while (processes && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(name[0]) && is_git_on(device, name))
			return true;
	return false;
}

bool busy_in_gitdir(const struct gitdir *gitdir, bool mounted)
{
	static const char *const operations[] = {
		"MERGE_HEAD",   "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START",
		"rebase-merge", "rebase-apply",     "sequencer",   NULL,
	};
	const struct git_repo *repo = gitdir->repo;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, repo->common_dir, "");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *unapplied = path_below(entry->path, repo->dir) ?: "";
		g_autofree char *first = g_strndup(unapplied, strcspn(unapplied, "/"));
		bool is_lock = mounted && g_str_has_suffix(entry->path, ".lock");
		bool is_work_tree =
			!entry->old.mode && !strcmp(path_name(entry->path), "commondir");

		if (entry->new.mode &&
		    (is_lock || is_work_tree || g_strv_contains(operations, first)) &&
		    diff_entry_differs(gitdir->diff, entry))
			return true;
	}
	return false;
}

#define DROPPED_SHOWN 10

/* What one pins_drop() has chosen to do. */
struct unpinning {
	const struct layer_diff *diff;
	GHashTable *marks;
	bool mounted;
	GPtrArray *unpinned;      /* paths of the git directories to unpin */
	GPtrArray *imported;      /* struct gitdir, created in the sandbox and now real */
	GPtrArray *reverts;       /* struct diff_entry */
	GPtrArray *all_preserved; /* struct preserved: one for each imported, then the rest */
	GPtrArray *dropped;       /* the warnings of all_preserved */
	int64_t checkpoint;       /* made if dropped is not empty */
	struct object_links links;
	bool is_automatic; /* see pins_drop() */
};

/* Whether the layer itself has dir/name, so that the view does not just show the real file. */
static bool layer_has(struct layer *layer, const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	struct version version;

	return layer_view(layer, path, &version) == 0 && version.mode && version.node;
}

/* Returns 1 if the pin must stay because of the sandbox's commits, stashes or HEAD. */
static int holds_refs(struct gitdir *gitdir, GHashTable *marks, bool is_automatic,
		      struct ws_error *err)
{
	scoped_unapplied_refs unapplied = { 0 };
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = unapplied_refs(gitdir, marks, &unapplied, err);

	if (rc < 0 || (rc = refs_head(gitdir, SIDE_VIEW, &view, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_PINNED, &pinned, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_REAL, &real, err)) < 0)
		return rc;
	if (unapplied.commits->len || unapplied.has_other_commits || unapplied.stashes)
		return 1;
	/* A branch switch or a new reftable ref keeps the pin until the user's HEAD moves. */
	bool has_left_branch = (unapplied.has_new_names && gitdir_uses_reftable(gitdir->repo)) ||
			       !view.id || g_strcmp0(view.ref, pinned.ref);

	if (is_automatic)
		return has_left_branch || g_strcmp0(view.id, pinned.id);
	return has_left_branch && !g_strcmp0(pinned.id, real.id) &&
	       !g_strcmp0(pinned.ref, real.ref);
}

/* Returns 1 if the pin must stay: git is busy, or has unapplied commits or staged changes. */
static int holds_work(struct gitdir *gitdir, const struct unpinning *unpinning,
		      struct ws_error *err)
{
	g_autoptr(GPtrArray) staged = NULL;
	g_autofree char *mark = NULL;
	int rc = busy_in_gitdir(gitdir, unpinning->mounted);

	if (rc == 0 && refs_touched(gitdir))
		rc = holds_refs(gitdir, unpinning->marks, unpinning->is_automatic, err);
	if (rc == 0)
		rc = index_holds_work(gitdir);
	if (rc != 0 || (rc = unapplied_staged(gitdir, &staged, &mark, err)) < 0 || !mark)
		return rc;
	return g_hash_table_contains(unpinning->marks, mark)
		       ? deltas_are_unapplied(gitdir, staged, err)
		       : 1;
}

static void add_preserved(struct unpinning *unpinning, struct preserved *preserved)
{
	g_ptr_array_extend(unpinning->dropped, preserved->dropped, NULL, NULL);
	g_ptr_array_add(unpinning->all_preserved, preserved);
}

/*
 * Chooses a repository for unpinning, unless one of its work trees holds work. They share objects
 * and refs, so they are unpinned together or not at all.
 */
static int choose_repository(struct unpinning *unpinning, const GPtrArray *work_trees,
			     struct ws_error *err)
{
	char *dir = ((struct gitdir *)work_trees->pdata[0])->repo->common_dir;
	scoped(preserved) preserved = preserved_new();
	bool has_head = false;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < work_trees->len; i++) {
		struct gitdir *gitdir = work_trees->pdata[i];

		if (!gitdir_has_head(gitdir->diff, gitdir->repo->dir))
			continue;
		has_head = true;
		rc = holds_work(gitdir, unpinning, err);
		if (rc == 0)
			rc = reverts_find(gitdir, unpinning->reverts, err);
	}
	if (rc == 0)
		rc = preserved_add_pinned(preserved, work_trees, unpinning->marks, err);
	if (rc != 0 || !(has_head || preserved->is_stale))
		return MIN(rc, 0);
	if (unpinning->is_automatic && preserved->dropped->len)
		return 0;
	object_links_plan(&unpinning->links, work_trees->pdata[0], preserved);
	g_ptr_array_add(unpinning->unpinned, dir);
	add_preserved(unpinning, g_steal_pointer(&preserved));
	return 0;
}

/* Calls choose_repository() for each repository. A failure does not stop the others. */
static int choose_pinned(struct unpinning *unpinning, const GPtrArray *pinned, struct ws_error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	int failure = 0;

	for (guint i = 0; i < pinned->len; i++) {
		char *dir = ((struct gitdir *)pinned->pdata[i])->repo->common_dir;
		g_autoptr(GPtrArray) work_trees = g_ptr_array_new();

		if (!g_hash_table_add(seen, dir))
			continue;
		for (guint k = i; k < pinned->len; k++)
			if (!strcmp(((struct gitdir *)pinned->pdata[k])->repo->common_dir, dir))
				g_ptr_array_add(work_trees, pinned->pdata[k]);
		failure = choose_repository(unpinning, work_trees, err) ?: failure;
	}
	return failure;
}

/* Chooses the created repositories that an apply has imported with their present refs. */
static void choose_imported(struct unpinning *unpinning, const GPtrArray *created)
{
	for (guint i = 0; g_hash_table_size(unpinning->marks) && i < created->len; i++) {
		struct gitdir *gitdir = created->pdata[i];
		scoped(git_repo) real = git_repo_find(gitdir->repo->top);
		scoped(preserved) preserved = preserved_new();
		g_autofree char *mark = NULL;

		if (!real || strcmp(real->top, gitdir->repo->top) ||
		    created_mark(gitdir, &mark, NULL) < 0 ||
		    !g_hash_table_contains(unpinning->marks, mark) ||
		    busy_in_gitdir(gitdir, unpinning->mounted) ||
		    preserved_add_imported(preserved, gitdir, real, NULL) < 0)
			continue;
		g_ptr_array_add(unpinning->imported, gitdir);
		add_preserved(unpinning, g_steal_pointer(&preserved));
	}
}

static bool any_pending(const struct layer_diff *diff, const char *dir)
{
	g_autoptr(GPtrArray) entries = diff_entries_below(diff, dir, "");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];

		if (entry->old.mode != entry->new.mode || diff_entry_differs(diff, entry))
			return true;
	}
	return false;
}

/* Chooses the pinned bare repositories in which the sandbox has changed no file. */
static void choose_bare(struct unpinning *unpinning, struct ws_workspace *ws, const GPtrArray *dirs)
{
	for (guint i = 0; i < dirs->len; i++)
		if (gitdir_is_bare(ws, dirs->pdata[i]) &&
		    gitdir_has_head(unpinning->diff, dirs->pdata[i]) &&
		    !any_pending(unpinning->diff, dirs->pdata[i]))
			g_ptr_array_add(unpinning->unpinned, dirs->pdata[i]);
}

/* Whether to drop path, so that the real file shows. inside is relative to the git directory. */
static bool should_drop(const struct layer_diff *diff, const char *path, const char *inside)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	const struct diff_entry *entry = layer_diff_find(diff, path);
	struct version real;

	if (!entry || gitdir_classify(inside) == GITDIR_STATE)
		return true;
	/* The user's refs need the packs and work trees that a gc inside has deleted. */
	if (!entry->new.mode)
		return path_within(inside, "objects") || path_within(inside, "worktrees");
	if (S_ISDIR(entry->new.mode))
		return false;
	return !diff_entry_differs(diff, entry) ||
	       (version_of_real(&real, path, strings) == 0 &&
		versions_agree(diff->store, &entry->new, &real));
}

/*
 * Drops the state of the git directory top from the layer, and makes its directories non-opaque.
 * Other files that the sandbox made there stay.
 */
static int drop_pin(struct layer *layer, const struct unpinning *unpinning, const char *top)
{
	const struct layer_diff *diff = unpinning->diff;
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
	int rc = 0;

	g_ptr_array_add(dirs, g_strdup(top));
	for (guint i = 0; rc >= 0 && i < dirs->len; i++) {
		g_autoptr(GPtrArray) names = NULL;

		rc = layer_merge_real(layer, dirs->pdata[i])
			     ?: layer_names(layer, dirs->pdata[i], &names);
		for (guint k = 0; rc == 0 && k < names->len; k++) {
			g_autofree char *path = path_join(dirs->pdata[i], names->pdata[k]);
			const char *inside = path_below(path, top);

			if (gitdir_classify(inside) == GITDIR_SEPARATE ||
			    g_hash_table_contains(unpinning->links.staying, path))
				continue;
			if (should_drop(diff, path, inside))
				rc = layer_discard(layer, path);
			else if (S_ISDIR(layer_diff_find(diff, path)->new.mode) &&
				 !S_ISREG(path_mode(path)))
				g_ptr_array_add(dirs, g_steal_pointer(&path));
		}
	}
	return rc;
}

/* Whether the import left this file out, as it does hooks, so that the layer must keep it. */
static bool stays_in_layer(const struct diff_entry *entry, const char *inside,
			   const struct preserved *preserved)
{
	if (!version_has_content(&entry->new))
		return false;
	if (path_within(inside, "objects") && !preserved->needs_objects)
		return false;
	if (path_within(inside, "hooks"))
		return !g_str_has_suffix(inside, ".sample");
	return gitdir_classify(inside) == GITDIR_DATA;
}

/*
 * Replaces a created repository in the view with its imported copy, plus the files that the import
 * left out. The copy is always at .git, even if the sandbox's .git only pointed elsewhere.
 */
static int drop_imported(struct layer *layer, const struct gitdir *gitdir,
			 const struct preserved *preserved)
{
	const char *dir = gitdir->repo->dir;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, dir, "");
	g_autofree char *dot_git = path_join(gitdir->repo->top, ".git");
	int rc = layer_discard(layer, dot_git);

	if (rc >= 0 && strcmp(dot_git, dir))
		rc = layer_discard(layer, dir);
	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		g_autofree char *path = path_rebase(entry->path, dir, dot_git);
		g_autofree char *parent = path_parent(path);
		struct version real;

		if (!stays_in_layer(entry, path_below(entry->path, dir), preserved) ||
		    (rc = layer_view(layer, path, &real)) < 0 ||
		    versions_agree(gitdir->diff->store, &entry->new, &real))
			continue;
		rc = layer_put(layer, path, &entry->new) ?: layer_merge_real(layer, parent);
	}
	return rc;
}

/* The ws_editor that carries out an unpinning. */
static int drop_chosen(struct ws_workspace *ws, int64_t generation, void *context,
		       struct ws_error *err G_GNUC_UNUSED)
{
	struct unpinning *unpinning = context;
	scoped(layer) layer = layer_open(ws->store, unpinning->diff->policy);

	assert(unpinning->all_preserved->len >= unpinning->imported->len);
	assert(!unpinning->is_automatic || !unpinning->dropped->len);
	if (unpinning->dropped->len)
		unpinning->checkpoint =
			checkpoint_insert(ws->store, generation - 1, CHECKPOINT_EDIT, NULL);
	int rc = (int)MIN(unpinning->checkpoint, 0) ?: reverts_save(ws->store, unpinning->reverts);

	for (guint i = 0; rc >= 0 && i < unpinning->unpinned->len; i++)
		rc = drop_pin(layer, unpinning, unpinning->unpinned->pdata[i]);
	for (guint i = 0; rc >= 0 && i < unpinning->imported->len; i++)
		rc = drop_imported(layer, unpinning->imported->pdata[i],
				   unpinning->all_preserved->pdata[i]);
	for (guint i = 0; rc >= 0 && i < unpinning->all_preserved->len; i++)
		rc = preserved_write(unpinning->all_preserved->pdata[i], layer);
	return rc < 0 ? rc : object_links_write_packs(&unpinning->links, layer);
}

static void add_warnings(const struct unpinning *unpinning, GPtrArray *warnings)
{
	const GPtrArray *dropped = unpinning->dropped;

	for (guint i = 0; i < MIN(dropped->len, DROPPED_SHOWN); i++)
		g_ptr_array_add(warnings, g_strdup(dropped->pdata[i]));
	if (dropped->len > DROPPED_SHOWN)
		g_ptr_array_add(warnings, g_strdup_printf("and %u more like these",
							  dropped->len - DROPPED_SHOWN));
	g_ptr_array_add(warnings, g_strdup_printf("'cowfs rollback %" G_GINT64_FORMAT
						  "' returns to the sandbox's git as it was",
						  unpinning->checkpoint));
}

static int unpin_paused(struct ws_workspace *ws, const struct policy *policy, bool mounted,
			bool is_automatic, GPtrArray *warnings, struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	scoped(layer_diff) diff = NULL;
	int rc = layer_diff_load_scope(&diff, ws->store, policy, GENERATION_NOW,
				       gitdirs_scope(ws->store), err);

	if (rc < 0 || (rc = applied_marks_load(ws->store, &marks, err)) < 0)
		return rc;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(ws, diff), created = created_list(ws, diff);
	g_autoptr(GPtrArray) unpinned = g_ptr_array_new(), imported = g_ptr_array_new();
	g_autoptr(GPtrArray) reverts = g_ptr_array_new(), candidates = gitdir_list_known(ws->store);
	g_autoptr(GPtrArray) all_preserved =
		g_ptr_array_new_with_free_func((GDestroyNotify)preserved_free);
	g_autoptr(GPtrArray) dropped = g_ptr_array_new();
	g_autoptr(GHashTable) staying = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) packs = owning_table(g_free);
	struct unpinning unpinning = {
		diff,          marks,   mounted, unpinned,           imported,    reverts,
		all_preserved, dropped, 0,       { staying, packs }, is_automatic
	};

	assert(ws_is_paused(ws));
	if (!is_automatic)
		choose_imported(&unpinning, created);
	/* A git directory that cannot be read stays pinned, and does not hold up the others. */
	int read_failure = choose_pinned(&unpinning, pinned, err);

	choose_bare(&unpinning, ws, candidates);
	rc = layer_diff_check(diff, err);
	if (rc == 0 && (unpinned->len || imported->len))
		rc = ws_edit(ws, drop_chosen, &unpinning, err);
	if (rc >= 0 && warnings && dropped->len)
		add_warnings(&unpinning, warnings);
	return rc < 0 ? rc : read_failure;
}

/* Whether any of dirs may be pinned. It is much cheaper than loading the layer diff. */
static bool any_in_layer(struct ws_workspace *ws, const struct policy *policy,
			 const GPtrArray *dirs)
{
	scoped(layer) layer = layer_open(ws->store, policy);

	for (guint i = 0; i < dirs->len; i++)
		if (layer_has(layer, dirs->pdata[i], "HEAD") ||
		    layer_has(layer, dirs->pdata[i], "refs") ||
		    layer_has(layer, dirs->pdata[i], "logs"))
			return true;
	return false;
}

int pins_drop(struct ws_workspace *ws, bool is_automatic, GPtrArray *warnings, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	const struct policy *policy;

	g_autoptr(GPtrArray) dirs = gitdir_list_known(ws->store);

	if (!dirs->len)
		return 0;
	int rc = ws_policy(ws, &policy, err);

	if (rc < 0 || !any_in_layer(ws, policy, dirs) ||
	    (rc = ws_activity(ws, &activity, err)) < 0 || (rc = ws_pause(ws, err)) < 0)
		return rc;
	if (!activity.mountpoint || !busy_in_mount(activity.mountpoint))
		rc = unpin_paused(ws, policy, activity.mountpoint != NULL, is_automatic, warnings,
				  err);
	else if (is_automatic)
		rc = -EBUSY;
	int resumed = ws_resume(ws, rc < 0 ? NULL : err);

	return rc < 0 ? rc : resumed;
}

struct pin_restore {
	const struct layer_diff *diff;
	const GPtrArray *paths;
};

/* A file that stayed in the layer after the unpin may have been written since. */
static bool is_file_in_layer(struct layer *layer, const char *path)
{
	struct version now;

	return layer_view(layer, path, &now) == 0 && now.node && !S_ISDIR(now.mode);
}

/* Writes the sandbox's refs as loose files: the apply's loose refs would hide packed ones. */
static int restore_refs(struct ws_workspace *ws, struct layer *layer, const struct layer_diff *diff,
			const char *dir)
{
	scoped(gitdir) gitdir = gitdir_new(ws, diff, git_repo_of_dir(dir));
	scoped(preserved) preserved = preserved_new();

	return preserved_add_forced(preserved, gitdir, NULL) < 0
		       ? 0
		       : preserved_write(preserved, layer);
}

/* Puts back into the layer what diff, of an earlier generation, has in the git directory path. */
static int restore_gitdir(struct ws_workspace *ws, struct layer *layer,
			  const struct layer_diff *diff, const char *path)
{
	g_autoptr(GPtrArray) entries = diff_entries_below(diff, path, "");
	bool was_created = entries->len && !((struct diff_entry *)entries->pdata[0])->old.mode;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *inside = path_below(entry->path, path);
		enum gitdir_content part = gitdir_classify(inside);
		/* Older releases dropped the sandbox's objects too. */
		bool is_wanted = part == GITDIR_STATE
					 ? entry->new.mode || !S_ISDIR(entry->old.mode)
					 : part == GITDIR_DATA &&version_has_content(&entry->new);

		if (!was_created && (!is_wanted || is_file_in_layer(layer, entry->path)))
			continue;
		rc = layer_put(layer, entry->path, &entry->new);
		if (rc >= 0)
			rc = layer_set_base(layer, entry->path, &entry->old);
	}
	return rc < 0 || was_created ? rc : restore_refs(ws, layer, diff, path);
}

static int restore_all(struct ws_workspace *ws, int64_t generation G_GNUC_UNUSED, void *context,
		       struct ws_error *err G_GNUC_UNUSED)
{
	const struct pin_restore *restore = context;
	scoped(layer) layer = layer_open(ws->store, restore->diff->policy);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < restore->paths->len; i++)
		if (!layer_has(layer, restore->paths->pdata[i], "HEAD"))
			rc = restore_gitdir(ws, layer, restore->diff, restore->paths->pdata[i]);
	return rc;
}

int pins_restore(struct ws_workspace *ws, int64_t generation, const GPtrArray *paths,
		 struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	const struct policy *policy;

	int rc = ws_policy(ws, &policy, err);

	if (rc < 0 || (rc = layer_diff_load(&diff, ws->store, policy, generation, err)) < 0)
		return rc;
	return ws_edit(ws, restore_all, &(struct pin_restore){ diff, paths }, err);
}
