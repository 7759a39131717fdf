#include "diff_scope.h"

#include "base/path.h"
#include "store/rewind.h"

/* A lookup hashes each ancestor, so a longer path makes the scope the whole layer. */
#define PATH_LENGTH_MAX 1024

struct scope_path {
	bool is_tree;
	GPtrArray *names; /* of the children in the scope, or NULL */
	char path[];
};

struct diff_scope {
	GHashTable *paths; /* to struct scope_path */
	struct scope_path *root;
};

static void scope_path_free(void *pointer)
{
	struct scope_path *known = pointer;

	g_clear_pointer(&known->names, g_ptr_array_unref);
	g_free(known);
}

static struct scope_path *insert(struct diff_scope *scope, const char *path)
{
	size_t size = strlen(path) + 1;
	struct scope_path *added = g_malloc0(sizeof(*added) + size);

	memcpy(added->path, path, size);
	g_hash_table_insert(scope->paths, added->path, added);
	return added;
}

struct diff_scope *diff_scope_new(void)
{
	struct diff_scope *scope = g_rc_box_new(struct diff_scope);

	scope->paths = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, scope_path_free);
	scope->root = insert(scope, "/");
	return scope;
}

struct diff_scope *diff_scope_ref(struct diff_scope *scope)
{
	return g_rc_box_acquire(scope);
}

static void scope_clear(void *scope)
{
	g_hash_table_unref(((struct diff_scope *)scope)->paths);
}

void diff_scope_unref(struct diff_scope *scope)
{
	g_rc_box_release_full(scope, scope_clear);
}

/* Turns an absolute path other than "/" into its parent's. */
static void cut_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	slash[slash == path] = '\0';
}

/* Returns path's record, which is new if need be, or the root's once the scope is everything. */
static struct scope_path *add(struct diff_scope *scope, const char *path)
{
	if (strlen(path) > PATH_LENGTH_MAX || path[0] != '/')
		scope->root->is_tree = true;
	if (scope->root->is_tree)
		return scope->root;

	struct scope_path *known = g_hash_table_lookup(scope->paths, path);
	if (known)
		return known;

	g_autofree char *above = g_strdup(path);
	struct scope_path *added = insert(scope, path);

	for (const struct scope_path *child = added; !known;) {
		cut_last_name(above);
		known = g_hash_table_lookup(scope->paths, above);

		struct scope_path *parent = known ?: insert(scope, above);
		parent->names = parent->names ?: g_ptr_array_new();
		g_ptr_array_add(parent->names, (char *)path_name(child->path));
		child = parent;
	}
	scope->root->is_tree = g_hash_table_size(scope->paths) > DIFF_SCOPE_PATHS_MAX;
	return added;
}

void diff_scope_add(struct diff_scope *scope, const char *path)
{
	add(scope, path);
}

void diff_scope_add_tree(struct diff_scope *scope, const char *path)
{
	add(scope, path)->is_tree = true;
}

/* What a visitor returns: it stops the query once the scope is everything. */
static int stop_if_whole(const struct diff_scope *scope)
{
	return scope->root->is_tree ? -E2BIG : 0;
}

static int visit_path(const char *path, const char *origin G_GNUC_UNUSED, void *scope)
{
	diff_scope_add(scope, path);
	return stop_if_whole(scope);
}

static int visit_tree(const char *path, const char *origin G_GNUC_UNUSED, void *scope)
{
	diff_scope_add_tree(scope, path);
	return stop_if_whole(scope);
}

/* The files of a renamed directory have no rows, and are the bases of new ones at its old path. */
static int visit_copied_up(const char *path, const char *origin, void *scope)
{
	if (strcmp(path, origin) == 0)
		return visit_path(path, origin, scope);
	diff_scope_add_tree(scope, origin);
	return visit_tree(path, origin, scope);
}

/* A directory that replaces a file is applied together with what it holds. */
static int visit_base(const struct base_row *row, void *scope)
{
	return (S_ISDIR(row->mode) ? visit_path : visit_tree)(row->path, NULL, scope);
}

static void add_rows(struct diff_scope *scope, struct store *store, enum row_kind kind,
		     int64_t since, int64_t generation, path_visitor *visit)
{
	if (stop_if_whole(scope) ||
	    rows_each_path(store, kind, since, generation, visit, scope) < 0)
		scope->root->is_tree = true;
}

void diff_scope_add_changed(struct diff_scope *scope, struct store *store, int64_t since,
			    int64_t generation)
{
	if (since > generation)
		scope->root->is_tree = true;
	/* A name that came or went takes along the unchanged rows below it. */
	add_rows(scope, store, ROWS_OTHER_ENTRY, since, generation, visit_tree);
	add_rows(scope, store, ROWS_OTHER_ENTRY, generation, since, visit_tree);
	add_rows(scope, store, ROWS_OTHER_NODE, since, generation, visit_path);
}

void diff_scope_add_symlinks(struct diff_scope *scope, struct store *store, int64_t generation)
{
	add_rows(scope, store, ROWS_SYMLINK, 0, generation, visit_path);
}

void diff_scope_add_git(struct diff_scope *scope, struct store *store, int64_t generation)
{
	add_rows(scope, store, ROWS_GIT_NAME, 0, generation, visit_tree);
}

void diff_scope_add_required(struct diff_scope *scope, struct store *store, int64_t generation)
{
	add_rows(scope, store, ROWS_COPIED_UP, 0, generation, visit_copied_up);
	diff_scope_add_git(scope, store, generation);
	if (stop_if_whole(scope) || bases_each(store, generation, "/", true, visit_base, scope) < 0)
		scope->root->is_tree = true;
}

int diff_scope_each_base(const struct diff_scope *scope, struct store *store, int64_t generation,
			 base_visitor *visit, void *context)
{
	if (diff_scope_has_tree(scope, "/"))
		return bases_each(store, generation, "/", true, visit, context);

	g_autoptr(GPtrArray) paths = diff_scope_paths(scope);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < paths->len; i++) {
		const char *path = paths->pdata[i];
		g_autofree char *parent = path_parent(path);
		scoped_base_row base = { 0 };

		if (!path[1] || diff_scope_has_tree(scope, parent))
			continue;
		rc = base_get(store, generation, path, &base);
		if (rc > 0)
			rc = visit(&base, context);
		if (rc >= 0 && diff_scope_has_tree(scope, path))
			rc = bases_each(store, generation, path, true, visit, context);
	}
	return MIN(rc, 0);
}

bool diff_scope_has_tree(const struct diff_scope *scope, const char *path)
{
	if (!scope || scope->root->is_tree)
		return true;

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		g_autofree char *above = g_strndup(path, end - path);
		const struct scope_path *known = g_hash_table_lookup(scope->paths, above);
		if (!known || known->is_tree)
			return known != NULL;
	}
	return false;
}

bool diff_scope_has(const struct diff_scope *scope, const char *path)
{
	return !scope || g_hash_table_contains(scope->paths, path) ||
	       diff_scope_has_tree(scope, path);
}

const GPtrArray *diff_scope_names(const struct diff_scope *scope, const char *dir)
{
	const struct scope_path *known = g_hash_table_lookup(scope->paths, dir);

	return known ? known->names : NULL;
}

GPtrArray *diff_scope_paths(const struct diff_scope *scope)
{
	GPtrArray *paths = g_ptr_array_new();
	GHashTableIter each;
	void *path;

	g_hash_table_iter_init(&each, scope->paths);
	while (!scope->root->is_tree && g_hash_table_iter_next(&each, &path, NULL))
		g_ptr_array_add(paths, path);
	return paths;
}
