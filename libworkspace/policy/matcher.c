#include "policy/private.h"

#include "base/path.h"
#include "policy/pattern.h"

struct trie_node {
	char *text;        /* the component that leads here: a name, or a glob */
	size_t head, tail; /* of a glob: how many bytes at each end are literal */
	size_t length;
	bool is_name, is_any_depth;

	struct trie_node
		*folded;        /* of a glob: its case-folded form, which may be the node itself */
	struct trie_node *next; /* of a name: a sibling that is spelled otherwise and folds alike */

	GHashTable *names; /* children by case-folded name; may be NULL */
	GSList *globs;
	struct trie_node *any_depth;

	GSList *rules;            /* the rules whose pattern ends here */
	const struct rule *below; /* the first rule whose pattern continues */
};

/* The state of the match after one component of the path. */
struct trie_level {
	size_t depth;
	guint live, hits; /* where this level starts in the walk's two stacks */
	const struct rule *below;
};

/* The match of one path, level by level. The next match reuses the levels of a common prefix. */
struct trie_walk {
	GString *path;
	GArray *levels;  /* the first is "/" */
	GPtrArray *live; /* the nodes whose children may match the next component */
	GArray *hits;
};

struct matcher {
	GPtrArray *nodes;         /* owns them; the first is "/" */
	struct trie_walk *latest; /* cached; a thread takes it with an atomic exchange */
};

static struct trie_walk *walk_new(void)
{
	const struct trie_level top = { .depth = 1 };
	const struct trie_walk walk = {
		.path = g_string_new(NULL),
		.levels = g_array_new(false, false, sizeof(struct trie_level)),
		.live = g_ptr_array_new(),
		.hits = g_array_new(false, false, sizeof(struct hit)),
	};

	g_array_append_val(walk.levels, top);
	return g_memdup2(&walk, sizeof(walk));
}

static void walk_free(struct trie_walk *walk)
{
	if (!walk)
		return;
	g_string_free(walk->path, true);
	g_array_unref(walk->levels);
	g_ptr_array_unref(walk->live);
	g_array_unref(walk->hits);
	g_free(walk);
}

static void node_free(void *data)
{
	struct trie_node *node = data;

	if (node->names)
		g_hash_table_unref(node->names);
	g_slist_free(node->globs);
	g_slist_free(node->rules);
	g_free(node->text);
	g_free(node);
}

static struct trie_node *node_new(struct matcher *matcher, const char *text)
{
	struct trie_node *node = g_new0(struct trie_node, 1);

	node->text = g_strdup(text);
	node->length = strlen(text);
	g_ptr_array_add(matcher->nodes, node);
	return node;
}

struct matcher *matcher_new(void)
{
	struct matcher *matcher = g_new0(struct matcher, 1);

	matcher->nodes = g_ptr_array_new_with_free_func(node_free);
	node_new(matcher, "");
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	walk_free(matcher->latest);
	g_ptr_array_unref(matcher->nodes);
	g_free(matcher);
}

/* Finds or creates parent's child for a literal name. */
static struct trie_node *name_child(struct matcher *matcher, struct trie_node *parent,
				    const char *name)
{
	if (!parent->names)
		parent->names = owning_table(NULL);

	g_autofree char *folded = casefold_name(name);
	struct trie_node *first = g_hash_table_lookup(parent->names, folded ?: name),
			 *child = first;

	while (child && strcmp(child->text, name) != 0)
		child = child->next;
	if (!child) {
		child = node_new(matcher, name);
		child->is_name = true;
		child->next = first;
		g_hash_table_insert(parent->names, g_strdup(folded ?: name), child);
	}
	return child;
}

static struct trie_node *glob_new(struct matcher *matcher, const char *glob)
{
	static const char special[] = "*?[]\\";
	struct trie_node *node = node_new(matcher, glob);

	node->head = strcspn(glob, special);
	while (!strchr(special, glob[node->length - node->tail - 1]))
		node->tail++;
	return node;
}

static struct trie_node *glob_child(struct matcher *matcher, struct trie_node *parent,
				    const char *glob)
{
	for (GSList *item = parent->globs; item; item = item->next)
		if (strcmp(((struct trie_node *)item->data)->text, glob) == 0)
			return item->data;

	g_autofree char *folded = casefold_name(glob);
	struct trie_node *child = glob_new(matcher, glob);

	child->folded = folded ? glob_new(matcher, folded) : child;
	parent->globs = g_slist_prepend(parent->globs, child);
	return child;
}

static struct trie_node *any_depth_child(struct matcher *matcher, struct trie_node *parent)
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
	struct trie_node *node = matcher->nodes->pdata[0];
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
	g_clear_pointer(&matcher->latest, walk_free);
}

static struct trie_level *last_level(const struct trie_walk *walk)
{
	return &g_array_index(walk->levels, struct trie_level, walk->levels->len - 1);
}

static void add_live(struct trie_walk *walk, const struct trie_node *node)
{
	/* Only "**" can be reached in two ways at once. */
	for (guint i = last_level(walk)->live; node->is_any_depth && i < walk->live->len; i++)
		if (walk->live->pdata[i] == node)
			return;
	g_ptr_array_add(walk->live, (void *)node);
}

/* Records a match at the current level, replacing a shallower match of the same rule. */
static void add_hit(struct trie_walk *walk, const struct rule *rule)
{
	struct hit hit = { rule, last_level(walk)->depth };

	for (guint i = last_level(walk)->hits; i < walk->hits->len; i++) {
		if (g_array_index(walk->hits, struct hit, i).rule == rule) {
			g_array_index(walk->hits, struct hit, i) = hit;
			return;
		}
	}
	g_array_append_val(walk->hits, hit);
}

static bool fits_type(const struct rule *rule, mode_t mode)
{
	if (rule->conditions & IF_FILE)
		return mode && !S_ISDIR(mode);
	return S_ISDIR(mode) || !g_str_has_suffix(rule->pattern, "/");
}

/* Records that node matches the current component: its rules hit, and its children become live. */
static void enter(struct trie_walk *walk, const struct trie_node *node, mode_t mode)
{
	for (const GSList *item = node->rules; item; item = item->next)
		if (fits_type(item->data, mode))
			add_hit(walk, item->data);
	if (node->is_name && !last_level(walk)->below)
		last_level(walk)->below = node->below;
	if (node->names || node->globs)
		add_live(walk, node);
	if (node->any_depth)
		add_live(walk, node->any_depth);
}

static bool glob_matches(const struct trie_node *glob, const char *name, size_t length)
{
	if (length < glob->head + glob->tail || (glob->head && name[0] != glob->text[0]))
		return false;
	if (glob->tail && name[length - 1] != glob->text[glob->length - 1])
		return false;
	return memcmp(name, glob->text, glob->head) == 0 &&
	       memcmp(name + length - glob->tail, glob->text + glob->length - glob->tail,
		      glob->tail) == 0 &&
	       pattern_matches_name(glob->text, name);
}

/* Whether the file system ignores case in the last name of the walk's path. */
static bool ignores_spelling(const struct trie_walk *walk)
{
	/* The daemon would deadlock if it probed its own mount. */
	for (guint i = last_level(walk)->hits; i < walk->hits->len; i++)
		if (g_array_index(walk->hits, struct hit, i).rule->kind == RULE_FORBID)
			return false;
	return casefold_applies(walk->path->str);
}

/* Matches the last component of the walk's path, which is length bytes long, and pushes a level. */
static void step(struct trie_walk *walk, size_t length, mode_t mode)
{
	const char *name = walk->path->str + walk->path->len - length;
	const struct trie_level above = *last_level(walk);
	const struct trie_level level = { walk->path->len, walk->live->len, walk->hits->len, NULL };
	g_autofree char *folded = casefold_name(name);
	const char *key = folded ?: name;
	size_t key_length = folded ? strlen(folded) : length;

	g_array_append_val(walk->levels, level);
	for (guint i = above.hits; i < level.hits; i++) {
		struct hit hit = g_array_index(walk->hits, struct hit, i);

		g_array_append_val(walk->hits, hit);
	}
	for (guint i = above.live; i < level.live; i++) {
		const struct trie_node *node = walk->live->pdata[i];
		const struct trie_node *child =
			node->names ? g_hash_table_lookup(node->names, key) : NULL;

		if (node->is_any_depth)
			add_live(walk, node);
		for (; child; child = child->next)
			if (strcmp(child->text, name) == 0 || ignores_spelling(walk))
				enter(walk, child, mode);
		for (const GSList *item = node->globs; item; item = item->next) {
			const struct trie_node *glob = item->data;

			if (glob_matches(glob, name, length) ||
			    ((folded || glob->folded != glob) &&
			     glob_matches(glob->folded, key, key_length) && ignores_spelling(walk)))
				enter(walk, glob, mode);
		}
	}
}

/* Pops levels until only those for ancestors of path remain. */
static void walk_back(struct trie_walk *walk, const char *path)
{
	size_t shared = path_shared(path, walk->path->str);
	const struct trie_level *levels = (const void *)walk->levels->data;
	guint count = walk->levels->len;

	while (count > 1 && levels[count - 1].depth >= shared)
		count--;
	if (count < walk->levels->len) {
		g_ptr_array_set_size(walk->live, (int)levels[count].live);
		g_array_set_size(walk->hits, levels[count].hits);
		g_array_set_size(walk->levels, count);
	}
	g_string_truncate(walk->path, count > 1 ? last_level(walk)->depth : 0);
}

static struct trie_walk *swap_latest(const struct matcher *matcher, struct trie_walk *walk)
{
	return __atomic_exchange_n(&((struct matcher *)matcher)->latest, walk, __ATOMIC_ACQ_REL);
}

/* Returns a walk whose last level is path's. Give it back with walk_release(). */
static struct trie_walk *walk_to(const struct matcher *matcher, const char *path, mode_t mode)
{
	struct trie_walk *walk = swap_latest(matcher, NULL);

	if (!walk) {
		walk = walk_new();
		enter(walk, matcher->nodes->pdata[0], S_IFDIR);
	}
	walk_back(walk, path);
	for (const char *slash = path + walk->path->len; slash[0] && slash[1];) {
		const char *end = strchrnul(slash + 1, '/');

		g_string_append_len(walk->path, slash, end - slash);
		step(walk, end - slash - 1, *end ? S_IFDIR : mode);
		slash = end;
	}
	return walk;
}

static void walk_release(const struct matcher *matcher, struct trie_walk *walk)
{
	walk_free(swap_latest(matcher, walk));
}

GArray *matcher_find(const struct matcher *matcher, const char *path, mode_t mode)
{
	struct trie_walk *walk = walk_to(matcher, path, mode);
	guint first = last_level(walk)->hits, count = walk->hits->len - first;
	GArray *hits = g_array_new(false, false, sizeof(struct hit));

	if (count)
		g_array_append_vals(hits, &g_array_index(walk->hits, struct hit, first), count);
	walk_release(matcher, walk);
	return hits;
}

unsigned matcher_kinds(const struct matcher *matcher, const char *path, mode_t mode)
{
	struct trie_walk *walk = walk_to(matcher, path, mode);
	unsigned kinds = 0;

	for (guint i = last_level(walk)->hits; i < walk->hits->len; i++)
		kinds |= RULE_BIT(g_array_index(walk->hits, struct hit, i).rule->kind);
	walk_release(matcher, walk);
	return kinds;
}

const struct rule *matcher_find_below(const struct matcher *matcher, const char *dir)
{
	struct trie_walk *walk = walk_to(matcher, dir, S_IFDIR);
	const struct rule *below = last_level(walk)->below;

	walk_release(matcher, walk);
	return below;
}
