#include "tree_builder.h"

#include "base/path.h"

#include <stdlib.h>

struct folder {
	char *path; /* "" for the top */
	GHashTable *tree_entries;
	bool edited;
};

struct tree_builder {
	const struct git_repo *repo;
	char *start; /* names the top tree until that is read */
	size_t digits;
	GHashTable *folders; /* those that were read or made, by path */
};

static void folder_free(void *data)
{
	struct folder *folder = data;

	g_hash_table_unref(folder->tree_entries);
	g_free(folder->path);
	g_free(folder);
}

static struct folder *add_folder(struct tree_builder *builder, const char *path)
{
	struct folder *folder = g_new0(struct folder, 1);

	folder->path = g_strdup(path);
	folder->tree_entries = tree_entries_new();
	g_hash_table_replace(builder->folders, folder->path, folder);
	return folder;
}

struct tree_builder *tree_builder_new(const struct git_repo *repo, const char *commit,
				      size_t digits)
{
	struct tree_builder *builder = g_new0(struct tree_builder, 1);

	builder->repo = repo;
	builder->digits = digits;
	builder->folders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, folder_free);
	if (commit)
		builder->start = g_strconcat(commit, "^{tree}", NULL);
	else
		add_folder(builder, "");
	return builder;
}

void tree_builder_free(struct tree_builder *builder)
{
	g_hash_table_unref(builder->folders);
	g_free(builder->start);
	g_free(builder);
}

static struct folder *parent_of(const struct tree_builder *builder, const char *path)
{
	const char *slash = strrchr(path, '/');
	g_autofree char *parent = g_strndup(path, slash ? slash - path : 0);

	return g_hash_table_lookup(builder->folders, parent);
}

static struct tree_entry any_leaf(const struct tree_builder *builder, const char *path)
{
	const struct folder *parent = parent_of(builder, path);

	return parent ? tree_entries_get(parent->tree_entries, path_name(path))
		      : (struct tree_entry){ 0 };
}

/* The first directory on the way to path that is not in memory, or NULL. Skips *known bytes. */
static char *next_gap(const struct tree_builder *builder, const char *path, size_t *known)
{
	for (const char *slash; (slash = strchr(path + *known, '/')); *known = slash + 1 - path) {
		g_autofree char *dir = g_strndup(path, slash - path);

		if (!g_hash_table_contains(builder->folders, dir))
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
		struct tree_entry tree_entry = { .mode = strtoul(at, &space, 8) };

		if (*space != ' ')
			return false;
		for (size_t i = 0; i < digits; i++)
			tree_entry.id[i] =
				"0123456789abcdef"[(guchar)nul[1 + i / 2] >> (i % 2 ? 0 : 4) & 15];
		tree_entries_put(folder->tree_entries, space + 1, tree_entry);
		at = nul + 1 + digits / 2;
	}
	return true;
}

/* Reads one more level of directories. Returns how many there were. */
static int load_level(struct tree_builder *builder, const GPtrArray *paths, size_t *known,
		      struct ws_error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) contents = NULL;

	if (builder->start) {
		g_ptr_array_add(dirs, g_strdup(""));
		g_ptr_array_add(ids, g_steal_pointer(&builder->start));
	}
	for (guint i = 0; i < paths->len; i++) {
		char *dir = next_gap(builder, paths->pdata[i], &known[i]);

		if (!dir || !g_hash_table_add(seen, dir))
			continue;
		struct tree_entry tree_entry = any_leaf(builder, dir);

		if (tree_entry.mode == MODE_TREE) {
			g_ptr_array_add(dirs, g_strdup(dir));
			g_ptr_array_add(ids, g_strdup(tree_entry.id));
		}
	}
	int rc = objects_read(builder->repo, ids, &contents, err);

	for (guint i = 0; rc >= 0 && i < dirs->len; i++)
		if (!parse_tree(add_folder(builder, dirs->pdata[i]), contents->pdata[i],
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
	struct tree_entry tree_entry = any_leaf(builder, path);

	return tree_entry.mode == MODE_TREE ? (struct tree_entry){ 0 } : tree_entry;
}

bool tree_builder_in_submodule(const struct tree_builder *builder, const char *path)
{
	g_autofree char *dir = next_gap(builder, path, &(size_t){ 0 });

	return dir && any_leaf(builder, dir).mode == MODE_SUBMODULE;
}

/* Also removes the directories that this leaves empty. */
static void remove_leaf(struct tree_builder *builder, const char *path)
{
	struct folder *parent = parent_of(builder, path);

	g_hash_table_remove(parent->tree_entries, path_name(path));
	while (*parent->path && !g_hash_table_size(parent->tree_entries)) {
		struct folder *empty = parent;

		parent = parent_of(builder, empty->path);
		g_hash_table_remove(parent->tree_entries, path_name(empty->path));
		g_hash_table_remove(builder->folders, empty->path);
	}
	parent->edited = true;
}

bool tree_builder_set(struct tree_builder *builder, const char *path, struct tree_entry tree_entry)
{
	if (!tree_entry.mode) {
		if (tree_builder_get(builder, path).mode)
			remove_leaf(builder, path);
		return true;
	}
	for (size_t known = 0;;) {
		g_autofree char *dir = next_gap(builder, path, &known);

		if (!dir)
			break;
		if (any_leaf(builder, dir).mode)
			return false;
		tree_entries_put(parent_of(builder, dir)->tree_entries, path_name(dir),
				 tree_entry_make(MODE_TREE, ""));
		add_folder(builder, dir);
	}
	if (any_leaf(builder, path).mode == MODE_TREE)
		return false;
	struct folder *parent = parent_of(builder, path);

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

static GBytes *format_tree(const struct folder *folder)
{
	g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(folder->tree_entries),
						       compare_names, folder->tree_entries);
	GString *tree = g_string_new(NULL);

	for (const GList *name = names; name; name = name->next) {
		struct tree_entry tree_entry = tree_entries_get(folder->tree_entries, name->data);

		g_string_append_printf(tree, "%o %s%c", tree_entry.mode, (char *)name->data, '\0');
		for (const char *digit = tree_entry.id; *digit; digit += 2)
			g_string_append_c(tree, g_ascii_xdigit_value(digit[0]) << 4 |
							g_ascii_xdigit_value(digit[1]));
	}
	return g_string_free_to_bytes(tree);
}

static int children_first(const void *a, const void *b)
{
	return strcmp(((const struct folder *)b)->path, ((const struct folder *)a)->path);
}

int tree_builder_write(struct tree_builder *builder, const char *scratch, char **id,
		       struct ws_error *err)
{
	g_autoptr(GList) folders =
		g_list_sort(g_hash_table_get_values(builder->folders), children_first);
	g_autoptr(GPtrArray) trees = contents_new();

	for (const GList *link = folders; link; link = link->next) {
		struct folder *folder = link->data;

		if (!folder->edited && *folder->path)
			continue;
		GBytes *tree = format_tree(folder);
		g_autofree char *tree_id = object_id("tree", tree, builder->digits);

		g_ptr_array_add(trees, tree);
		folder->edited = false;
		if (*folder->path) {
			struct folder *parent = parent_of(builder, folder->path);

			tree_entries_put(parent->tree_entries, path_name(folder->path),
					 tree_entry_make(MODE_TREE, tree_id));
			parent->edited = true;
		} else {
			*id = g_steal_pointer(&tree_id);
		}
	}
	return objects_write(builder->repo, "tree", trees, scratch, err);
}
