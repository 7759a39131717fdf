#include "tree_builder.h"

#include "base/path.h"

#include <stdlib.h>

struct folder {
	char *path; /* "" for the top */
	GHashTable *leaves;
	bool edited;
};

struct draft {
	const struct git_repo *repo;
	char *start; /* names the top tree until that is read */
	size_t digits;
	GHashTable *folders; /* those that were read or made, by path */
};

static void folder_free(void *data)
{
	struct folder *folder = data;

	g_hash_table_unref(folder->leaves);
	g_free(folder->path);
	g_free(folder);
}

static struct folder *add_folder(struct draft *draft, const char *path)
{
	struct folder *folder = g_new0(struct folder, 1);

	folder->path = g_strdup(path);
	folder->leaves = leaves_new();
	g_hash_table_replace(draft->folders, folder->path, folder);
	return folder;
}

struct draft *draft_new(const struct git_repo *repo, const char *commit, size_t digits)
{
	struct draft *draft = g_new0(struct draft, 1);

	draft->repo = repo;
	draft->digits = digits;
	draft->folders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, folder_free);
	if (commit)
		draft->start = g_strconcat(commit, "^{tree}", NULL);
	else
		add_folder(draft, "");
	return draft;
}

void draft_free(struct draft *draft)
{
	g_hash_table_unref(draft->folders);
	g_free(draft->start);
	g_free(draft);
}

static struct folder *parent_of(const struct draft *draft, const char *path)
{
	const char *slash = strrchr(path, '/');
	g_autofree char *parent = g_strndup(path, slash ? slash - path : 0);

	return g_hash_table_lookup(draft->folders, parent);
}

static struct leaf any_leaf(const struct draft *draft, const char *path)
{
	const struct folder *parent = parent_of(draft, path);

	return parent ? leaf_at(parent->leaves, path_name(path)) : (struct leaf){ 0 };
}

/* The first directory on the way to path that is not in memory, or NULL. Skips *known bytes. */
static char *next_gap(const struct draft *draft, const char *path, size_t *known)
{
	for (const char *slash; (slash = strchr(path + *known, '/')); *known = slash + 1 - path) {
		g_autofree char *dir = g_strndup(path, slash - path);

		if (!g_hash_table_contains(draft->folders, dir))
			return g_steal_pointer(&dir);
	}
	return NULL;
}

/* A tree is a row of "MODE NAME", a NUL, and the id in binary. */
static bool parse_tree(struct folder *folder, GBytes *content, size_t digits)
{
	size_t size;
	const char *at = g_bytes_get_data(content, &size);

	for (const char *end = at + size; at != end;) {
		const char *nul = memchr(at, '\0', end - at);
		char *space;

		if (!nul || (size_t)(end - nul) <= digits / 2)
			return false;
		struct leaf leaf = { .mode = strtoul(at, &space, 8) };

		if (*space != ' ')
			return false;
		for (size_t i = 0; i < digits; i++)
			leaf.id[i] =
				"0123456789abcdef"[(guchar)nul[1 + i / 2] >> (i % 2 ? 0 : 4) & 15];
		leaves_put(folder->leaves, space + 1, leaf);
		at = nul + 1 + digits / 2;
	}
	return true;
}

/* Reads one more level of directories. Returns how many there were. */
static int load_level(struct draft *draft, const GPtrArray *paths, size_t *known,
		      struct ws_error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) contents = NULL;

	if (draft->start) {
		g_ptr_array_add(dirs, g_strdup(""));
		g_ptr_array_add(ids, g_steal_pointer(&draft->start));
	}
	for (guint i = 0; i < paths->len; i++) {
		char *dir = next_gap(draft, paths->pdata[i], &known[i]);

		if (!dir || !g_hash_table_add(seen, dir))
			continue;
		struct leaf leaf = any_leaf(draft, dir);

		if (leaf.mode == MODE_TREE) {
			g_ptr_array_add(dirs, g_strdup(dir));
			g_ptr_array_add(ids, g_strdup(leaf.id));
		}
	}
	int rc = objects_read(draft->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < dirs->len; i++)
		if (!parse_tree(add_folder(draft, dirs->pdata[i]), contents->pdata[i],
				draft->digits))
			rc = ws_refuse(err, EIO, "the tree %s in '%s' is damaged",
				       (char *)ids->pdata[i], draft->repo->top);
	return rc < 0 ? rc : (int)dirs->len;
}

int draft_load(struct draft *draft, const GPtrArray *paths, struct ws_error *err)
{
	g_autofree size_t *known = g_new0(size_t, paths->len);
	int rc;

	while ((rc = load_level(draft, paths, known, err)) > 0)
		;
	return rc;
}

struct leaf draft_get(const struct draft *draft, const char *path)
{
	struct leaf leaf = any_leaf(draft, path);

	return leaf.mode == MODE_TREE ? (struct leaf){ 0 } : leaf;
}

bool draft_in_submodule(const struct draft *draft, const char *path)
{
	g_autofree char *dir = next_gap(draft, path, &(size_t){ 0 });

	return dir && any_leaf(draft, dir).mode == MODE_SUBMODULE;
}

/* Also removes the directories that this leaves empty. */
static void remove_leaf(struct draft *draft, const char *path)
{
	struct folder *parent = parent_of(draft, path);

	g_hash_table_remove(parent->leaves, path_name(path));
	while (*parent->path && !g_hash_table_size(parent->leaves)) {
		struct folder *empty = parent;

		parent = parent_of(draft, empty->path);
		g_hash_table_remove(parent->leaves, path_name(empty->path));
		g_hash_table_remove(draft->folders, empty->path);
	}
	parent->edited = true;
}

bool draft_set(struct draft *draft, const char *path, struct leaf leaf)
{
	if (!leaf.mode) {
		if (draft_get(draft, path).mode)
			remove_leaf(draft, path);
		return true;
	}
	for (size_t known = 0;;) {
		g_autofree char *dir = next_gap(draft, path, &known);

		if (!dir)
			break;
		if (any_leaf(draft, dir).mode)
			return false;
		leaves_put(parent_of(draft, dir)->leaves, path_name(dir), leaf_make(MODE_TREE, ""));
		add_folder(draft, dir);
	}
	if (any_leaf(draft, path).mode == MODE_TREE)
		return false;
	struct folder *parent = parent_of(draft, path);

	leaves_put(parent->leaves, path_name(path), leaf);
	parent->edited = true;
	return true;
}

/* Git sorts a directory as if its name ended in a slash. */
static int compare_names(const void *left, const void *right, void *leaves)
{
	const guchar *a = left, *b = right;

	for (; *a && *a == *b; a++)
		b++;
	int end_a = *a ?: leaf_at(leaves, left).mode == MODE_TREE ? '/' : 0;
	int end_b = *b ?: leaf_at(leaves, right).mode == MODE_TREE ? '/' : 0;

	return end_a - end_b;
}

static GBytes *format_tree(const struct folder *folder)
{
	g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(folder->leaves),
						       compare_names, folder->leaves);
	GString *tree = g_string_new(NULL);

	for (const GList *name = names; name; name = name->next) {
		struct leaf leaf = leaf_at(folder->leaves, name->data);

		g_string_append_printf(tree, "%o %s%c", leaf.mode, (char *)name->data, '\0');
		for (const char *digit = leaf.id; *digit; digit += 2)
			g_string_append_c(tree, g_ascii_xdigit_value(digit[0]) << 4 |
							g_ascii_xdigit_value(digit[1]));
	}
	return g_string_free_to_bytes(tree);
}

static int children_first(const void *a, const void *b)
{
	return strcmp(((const struct folder *)b)->path, ((const struct folder *)a)->path);
}

int draft_write(struct draft *draft, const char *scratch, char **id, struct ws_error *err)
{
	g_autoptr(GList) folders =
		g_list_sort(g_hash_table_get_values(draft->folders), children_first);
	g_autoptr(GPtrArray) trees = contents_new();

	for (const GList *link = folders; link; link = link->next) {
		struct folder *folder = link->data;

		if (!folder->edited && *folder->path)
			continue;
		GBytes *tree = format_tree(folder);
		g_autofree char *tree_id = object_id("tree", tree, draft->digits);

		g_ptr_array_add(trees, tree);
		folder->edited = false;
		if (*folder->path) {
			struct folder *parent = parent_of(draft, folder->path);

			leaves_put(parent->leaves, path_name(folder->path),
				   leaf_make(MODE_TREE, tree_id));
			parent->edited = true;
		} else {
			*id = g_steal_pointer(&tree_id);
		}
	}
	return objects_write(draft->repo, "tree", trees, scratch, err);
}
