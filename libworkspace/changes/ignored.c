#include "base/path.h"
#include "base/real.h"
#include "changes/changes.h"
#include "changes/internal.h"
#include "git/ignore.h"
#include "git/index.h"
#include "gitstate/gitdir.h"
#include "gitstate/safe_repo.h"

/* Sets FLAG_IGNORED, by asking git about the changed paths in each repository of the project. */

/* A repository in an ignored directory may be someone's work, or only fetched by a tool. */

enum checkout_kind {
	CHECKOUT_NONE,   /* no repository, or one that a tool can fetch again */
	CHECKOUT_UNSURE, /* created in the sandbox: ignored, but never dropped as stale */
	CHECKOUT_HUMAN,  /* someone's work: its own rules decide what is ignored in it */
};

/* Whether package managers fill directories of this name. */
static bool is_package_dir(const char *name)
{
	static const char *const names[] = {
		"node_modules", "site-packages", "bower_components", "_deps", ".build",
		".bundle",      ".cache",        ".terraform",       "Pods",  NULL,
	};

	return g_strv_contains(names, name);
}

/* The view's version of dir/name; an absent one on failure. */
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

/* Whether dir is scratch, or within a cache or virtual environment at or below root. */
static bool is_in_cache(const struct layer_diff *diff, const char *dir, const char *root)
{
	g_autofree char *at = g_strdup(dir);

	for (; strlen(at) >= strlen(root); *strrchr(at, '/') = '\0')
		if (view_of(diff, at, "CACHEDIR.TAG").mode || view_of(diff, at, "pyvenv.cfg").mode)
			return true;
	return policy_is_scratch(diff->policy, dir, S_IFDIR);
}

/*
 * Whether dir is a linked work tree, or a clone with new commits just below root. Test suites make
 * their repositories deeper down, or with git init.
 */
static bool is_human(const struct layer_diff *diff, const char *dir, const char *root)
{
	return file_matches(diff, dir, ".git", "^gitdir: .*/worktrees/[^/]+$") ||
	       (!strchr(path_below(dir, root), '/') &&
		file_matches(diff, dir, ".git/logs/HEAD", "^.*\tclone: (?s:.*)\tcommit"));
}

/* Classifies dir, which lies at or below the ignored directory root. */
static enum checkout_kind classify_checkout(const struct layer_diff *diff, const char *dir,
					    const char *root)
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
		return CHECKOUT_HUMAN;
	return is_human(diff, dir, root) ? CHECKOUT_HUMAN : CHECKOUT_UNSURE;
}

/*
 * git is asked from the top down, in rounds that grow, and never about what lies below an ignored
 * directory. A few changes take one round; so does a huge ignored directory.
 */
#define FIRST_ROUND 512

/*
 * Git is not asked about longer or deeper paths, since it looks at every directory above each path.
 * They are ignored if the directory above them is.
 */
#define ASKED_LENGTH_MAX 2048
#define ASKED_DEPTH_MAX 100

/* A path, and the range in changes->list of the changes at and below it. */
struct change_range {
	const char *path;
	guint first, end;
	guint depth; /* below the project */
	bool is_dir;
	int parent; /* the index of its parent in the round, or -1 */
	bool ignores_itself, has_repo;
	bool is_deferred; /* its children did not fit, and go into the next round */
};

/* Which .gitignore files a walk obeys. The base's are used only to set newly_ignored. */
enum ignore_rules {
	RULES_OF_VIEW,
	RULES_OF_BASE
};

/* The walk through one repository. */
struct ignore_walk {
	struct changes *changes;
	const char *top;
	const struct git_repo *repo; /* the innermost real one, or NULL */
	bool is_new;                 /* the repository at top exists only in the view */
	bool ignores_home;           /* a dotfiles repository: what it ignores is no build output */
	struct git_ignore *ignore;
	enum ignore_rules rules;
	struct ws_error *err;
};

static int flag_in_repo(struct changes *changes, const struct git_repo *repo,
			struct change_range top, enum ignore_rules which, struct ws_error *err);

static struct change *change_at(const struct ignore_walk *walk, guint index)
{
	return walk->changes->list->pdata[index];
}

/* Adds dir's changed children to round. Returns false, and adds none, if that exceeds limit. */
static bool add_children(const struct ignore_walk *walk, struct change_range dir, int parent,
			 GArray *round, guint limit)
{
	guint before = round->len;

	if (dir.depth == ASKED_DEPTH_MAX)
		return true;
	for (guint i = dir.first; i < dir.end;) {
		const char *path = change_at(walk, i)->path, *name = path_below(path, dir.path);
		size_t length = strchrnul(name, '/') - path;
		struct change_range subtree = { .first = i++,
						.depth = dir.depth + 1,
						.parent = parent };

		if (!*name || length > ASKED_LENGTH_MAX)
			continue;
		if (round->len >= limit) {
			g_array_set_size(round, before);
			return false;
		}
		subtree.path = path[length]
				       ? g_string_chunk_insert_len(walk->changes->diff->strings,
								   path, (gssize)length)
				       : path;
		if (i < dir.end && path_within(change_at(walk, i)->path, subtree.path))
			i = changes_end(walk->changes, subtree.path);
		subtree.end = i;
		subtree.is_dir = path[length] || subtree.end > subtree.first + 1 ||
				 change_is_dir(change_at(walk, subtree.first));
		if (path_git_component(name) != name)
			g_array_append_val(round, subtree);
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

/* The text of dir's .gitignore under the walk's rules, or NULL. */
static GBytes *read_rules(const struct ignore_walk *walk, const char *dir)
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
	/* A new directory that ignores itself is a tool's, so its rules count for the base too. */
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

/* The real repository whose work tree is exactly dir, or NULL. */
static struct git_repo *real_repo_at(const char *dir)
{
	scoped(git_repo) repo = has_real_repo(dir) ? git_repo_find(dir) : NULL;

	return repo && strcmp(repo->top, dir) == 0 ? g_steal_pointer(&repo) : NULL;
}

/* Whether the layer has a .git in dir. */
static bool has_new_repo(const struct layer_diff *diff, const char *dir)
{
	g_autofree char *dot_git = path_join(dir, ".git");
	const struct diff_entry *entry = layer_diff_find(diff, dot_git);

	return entry && entry->new.mode;
}

/* The real repository's index counts below a new one too: a new .git must hide no tracked file. */
struct repo_indexes {
	struct index_file *real, *new;
};

static bool is_tracked(const struct ignore_walk *walk, struct repo_indexes indexes,
		       const char *path)
{
	return (indexes.real && index_tracks(indexes.real, path_below(path, walk->repo->top))) ||
	       (indexes.new &&index_tracks(indexes.new, path_below(path, walk->top)));
}

/* Reads the index of the created repository at the walk's top. NULL if it is unreadable. */
static struct index_file *read_new_index(const struct ignore_walk *walk)
{
	scoped(gitdir) gitdir = created_open(walk->changes->ws, walk->changes->diff, walk->top);
	struct index_file *index = NULL;
	g_autofree char *file = NULL;

	if (gitdir && safe_repo_index(gitdir, SIDE_VIEW, &file, NULL) == 0)
		index_read(&index, gitdir->safe_repo, file, NULL, NULL);
	return index;
}

/* Marks the changes in an ignored subtree, except for those to tracked files. */
static void mark_ignored(const struct ignore_walk *walk, const struct change_range *subtree,
			 struct repo_indexes indexes)
{
	bool holds_tracked = is_tracked(walk, indexes, subtree->path);

	for (guint i = subtree->first; i < subtree->end; i++) {
		struct change *change = change_at(walk, i);

		change->newly_ignored = false;
		if (walk->rules == RULES_OF_BASE)
			continue;
		if (holds_tracked && is_tracked(walk, indexes, change->path))
			continue;
		change->repo_ignores = true;
		if (walk->ignores_home)
			continue;
		change->flags |= FLAG_IGNORED;
		change->disposable_root = subtree->path;
	}
}

/* Undoes mark_ignored() for one change. */
static void unmark_ignored(const struct ignore_walk *walk, struct change *change)
{
	if (walk->rules == RULES_OF_BASE) {
		change->newly_ignored = change->flags & FLAG_IGNORED;
		return;
	}
	change->flags &= ~FLAG_IGNORED;
	change->disposable_root = NULL;
	change->repo_ignores = false;
}

/* Flags the changes in dir by the rules of the repository there. Returns 1 if there is none. */
static int enter_repo(const struct ignore_walk *walk, const struct change_range *dir)
{
	scoped(git_repo) inner = real_repo_at(dir->path);

	if (!inner && !has_new_repo(walk->changes->diff, dir->path))
		return 1;
	for (guint i = dir->first; i < dir->end; i++)
		unmark_ignored(walk, change_at(walk, i));
	if (inner && strcmp(inner->top, walk->changes->ws->project))
		flag_git_places(walk->changes, inner);
	return flag_in_repo(walk->changes, inner ?: walk->repo, *dir, walk->rules, walk->err);
}

/* Unmarks dirs[index] and the directories above it, which lead to someone's repository. */
static void unmark_parents(const struct ignore_walk *walk, const GArray *dirs, int index)
{
	for (; index >= 0; index = g_array_index(dirs, struct change_range, index).parent) {
		const struct change_range *dir = &g_array_index(dirs, struct change_range, index);

		if (strcmp(change_at(walk, dir->first)->path, dir->path) == 0)
			unmark_ignored(walk, change_at(walk, dir->first));
	}
}

/* Searches the ignored subtree root for repositories, and enters those that are someone's work. */
static int enter_checkouts(const struct ignore_walk *walk, struct change_range root)
{
	const struct layer_diff *diff = walk->changes->diff;
	g_autoptr(GArray) dirs = g_array_new(false, false, sizeof(struct change_range));
	int rc = 0;

	root.parent = -1;
	g_array_append_val(dirs, root);
	for (guint i = 0; rc >= 0 && i < dirs->len; i++) {
		const struct change_range dir = g_array_index(dirs, struct change_range, i);

		if (!dir.is_dir || is_package_dir(path_name(dir.path)))
			continue;
		enum checkout_kind kind = classify_checkout(
			diff, dir.path, walk->ignores_home ? dir.path : root.path);

		if (kind == CHECKOUT_HUMAN && (rc = enter_repo(walk, &dir)) == 0) {
			unmark_parents(walk, dirs, dir.parent);
			continue;
		}
		for (guint k = dir.first; kind == CHECKOUT_UNSURE && k < dir.end; k++)
			change_at(walk, k)->may_be_work = true;
		add_children(walk, dir, (int)i, dirs, G_MAXUINT);
	}
	return MIN(rc, 0);
}

/* Marks the ignored subtrees, except for tracked files and the work in inner repositories. */
static int mark_all(const struct ignore_walk *walk, const GPtrArray *subtrees)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(index_file) index = NULL;
	scoped(index_file) new_index = NULL;
	int rc = 0;

	for (guint i = 0; walk->repo && i < subtrees->len; i++) {
		const struct change_range *subtree = subtrees->pdata[i];

		g_ptr_array_add(paths, (char *)path_below(subtree->path, walk->repo->top));
	}
	if (paths->len && walk->rules == RULES_OF_VIEW)
		rc = index_read(&index, walk->repo, NULL, paths, walk->err);
	if (walk->is_new && subtrees->len && walk->rules == RULES_OF_VIEW)
		new_index = read_new_index(walk);
	for (guint i = 0; rc == 0 && i < subtrees->len; i++) {
		const struct change_range *subtree = subtrees->pdata[i];

		mark_ignored(walk, subtree, (struct repo_indexes){ index, new_index });
		rc = enter_checkouts(walk, *subtree);
	}
	return rc;
}

/* Gives git the rules of the round's directories, and adds their children while there is room. */
static int grow_round(const struct ignore_walk *walk, GArray *round, guint limit)
{
	for (guint i = 0; i < round->len; i++) {
		struct change_range dir = g_array_index(round, struct change_range, i);

		if (!dir.is_dir)
			continue;
		g_autoptr(GBytes) rules = read_rules(walk, dir.path);
		int rc = git_ignore_add_dir(walk->ignore, path_below(dir.path, walk->top), rules,
					    walk->err);
		if (rc < 0)
			return rc;
		dir.ignores_itself = ignores_everything(rules);
		dir.has_repo =
			has_real_repo(dir.path) || has_new_repo(walk->changes->diff, dir.path);
		if (!dir.ignores_itself && !dir.has_repo)
			dir.is_deferred = dir.end - dir.first > limit ||
					  !add_children(walk, dir, (int)i, round, limit);
		g_array_index(round, struct change_range, i) = dir;
	}
	return 0;
}

/* For a path that is not ignored: enters its repository, or adds deferred children to next. */
static int descend(const struct ignore_walk *walk, const struct change_range *dir, GArray *next)
{
	const char *root = change_at(walk, dir->first)->disposable_root;

	/* The view ignores this directory and the base does not, which decides all in it. */
	if (walk->rules == RULES_OF_BASE && root && path_within(dir->path, root))
		return 0;

	int rc = dir->has_repo ? enter_repo(walk, dir) : 1;

	if (rc <= 0)
		return rc;
	if (dir->is_deferred || dir->has_repo)
		add_children(walk, *dir, -1, next, G_MAXUINT);
	return 0;
}

/* Asks git about all paths in round, and marks those that are ignored. Fills the next round. */
static int ask_round(const struct ignore_walk *walk, GArray *round, GArray *next)
{
	const struct change_range *subtrees = (const void *)round->data;
	g_autoptr(GPtrArray) paths = g_ptr_array_sized_new(round->len);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	g_autofree bool *ignored = g_new(bool, round->len);

	for (guint i = 0; i < round->len; i++)
		g_ptr_array_add(paths, (char *)path_below(subtrees[i].path, walk->top));
	int rc = git_ignore_check(walk->ignore, paths, ignored, walk->err);

	for (guint i = 0; i < round->len && rc == 0; i++) {
		const struct change_range *subtree = &subtrees[i];

		if (subtree->parent >= 0 && ignored[subtree->parent])
			ignored[i] = true;
		else if (ignored[i] || subtree->ignores_itself)
			g_ptr_array_add(found, (void *)subtree);
		else
			rc = descend(walk, subtree, next);
	}
	return rc < 0 ? rc : mark_all(walk, found);
}

/* Walks the work tree at top. repo is the innermost real repository around it, or NULL. */
static int flag_in_repo(struct changes *changes, const struct git_repo *repo,
			struct change_range top, enum ignore_rules which, struct ws_error *err)
{
	bool is_new = !repo || strcmp(repo->top, top.path) != 0;
	struct ignore_walk walk = {
		.changes = changes,
		.top = top.path,
		.repo = repo,
		.is_new = is_new,
		.ignores_home = !is_new && git_ignores_home(repo, changes->ws->places.home),
		.rules = which,
		.err = err,
	};
	g_autoptr(GArray) round = g_array_new(false, false, sizeof(struct change_range));
	g_autofree char *scratch = NULL;

	add_children(&walk, top, -1, round, G_MAXUINT);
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

		round = g_array_new(false, false, sizeof(struct change_range));
		rc = grow_round(&walk, asked, limit);
		if (rc == 0)
			rc = ask_round(&walk, asked, round);
	}
	return rc;
}

/* Enters each outermost repository at or below top: the project itself may be none. */
static int flag_in_outermost(struct changes *changes, struct change_range top,
			     enum ignore_rules which, struct ws_error *err)
{
	g_autoptr(GArray) dirs = g_array_new(false, false, sizeof(struct change_range));
	const struct ignore_walk walk = { .changes = changes, .rules = which, .err = err };
	int rc = 0;

	g_array_append_val(dirs, top);
	for (guint i = 0; rc >= 0 && i < dirs->len; i++) {
		const struct change_range dir = g_array_index(dirs, struct change_range, i);

		if (!dir.is_dir ||
		    (i > 0 && policy_is_scratch(changes->diff->policy, dir.path, S_IFDIR)))
			continue;
		rc = enter_repo(&walk, &dir);
		if (rc > 0)
			add_children(&walk, dir, -1, dirs, G_MAXUINT);
	}
	return MIN(rc, 0);
}

/* If the sandbox edited a .gitignore, repeats the walk with the base's to set newly_ignored. */
static int find_newly_ignored(struct changes *changes, struct change_range top,
			      struct ws_error *err)
{
	bool has_edit = false, has_ignored = false;

	for (guint i = top.first; i < top.end; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *root = change->disposable_root, *name = path_name(change->path);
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
	const struct change_range top = {
		.path = project,
		.first = changes_position(changes, project),
		.end = changes_end(changes, project),
		.is_dir = true,
	};

	/* One read transaction spares each lookup of a .gitignore from locking the database. */
	int rc = store_read_begin(changes->diff->store);
	if (rc < 0)
		return store_fail(changes->diff->store, err, rc, "cannot read the layer");
	rc = flag_in_outermost(changes, top, RULES_OF_VIEW, err)
		     ?: find_newly_ignored(changes, top, err);
	store_read_end(changes->diff->store);
	return rc;
}
