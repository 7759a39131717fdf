#include "base/path.h"
#include "base/real.h"
#include "changes/changes.h"
#include "changes/internal.h"
#include "git/ignore.h"
#include "git/index.h"
#include "gitstate/gitdir.h"
#include "gitstate/safe_repo.h"

/* Telling people's repositories from those that tools fetch into ignored directories. */

enum checkout {
	CHECKOUT_NONE,    /* no repository, or one that a tool can fetch again */
	CHECKOUT_UNSURE,  /* made in the sandbox: it stays ignored, but is never dropped as stale */
	CHECKOUT_PEOPLES, /* its own rules decide what is ignored in it */
};

static bool checkouts_are_fetched_into(const char *name)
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

static enum checkout checkout_at(const struct layer_diff *diff, const char *dir, const char *root)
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

/*
 * git is asked from the top down, in rounds that grow, and never about what lies below an ignored
 * directory. A few changes take one round; so does a huge ignored directory.
 */
#define FIRST_ROUND 512

/*
 * Longer and deeper paths fare as the directory above them does. For each path, git looks at every
 * directory on the way.
 */
#define ASKED_LENGTH_MAX 2048
#define ASKED_DEPTH_MAX 100

/* A name, and the range of the changes at and below it. */
struct branch {
	const char *path;
	guint first, end;
	guint depth; /* below the project */
	bool is_dir;
	int parent; /* its index in the round, or -1 */
	bool hides_itself, has_own_repo;
	bool is_pending; /* the round had no room for what is in it */
};

/* Whose .gitignore files a walk goes by. The base's only tell which changes are newly ignored. */
enum rules {
	RULES_OF_VIEW,
	RULES_OF_BASE
};

/* The walk through one repository. */
struct walk {
	struct changes *changes;
	const char *top;
	const struct git_repo *repo; /* the innermost real one, or NULL */
	bool is_new;                 /* the one at top is only in the view */
	bool ignores_home;           /* so what it ignores is no build output */
	struct git_ignore *ignore;
	enum rules rules;
	struct ws_error *err;
};

static int flag_in(struct changes *changes, const struct git_repo *repo, struct branch top,
		   enum rules whose, struct ws_error *err);

static struct change *change_at(const struct walk *walk, guint index)
{
	return walk->changes->list->pdata[index];
}

/* Adds the names in dir to round. Gives up, and adds none, if round would outgrow limit. */
static bool add_names(const struct walk *walk, struct branch dir, int parent, GArray *round,
		      guint limit)
{
	guint before = round->len;

	if (dir.depth == ASKED_DEPTH_MAX)
		return true;
	for (guint i = dir.first; i < dir.end;) {
		const char *path = change_at(walk, i)->path, *name = path_below(path, dir.path);
		size_t length = strchrnul(name, '/') - path;
		struct branch branch = { .first = i++, .depth = dir.depth + 1, .parent = parent };

		if (!*name || length > ASKED_LENGTH_MAX)
			continue;
		if (round->len >= limit) {
			g_array_set_size(round, before);
			return false;
		}
		branch.path = path[length] ? g_string_chunk_insert_len(walk->changes->diff->strings,
								       path, (gssize)length)
					   : path;
		if (i < dir.end && path_within(change_at(walk, i)->path, branch.path))
			i = changes_end(walk->changes, branch.path);
		branch.end = i;
		branch.is_dir = path[length] || branch.end > branch.first + 1 ||
				change_is_dir(change_at(walk, branch.first));
		if (path_git_component(name) != name)
			g_array_append_val(round, branch);
	}
	return true;
}

/* Caches and virtual environments hide themselves with a .gitignore that says "*". */
static bool ignores_everything(GBytes *rules)
{
	const char *text = rules ? g_bytes_get_data(rules, NULL) : NULL;

	return text && g_regex_match_simple("^\\*$", text, G_REGEX_MULTILINE | G_REGEX_RAW, 0) &&
	       !strchr(text, '!');
}

static GBytes *read_rules(const struct walk *walk, const char *dir)
{
	const struct layer_diff *diff = walk->changes->diff;
	g_autofree char *path = path_join(dir, ".gitignore");
	const struct diff_entry *file =
		walk->rules == RULES_OF_BASE ? layer_diff_find(diff, path) : NULL;
	const struct diff_entry *parent = file ? layer_diff_find(diff, dir) : NULL;
	g_autoptr(GBytes) rules = NULL;
	struct version version;

	if (layer_diff_view(diff, path, &version) == 0 && S_ISREG(version.mode))
		version_read(diff->store, &version, &rules);
	/* A new directory that hides itself is a tool's, and no edit. */
	if (!file || (parent && !parent->old.mode && ignores_everything(rules)))
		return g_steal_pointer(&rules);
	g_clear_pointer(&rules, g_bytes_unref);
	if (S_ISREG(file->old.mode))
		version_read(diff->store, &file->old, &rules);
	return g_steal_pointer(&rules);
}

static bool has_real_repo(const char *dir)
{
	g_autofree char *dot_git = path_join(dir, ".git");
	struct file_info info;

	return real_stat(dot_git, &info) == 0;
}

static struct git_repo *real_repo_at(const char *dir)
{
	scoped(git_repo) repo = has_real_repo(dir) ? git_repo_find(dir) : NULL;

	return repo && strcmp(repo->top, dir) == 0 ? g_steal_pointer(&repo) : NULL;
}

static bool has_new_repo(const struct layer_diff *diff, const char *dir)
{
	g_autofree char *dot_git = path_join(dir, ".git");
	const struct diff_entry *entry = layer_diff_find(diff, dot_git);

	return entry && entry->new.mode;
}

/* The real repository's index counts below a new one too: a new .git must hide no tracked file. */
struct indexes {
	struct index_file *real, *new;
};

static bool is_tracked(const struct walk *walk, struct indexes indexes, const char *path)
{
	return (indexes.real && index_holds(indexes.real, path_below(path, walk->repo->top))) ||
	       (indexes.new &&index_holds(indexes.new, path_below(path, walk->top)));
}

/* NULL if the sandbox has left it unreadable. */
static struct index_file *read_new_index(const struct walk *walk)
{
	scoped(gitdir) gitdir = created_open(walk->changes->ws, walk->changes->diff, walk->top);
	const struct git_repo *shadow;
	struct index_file *index = NULL;
	g_autofree char *file = NULL;

	if (gitdir && shadow_open(gitdir, &shadow, NULL) == 0 &&
	    shadow_index(gitdir, SIDE_VIEW, &file, NULL) == 0)
		index_read(&index, shadow, file, NULL, NULL);
	return index;
}

static void mark(const struct walk *walk, const struct branch *branch, struct indexes indexes)
{
	bool holds_tracked = is_tracked(walk, indexes, branch->path);

	for (guint i = branch->first; i < branch->end; i++) {
		struct change *change = change_at(walk, i);

		change->newly_ignored = false;
		if (walk->rules == RULES_OF_BASE)
			continue;
		if (holds_tracked && is_tracked(walk, indexes, change->path))
			continue;
		change->uncommitted = true;
		if (walk->ignores_home)
			continue;
		change->flags |= FLAG_IGNORED;
		change->quiet_root = branch->path;
	}
}

static void unmark(const struct walk *walk, struct change *change)
{
	if (walk->rules == RULES_OF_BASE) {
		change->newly_ignored = change->flags & FLAG_IGNORED;
		return;
	}
	change->flags &= ~FLAG_IGNORED;
	change->quiet_root = NULL;
	change->uncommitted = false;
}

/* Hands the changes in dir to the repository there. Returns 1 if there is none. */
static int enter(const struct walk *walk, const struct branch *dir)
{
	scoped(git_repo) inner = real_repo_at(dir->path);

	if (!inner && !has_new_repo(walk->changes->diff, dir->path))
		return 1;
	for (guint i = dir->first; i < dir->end; i++)
		unmark(walk, change_at(walk, i));
	if (inner && strcmp(inner->top, walk->changes->ws->project))
		flag_git_places(walk->changes, inner);
	return flag_in(walk->changes, inner ?: walk->repo, *dir, walk->rules, walk->err);
}

/* The directories from an ignored one down to a repository in it are not ignored themselves. */
static void unmark_way(const struct walk *walk, const GArray *dirs, int index)
{
	for (; index >= 0; index = g_array_index(dirs, struct branch, index).parent) {
		const struct branch *dir = &g_array_index(dirs, struct branch, index);

		if (strcmp(change_at(walk, dir->first)->path, dir->path) == 0)
			unmark(walk, change_at(walk, dir->first));
	}
}

/* Looks for repositories among the changed directories of an ignored one. */
static int enter_checkouts(const struct walk *walk, struct branch root)
{
	const struct layer_diff *diff = walk->changes->diff;
	g_autoptr(GArray) dirs = g_array_new(false, false, sizeof(struct branch));
	int rc = 0;

	root.parent = -1;
	g_array_append_val(dirs, root);
	for (guint i = 0; rc >= 0 && i < dirs->len; i++) {
		const struct branch dir = g_array_index(dirs, struct branch, i);

		if (!dir.is_dir || checkouts_are_fetched_into(path_name(dir.path)))
			continue;
		enum checkout kind =
			checkout_at(diff, dir.path, walk->ignores_home ? dir.path : root.path);

		if (kind == CHECKOUT_PEOPLES && (rc = enter(walk, &dir)) == 0) {
			unmark_way(walk, dirs, dir.parent);
			continue;
		}
		for (guint k = dir.first; kind == CHECKOUT_UNSURE && k < dir.end; k++)
			change_at(walk, k)->may_be_work = true;
		add_names(walk, dir, (int)i, dirs, G_MAXUINT);
	}
	return MIN(rc, 0);
}

/* Flags what is in the branches, but for what git tracks and what inner repositories own. */
static int mark_all(const struct walk *walk, const GPtrArray *branches)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(index_file) index = NULL;
	scoped(index_file) new_index = NULL;
	int rc = 0;

	for (guint i = 0; walk->repo && i < branches->len; i++) {
		const struct branch *branch = branches->pdata[i];

		g_ptr_array_add(paths, (char *)path_below(branch->path, walk->repo->top));
	}
	if (paths->len && walk->rules == RULES_OF_VIEW)
		rc = index_read(&index, walk->repo, NULL, paths, walk->err);
	if (walk->is_new && branches->len && walk->rules == RULES_OF_VIEW)
		new_index = read_new_index(walk);
	for (guint i = 0; rc == 0 && i < branches->len; i++) {
		const struct branch *branch = branches->pdata[i];

		mark(walk, branch, (struct indexes){ index, new_index });
		rc = enter_checkouts(walk, *branch);
	}
	return rc;
}

/* Tells git of the round's directories, and adds what is in them while there is room. */
static int grow_round(const struct walk *walk, GArray *round, guint limit)
{
	for (guint i = 0; i < round->len; i++) {
		struct branch dir = g_array_index(round, struct branch, i);

		if (!dir.is_dir)
			continue;
		g_autoptr(GBytes) rules = read_rules(walk, dir.path);
		int rc = git_ignore_add_dir(walk->ignore, path_below(dir.path, walk->top), rules,
					    walk->err);
		if (rc < 0)
			return rc;
		dir.hides_itself = ignores_everything(rules);
		dir.has_own_repo =
			has_real_repo(dir.path) || has_new_repo(walk->changes->diff, dir.path);
		if (!dir.hides_itself && !dir.has_own_repo)
			dir.is_pending = dir.end - dir.first > limit ||
					 !add_names(walk, dir, (int)i, round, limit);
		g_array_index(round, struct branch, i) = dir;
	}
	return 0;
}

/* Goes on below a directory that is not ignored. */
static int descend(const struct walk *walk, const struct branch *dir, GArray *next)
{
	const char *root = change_at(walk, dir->first)->quiet_root;

	/* The view ignores this directory and the base does not, which settles all in it. */
	if (walk->rules == RULES_OF_BASE && root && path_within(dir->path, root))
		return 0;

	int rc = dir->has_own_repo ? enter(walk, dir) : 1;

	if (rc <= 0)
		return rc;
	if (dir->is_pending || dir->has_own_repo)
		add_names(walk, *dir, -1, next, G_MAXUINT);
	return 0;
}

static int ask_round(const struct walk *walk, GArray *round, GArray *next)
{
	const struct branch *branches = (const void *)round->data;
	g_autoptr(GPtrArray) paths = g_ptr_array_sized_new(round->len);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	g_autofree bool *ignored = g_new(bool, round->len);

	for (guint i = 0; i < round->len; i++)
		g_ptr_array_add(paths, (char *)path_below(branches[i].path, walk->top));
	int rc = git_ignore_check(walk->ignore, paths, ignored, walk->err);

	for (guint i = 0; i < round->len && rc == 0; i++) {
		const struct branch *branch = &branches[i];

		if (branch->parent >= 0 && ignored[branch->parent])
			ignored[i] = true;
		else if (ignored[i] || branch->hides_itself)
			g_ptr_array_add(found, (void *)branch);
		else
			rc = descend(walk, branch, next);
	}
	return rc < 0 ? rc : mark_all(walk, found);
}

static int flag_in(struct changes *changes, const struct git_repo *repo, struct branch top,
		   enum rules whose, struct ws_error *err)
{
	bool is_new = !repo || strcmp(repo->top, top.path) != 0;
	struct walk walk = {
		.changes = changes,
		.top = top.path,
		.repo = repo,
		.is_new = is_new,
		.ignores_home = !is_new && git_ignores_home(repo, changes->ws->places.home),
		.rules = whose,
		.err = err,
	};
	g_autoptr(GArray) round = g_array_new(false, false, sizeof(struct branch));
	g_autofree char *scratch = NULL;

	add_names(&walk, top, -1, round, G_MAXUINT);
	if (!round->len)
		return 0;
	int rc = ws_make_scratch(changes->ws, &scratch, err);
	if (rc < 0)
		return rc;
	scoped(git_ignore) ignore = walk.ignore = git_ignore_new(is_new ? NULL : repo, scratch);
	g_autoptr(GBytes) rules = read_rules(&walk, top.path);

	rc = git_ignore_add_dir(ignore, "", rules, err);
	for (guint limit = FIRST_ROUND; rc == 0 && round->len; limit = MIN(limit, 1 << 24) * 8) {
		g_autoptr(GArray) asked = g_steal_pointer(&round);

		round = g_array_new(false, false, sizeof(struct branch));
		rc = grow_round(&walk, asked, limit);
		if (rc == 0)
			rc = ask_round(&walk, asked, round);
	}
	return rc;
}

/* A project that is no repository may still hold some. */
static int flag_in_outermost(struct changes *changes, struct branch top, enum rules whose,
			     struct ws_error *err)
{
	g_autoptr(GArray) dirs = g_array_new(false, false, sizeof(struct branch));
	const struct walk walk = { .changes = changes, .rules = whose, .err = err };
	int rc = 0;

	g_array_append_val(dirs, top);
	for (guint i = 0; rc >= 0 && i < dirs->len; i++) {
		const struct branch dir = g_array_index(dirs, struct branch, i);

		if (!dir.is_dir ||
		    (i > 0 && policy_is_scratch(changes->diff->policy, dir.path, S_IFDIR)))
			continue;
		rc = enter(&walk, &dir);
		if (rc > 0)
			add_names(&walk, dir, -1, dirs, G_MAXUINT);
	}
	return MIN(rc, 0);
}

/* Once the view's rules have been asked: if the sandbox edited any, asks the base's too. */
static int find_newly_ignored(struct changes *changes, struct branch top, struct ws_error *err)
{
	bool has_edit = false, has_ignored = false;

	for (guint i = top.first; i < top.end; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *root = change->quiet_root, *name = path_name(change->path);
		const char *below = root ? path_below(change->path, root) : name;

		/* Packages bring such files along, deep in a directory that is ignored anyway. */
		has_edit |= strcmp(name, ".gitignore") == 0 && (!root || !strchr(below, '/'));
		has_ignored |= root != NULL;
	}
	if (!has_edit || !has_ignored)
		return 0;
	for (guint i = top.first; i < top.end; i++) {
		struct change *change = changes->list->pdata[i];

		change->newly_ignored = change->flags & FLAG_IGNORED;
	}
	return flag_in_outermost(changes, top, RULES_OF_BASE, err);
}

int flag_ignored(struct changes *changes, struct ws_error *err)
{
	const char *project = changes->ws->project;
	const struct branch top = {
		.path = project,
		.first = changes_position(changes, project),
		.end = changes_end(changes, project),
		.is_dir = true,
	};

	/* One read spares each look for a .gitignore the database's locks. */
	int rc = store_read_begin(changes->diff->store);
	if (rc < 0)
		return store_fail(changes->diff->store, err, rc, "cannot read the layer");
	rc = flag_in_outermost(changes, top, RULES_OF_VIEW, err)
		     ?: find_newly_ignored(changes, top, err);
	store_read_end(changes->diff->store);
	return rc;
}
