#include "policy/matcher.h"

#include "policy/pattern.h"

#include <fnmatch.h>
#include <sys/stat.h>

struct node {
	char *text;        /* the component that leads here: a name, or a glob */
	size_t head, tail; /* of a glob: how many bytes at each end are plain */
	size_t length;
	bool is_name, is_any_depth;

	GHashTable *names; /* children by name; may be NULL */
	GSList *globs;
	struct node *any_depth;

	GSList *rules;            /* those whose pattern ends here */
	const struct rule *below; /* the first whose pattern goes on */
};

struct matcher {
	GPtrArray *nodes; /* owns them; the first is "/" */
};

static void node_free(void *data)
{
	struct node *node = data;

	if (node->names)
		g_hash_table_unref(node->names);
	g_slist_free(node->globs);
	g_slist_free(node->rules);
	g_free(node->text);
	g_free(node);
}

static struct node *node_new(struct matcher *matcher, const char *text)
{
	struct node *node = g_new0(struct node, 1);

	node->text = g_strdup(text);
	node->length = strlen(text);
	g_ptr_array_add(matcher->nodes, node);
	return node;
}

struct matcher *matcher_new(void)
{
	struct matcher *matcher = g_new(struct matcher, 1);

	matcher->nodes = g_ptr_array_new_with_free_func(node_free);
	node_new(matcher, "");
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	g_ptr_array_unref(matcher->nodes);
	g_free(matcher);
}

static struct node *name_child(struct matcher *matcher, struct node *parent, const char *name)
{
	if (!parent->names)
		parent->names = g_hash_table_new(g_str_hash, g_str_equal);

	struct node *child = g_hash_table_lookup(parent->names, name);

	if (!child) {
		child = node_new(matcher, name);
		child->is_name = true;
		g_hash_table_insert(parent->names, child->text, child);
	}
	return child;
}

static struct node *glob_child(struct matcher *matcher, struct node *parent, const char *glob)
{
	static const char special[] = "*?[]\\";

	for (GSList *item = parent->globs; item; item = item->next)
		if (strcmp(((struct node *)item->data)->text, glob) == 0)
			return item->data;

	struct node *child = node_new(matcher, glob);

	child->head = strcspn(glob, special);
	while (!strchr(special, glob[child->length - child->tail - 1]))
		child->tail++;
	parent->globs = g_slist_prepend(parent->globs, child);
	return child;
}

static struct node *any_depth_child(struct matcher *matcher, struct node *parent)
{
	if (parent->is_any_depth)
		return parent;
	if (!parent->any_depth) {
		parent->any_depth = node_new(matcher, "**");
		parent->any_depth->is_any_depth = true;
	}
	return parent->any_depth;
}

void matcher_add(struct matcher *matcher, const struct rule *rule)
{
	g_autofree char *copy = g_strdup(rule->pattern);
	struct node *node = matcher->nodes->pdata[0];
	const char *component;

	for (char *rest = copy; (component = strtok_r(rest, "/", &rest));) {
		g_autofree char *name = pattern_literal(component);

		if (!node->below)
			node->below = rule;
		if (name)
			node = name_child(matcher, node, name);
		else if (strcmp(component, "**") == 0)
			node = any_depth_child(matcher, node);
		else
			node = glob_child(matcher, node, component);
	}
	node->rules = g_slist_prepend(node->rules, (void *)rule);
}

/* The nodes that the components read so far lead to. */
struct walk {
	const struct node **now, **next;
	size_t now_count, next_count, room;
	GArray *hits;
	const struct rule *below;
};

static void add_next(struct walk *walk, const struct node *node)
{
	/* Only "**" can be reached in two ways at once. */
	for (size_t i = 0; node->is_any_depth && i < walk->next_count; i++)
		if (walk->next[i] == node)
			return;
	if (walk->next_count == walk->room) {
		walk->room = MAX(16, 2 * walk->room);
		walk->now = g_renew(const struct node *, walk->now, walk->room);
		walk->next = g_renew(const struct node *, walk->next, walk->room);
	}
	walk->next[walk->next_count++] = node;
}

static void add_hit(GArray *hits, const struct rule *rule, size_t depth)
{
	struct hit hit = { rule, depth };

	for (guint i = 0; i < hits->len; i++) {
		if (g_array_index(hits, struct hit, i).rule == rule) {
			g_array_index(hits, struct hit, i) = hit;
			return;
		}
	}
	g_array_append_val(hits, hit);
}

static bool fits_type(const struct rule *rule, mode_t mode)
{
	if (rule->conditions & IF_FILE)
		return mode && !S_ISDIR(mode);
	return S_ISDIR(mode) || !g_str_has_suffix(rule->pattern, "/");
}

static void enter(struct walk *walk, const struct node *node, size_t depth, mode_t mode)
{
	for (const GSList *item = node->rules; item; item = item->next)
		if (fits_type(item->data, mode))
			add_hit(walk->hits, item->data, depth);
	if (node->is_name && !walk->below)
		walk->below = node->below;
	if (node->names || node->globs)
		add_next(walk, node);
	if (node->any_depth)
		add_next(walk, node->any_depth);
}

static bool glob_matches(const struct node *glob, const char *name, size_t length)
{
	return length >= glob->head + glob->tail && memcmp(name, glob->text, glob->head) == 0 &&
	       memcmp(name + length - glob->tail, glob->text + glob->length - glob->tail,
		      glob->tail) == 0 &&
	       fnmatch(glob->text, name, 0) == 0;
}

static void step(struct walk *walk, const char *name, size_t length, size_t depth, mode_t mode)
{
	const struct node **spare = walk->now;

	walk->now = walk->next;
	walk->now_count = walk->next_count;
	walk->next = spare;
	walk->next_count = 0;
	walk->below = NULL;
	for (size_t i = 0; i < walk->now_count; i++) {
		const struct node *node = walk->now[i];
		const struct node *child =
			node->names ? g_hash_table_lookup(node->names, name) : NULL;

		if (node->is_any_depth)
			add_next(walk, node);
		if (child)
			enter(walk, child, depth, mode);
		for (const GSList *item = node->globs; item; item = item->next)
			if (glob_matches(item->data, name, length))
				enter(walk, item->data, depth, mode);
	}
}

static struct walk walk_path(const struct matcher *matcher, const char *path, mode_t mode)
{
	struct walk walk = { .hits = g_array_sized_new(false, false, sizeof(struct hit), 4) };
	g_autofree char *copy = g_strdup(path);

	enter(&walk, matcher->nodes->pdata[0], 1, S_IFDIR);
	for (char *name = copy + strspn(copy, "/"); *name;) {
		char *end = strchrnul(name, '/');
		bool last = !*end;

		*end = '\0';
		step(&walk, name, end - name, end - copy, last ? mode : S_IFDIR);
		name = last ? end : end + 1;
	}
	g_clear_pointer(&walk.now, g_free);
	g_clear_pointer(&walk.next, g_free);
	return walk;
}

GArray *matcher_find(const struct matcher *matcher, const char *path, mode_t mode)
{
	return walk_path(matcher, path, mode).hits;
}

const struct rule *matcher_find_below(const struct matcher *matcher, const char *dir)
{
	struct walk walk = walk_path(matcher, dir, S_IFDIR);

	g_array_unref(walk.hits);
	return walk.below;
}
