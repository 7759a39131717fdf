#include "git/tree_builder.h"

#include "base/path.h"

#include <assert.h>
#include <stdlib.h>

struct subtree {
	char *path;               /* "" for the top */
	GHashTable *tree_entries; /* by name */
	bool edited;
};

struct tree_builder {
	const struct git_repo *repo;
	char *start; /* "COMMIT^{tree}" until the top tree is read, then NULL */
	size_t digits;
	GHashTable *subtrees; /* the directories that were read or created, by path */
};

static void subtree_free(void *data)
{
	struct subtree *subtree = data;

	g_hash_table_unref(subtree->tree_entries);
	g_free(subtree->path);
	g_free(subtree);
}

static struct subtree *add_subtree(struct tree_builder *builder, const char *path)
{
	struct subtree *subtree = g_new0(struct subtree, 1);

	subtree->path = g_strdup(path);
	subtree->tree_entries = tree_entries_new();
	g_hash_table_replace(builder->subtrees, subtree->path, subtree);
	return subtree;
}

struct tree_builder *tree_builder_new(const struct git_repo *repo, const char *commit,
				      size_t digits)
{
	struct tree_builder *builder = g_new0(struct tree_builder, 1);

	builder->repo = repo;
	builder->digits = digits;
	builder->subtrees = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, subtree_free);
	if (commit)
		builder->start = g_strconcat(commit, "^{tree}", NULL);
	else
		add_subtree(builder, "");
	return builder;
}

void tree_builder_free(struct tree_builder *builder)
{
	g_hash_table_unref(builder->subtrees);
	g_free(builder->start);
	g_free(builder);
}

static struct subtree *parent_of(const struct tree_builder *builder, const char *path)
{
	const char *slash = strrchr(path, '/');
	g_autofree char *parent = g_strndup(path, slash ? slash - path : 0);

	return g_hash_table_lookup(builder->subtrees, parent);
}

/* The entry at path, which may be a tree. Its mode is 0 if the parent is not in memory. */
static struct tree_entry lookup(const struct tree_builder *builder, const char *path)
{
	const struct subtree *parent = parent_of(builder, path);

	return parent ? tree_entries_get(parent->tree_entries, path_name(path))
		      : (struct tree_entry){ 0 };
}

/*
 * The first directory on the way to path that is not in memory, or NULL. The search starts at
 * offset *known in path, and advances it.
 */
static char *first_unloaded_dir(const struct tree_builder *builder, const char *path, size_t *known)
{
	for (const char *slash; (slash = strchr(path + *known, '/')); *known = slash + 1 - path) {
		g_autofree char *dir = g_strndup(path, slash - path);

		if (!g_hash_table_contains(builder->subtrees, dir))
			return g_steal_pointer(&dir);
	}
	return NULL;
}

/* A tree object is a series of "MODE NAME", a NUL, and the id in binary. False if it is damaged. */
static bool parse_tree(struct subtree *subtree, GBytes *content, size_t digits)
{
	size_t size;
	const char *at = g_bytes_get_data(content, &size);

	for (const char *end = at + size; at != end;) {
		const char *nul = memchr(at, '\0', end - at);
		char *space;

		if (!nul || (size_t)(end - nul) <= digits / 2)
			return false;
		struct tree_entry tree_entry = { .mode = strtoul(at, &space, 8) };

		if (*space != ' ')
			return false;
		for (size_t i = 0; i < digits; i++)
			tree_entry.id[i] =
				"0123456789abcdef"[(guchar)nul[1 + i / 2] >> (i % 2 ? 0 : 4) & 15];
		tree_entries_put(subtree->tree_entries, space + 1, tree_entry);
		at = nul + 1 + digits / 2;
	}
	return true;
}

/* Reads the next level of directories on the way to paths. Returns how many it read. */
static int load_level(struct tree_builder *builder, const GPtrArray *paths, size_t *known,
		      struct ws_error *err)
{
	g_autoptr(GHashTable) seen = owning_table(NULL);
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) contents = NULL;

	if (builder->start) {
		g_ptr_array_add(dirs, g_strdup(""));
		g_ptr_array_add(ids, g_steal_pointer(&builder->start));
	}
	for (guint i = 0; i < paths->len; i++) {
		char *dir = first_unloaded_dir(builder, paths->pdata[i], &known[i]);

		if (!dir || !g_hash_table_add(seen, dir))
			continue;
		struct tree_entry tree_entry = lookup(builder, dir);

		if (tree_entry.mode == MODE_TREE) {
			g_ptr_array_add(dirs, g_strdup(dir));
			g_ptr_array_add(ids, g_strdup(tree_entry.id));
		}
	}
	int rc = objects_read(builder->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < dirs->len; i++)
		if (!parse_tree(add_subtree(builder, dirs->pdata[i]), contents->pdata[i],
				builder->digits))
			rc = ws_refuse(err, EIO, "the tree %s in '%s' is damaged",
				       (char *)ids->pdata[i], builder->repo->top);
	return rc < 0 ? rc : (int)dirs->len;
}

int tree_builder_load(struct tree_builder *builder, const GPtrArray *paths, struct ws_error *err)
{
	g_autofree size_t *known = g_new0(size_t, paths->len);
	int rc;

	while ((rc = load_level(builder, paths, known, err)) > 0)
		;
	return rc;
}

struct tree_entry tree_builder_get(const struct tree_builder *builder, const char *path)
{
	struct tree_entry tree_entry = lookup(builder, path);

	return tree_entry.mode == MODE_TREE ? (struct tree_entry){ 0 } : tree_entry;
}

bool tree_builder_in_submodule(const struct tree_builder *builder, const char *path)
{
	g_autofree char *dir = first_unloaded_dir(builder, path, &(size_t){ 0 });

	return dir && lookup(builder, dir).mode == MODE_SUBMODULE;
}

/* Removes the entry at path, and the directories that this leaves empty. */
static void remove_entry(struct tree_builder *builder, const char *path)
{
	struct subtree *parent = parent_of(builder, path);

	g_hash_table_remove(parent->tree_entries, path_name(path));
	while (*parent->path && !g_hash_table_size(parent->tree_entries)) {
		struct subtree *empty = parent;

		parent = parent_of(builder, empty->path);
		g_hash_table_remove(parent->tree_entries, path_name(empty->path));
		g_hash_table_remove(builder->subtrees, empty->path);
	}
	parent->edited = true;
}

bool tree_builder_set(struct tree_builder *builder, const char *path, struct tree_entry tree_entry)
{
	assert(!builder->start);
	if (!tree_entry.mode) {
		if (tree_builder_get(builder, path).mode)
			remove_entry(builder, path);
		return true;
	}
	for (size_t known = 0;;) {
		g_autofree char *dir = first_unloaded_dir(builder, path, &known);

		if (!dir)
			break;
		if (lookup(builder, dir).mode)
			return false;
		tree_entries_put(parent_of(builder, dir)->tree_entries, path_name(dir),
				 tree_entry_make(MODE_TREE, ""));
		add_subtree(builder, dir);
	}
	if (lookup(builder, path).mode == MODE_TREE)
		return false;
	struct subtree *parent = parent_of(builder, path);

	tree_entries_put(parent->tree_entries, path_name(path), tree_entry);
	parent->edited = true;
	return true;
}

/* Git sorts a directory as if its name ended in a slash. */
static int compare_names(const void *left, const void *right, void *tree_entries)
{
	const guchar *a = left, *b = right;

	for (; *a && *a == *b; a++)
		b++;
	int end_a = *a ?: tree_entries_get(tree_entries, left).mode == MODE_TREE ? '/' : 0;
	int end_b = *b ?: tree_entries_get(tree_entries, right).mode == MODE_TREE ? '/' : 0;

	return end_a - end_b;
}

static GBytes *format_tree(const struct subtree *subtree)
{
	g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(subtree->tree_entries),
						       compare_names, subtree->tree_entries);
	GString *tree = g_string_new(NULL);

	for (const GList *name = names; name; name = name->next) {
		struct tree_entry tree_entry = tree_entries_get(subtree->tree_entries, name->data);

		g_string_append_printf(tree, "%o %s%c", tree_entry.mode, (char *)name->data, '\0');
		for (const char *digit = tree_entry.id; *digit; digit += 2)
			g_string_append_c(tree, g_ascii_xdigit_value(digit[0]) << 4 |
							g_ascii_xdigit_value(digit[1]));
	}
	return g_string_free_to_bytes(tree);
}

static int children_first(const void *a, const void *b)
{
	return strcmp(((const struct subtree *)b)->path, ((const struct subtree *)a)->path);
}

int tree_builder_write(struct tree_builder *builder, const char *scratch, char **id,
		       struct ws_error *err)
{
	g_autoptr(GList) subtrees =
		g_list_sort(g_hash_table_get_values(builder->subtrees), children_first);
	g_autoptr(GPtrArray) trees = contents_new();

	for (const GList *link = subtrees; link; link = link->next) {
		struct subtree *subtree = link->data;

		if (!subtree->edited && *subtree->path)
			continue;
		GBytes *tree = format_tree(subtree);
		g_autofree char *tree_id = object_id("tree", tree, builder->digits);

		g_ptr_array_add(trees, tree);
		subtree->edited = false;
		if (*subtree->path) {
			struct subtree *parent = parent_of(builder, subtree->path);

			tree_entries_put(parent->tree_entries, path_name(subtree->path),
					 tree_entry_make(MODE_TREE, tree_id));
			parent->edited = true;
		} else {
			*id = g_steal_pointer(&tree_id);
		}
	}
	return objects_write(builder->repo, "tree", trees, scratch, err);
}
