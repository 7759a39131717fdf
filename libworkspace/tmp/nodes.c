#include "tmp/nodes.h"

#include "base/real.h"
#include "base/scoped.h"

struct name {
	struct tmp_node *dir;
	char *text;
	struct tmp_node *node;
};

static guint hash_name(const void *key)
{
	const struct name *name = key;

	return g_str_hash(name->text) ^ g_direct_hash(name->dir);
}

static gboolean same_name(const void *a, const void *b)
{
	const struct name *left = a, *right = b;

	return left->dir == right->dir && strcmp(left->text, right->text) == 0;
}

void tmp_nodes_init(struct tmp_nodes *nodes, const char *path)
{
	*nodes = (struct tmp_nodes){
		.path = g_strdup(path),
		.root = { .type = S_IFDIR, .holds = UINT32_MAX, .fd = -1, .pin = -1 },
		.by_ino = g_hash_table_new(g_int64_hash, g_int64_equal),
		.names = g_hash_table_new(hash_name, same_name),
	};
}

static struct name *find_name(const struct tmp_nodes *nodes, struct tmp_node *dir, const char *text)
{
	return g_hash_table_lookup(nodes->names, &(struct name){ dir, (char *)text, NULL });
}

struct tmp_node *tmp_nodes_find(const struct tmp_nodes *nodes, struct tmp_node *dir,
				const char *name)
{
	const struct name *known = find_name(nodes, dir, name);

	return known ? known->node : NULL;
}

/* Returns the directory, whose hold the caller must release. */
static struct tmp_node *drop_name(struct tmp_nodes *nodes, struct name *name)
{
	struct tmp_node *dir = name->dir;

	g_hash_table_remove(nodes->names, name);
	name->node->names = g_slist_remove(name->node->names, name);
	g_free(name->text);
	g_free(name);
	return dir;
}

void tmp_nodes_release(struct tmp_nodes *nodes, struct tmp_node *node, uint64_t count)
{
	/* Climbs in a loop, since a tree may be deeper than the stack. */
	while (node && (node->holds -= count) == 0) {
		while (node->names && node->names->next)
			tmp_nodes_release(nodes, drop_name(nodes, node->names->data), 1);

		struct tmp_node *dir = node->names ? drop_name(nodes, node->names->data) : NULL;

		if (g_hash_table_lookup(nodes->by_ino, &node->ino) == node)
			g_hash_table_remove(nodes->by_ino, &node->ino);
		close_fd(&node->fd);
		close_fd(&node->pin);
		g_free(node);
		node = dir;
		count = 1;
	}
}

static void add_name(struct tmp_nodes *nodes, struct tmp_node *dir, const char *text,
		     struct tmp_node *node)
{
	struct name *name = g_new(struct name, 1);

	*name = (struct name){ dir, g_strdup(text), node };
	dir->holds++;
	if (S_ISDIR(node->type) && node->names)
		tmp_nodes_release(nodes, drop_name(nodes, node->names->data), 1);
	node->names = g_slist_prepend(node->names, name);
	g_hash_table_add(nodes->names, name);
	close_fd(&node->fd);
}

void tmp_nodes_assign(struct tmp_nodes *nodes, struct tmp_node *dir, const char *name,
		      struct tmp_node *node, int fd)
{
	scoped_fd former_fd = fd;
	struct name *known = find_name(nodes, dir, name);
	struct tmp_node *former = known ? known->node : NULL;

	if (former == node)
		return;
	if (former)
		drop_name(nodes, known);
	if (former && !former->names)
		former->fd = take_fd(&former_fd);
	if (node)
		add_name(nodes, dir, name, node);
	if (former)
		tmp_nodes_release(nodes, dir, 1);
}

static const struct name *name_of(const struct tmp_node *node)
{
	return node->names ? node->names->data : NULL;
}

static bool is_within(const struct tmp_node *node, const struct tmp_node *dir)
{
	while (node != dir && node->names)
		node = name_of(node)->dir;
	return node == dir;
}

int tmp_nodes_meet(struct tmp_nodes *nodes, struct tmp_node *dir, const char *name,
		   const struct stat *st, bool is_new, struct tmp_node **node)
{
	struct tmp_node *met = g_hash_table_lookup(nodes->by_ino, &st->st_ino);

	/* What a discard removed may still have a node when its number is used again. */
	if (!met || is_new || met->type != (st->st_mode & S_IFMT)) {
		met = g_new(struct tmp_node, 1);
		*met = (struct tmp_node){ st->st_ino, st->st_mode & S_IFMT, .fd = -1, .pin = -1 };
		g_hash_table_replace(nodes->by_ino, &met->ino, met);
	} else if (is_within(dir, met)) {
		return -ELOOP;
	}
	met->holds++;
	tmp_nodes_assign(nodes, dir, name, met, -1);
	/* Or its successor after a discard could get its number, and the names cached below it. */
	if (dir == &nodes->root && met->pin < 0)
		met->pin = tmp_nodes_reach(nodes, met);
	*node = met;
	return 0;
}

int tmp_nodes_reach(const struct tmp_nodes *nodes, const struct tmp_node *node)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) path = g_string_new(nodes->path);

	if (node->fd >= 0) {
		int copy = fcntl(node->fd, F_DUPFD_CLOEXEC, 0);

		return copy < 0 ? -errno : copy;
	}
	for (; node->names; node = name_of(node)->dir)
		g_ptr_array_add(names, name_of(node)->text);
	if (node != &nodes->root)
		return -ESTALE;
	for (guint i = names->len; i-- > 0;)
		g_string_append(g_string_append_c(path, '/'), names->pdata[i]);
	return real_open(path->str, O_PATH);
}
