#include "covered.h"

#include "base/path.h"

#define QUICK_PATHS_MAX 5000
#define QUICK_NAMES_MAX 2000 /* in one directory */

/* A real directory that is yet to be searched. */
struct pending {
	char *path;
	int64_t node; /* of a merged directory; 0 if the layer covers all of it */
	int64_t ctime;
	double share; /* its parent's, divided by the number of subdirectories there */
};

struct search {
	struct store *store;
	const struct policy *policy;
	const struct covered_query *query;
	GSequence *queue; /* the largest share first, so that a huge tree starves no small one */
	GPtrArray *found; /* the subdirectories of the directory being searched */
	int64_t paths;    /* looked at so far */
};

static void pending_free(void *pending)
{
	g_free(((struct pending *)pending)->path);
	g_free(pending);
}

static int compare_shares(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
	double left = ((const struct pending *)a)->share,
	       right = ((const struct pending *)b)->share;

	return (left < right) - (left > right);
}

static void add_pending(struct search *search, const char *path, int64_t node, int64_t ctime)
{
	struct pending pending = { g_strdup(path), node, ctime, 0 };

	g_ptr_array_add(search->found, g_memdup2(&pending, sizeof(pending)));
}

static void queue_found(struct search *search, double share)
{
	for (guint i = 0; i < search->found->len; i++) {
		struct pending *pending = search->found->pdata[i];

		pending->share = share / search->found->len;
		g_sequence_insert_sorted(search->queue, pending, compare_shares, NULL);
	}
	g_ptr_array_set_size(search->found, 0);
}

/* Installers set mtime at will, so ctime dates a change. A new hard link moves it too. */
static int file_has_changed(const struct search *search, const char *path,
			    const struct file_info *real)
{
	scoped_base_row base = { 0 };

	if (real->ctime <= search->query->since)
		return 0;
	int rc = base_get(search->store, GENERATION_NOW, path, &base);
	if (rc <= 0)
		return rc < 0 ? rc : 1;
	return base.fingerprint.size != real->size || base.fingerprint.mtime != real->mtime ||
	       (base.fingerprint.ino && base.fingerprint.ino != real->ino);
}

/* Looks at the real path under row, whose id is 0 if the layer has nothing of its own there. */
static int look_under(struct search *search, const char *path, const struct node_row *row,
		      int64_t parent_ctime)
{
	const struct covered_query *query = search->query;
	bool follows = node_reads_origin(row) && strcmp(row->origin, path) == 0;
	struct file_info real;

	search->paths++;
	if (path_git_component(path_name(path)) || policy_is_forbidden(search->policy, path) ||
	    (query->skipped && g_hash_table_contains(query->skipped, path)))
		return 0;

	/* Without its real directory, a merged one is only part of what the sandbox had. */
	int rc = real_stat(path, &real);
	if (rc < 0)
		return real_is_missing(rc) && follows && S_ISDIR(row->mode) &&
		       parent_ctime > query->since;
	if (!S_ISDIR(real.mode))
		return follows && !S_ISDIR(row->mode) ? 0 : file_has_changed(search, path, &real);

	/* The same holds if another directory has taken its place. A row's atime starts at its
	 * copy-up. */
	bool is_merged = follows && S_ISDIR(row->mode);
	if (is_merged &&
	    real.btime > MAX(MAX(row->atime, row->ctime), MAX(query->since, query->merged)))
		return 1;
	add_pending(search, path, is_merged ? row->id : 0, real.ctime);
	return 0;
}

static int look_under_node(struct search *search, const char *path, int64_t node,
			   int64_t parent_ctime)
{
	scoped_node_row row = { 0 };
	int rc = node ? node_get(search->store, GENERATION_NOW, node, &row) : 0;

	return rc < 0 ? rc : look_under(search, path, &row, parent_ctime);
}

struct names {
	GPtrArray *list;
	guint limit;
};

static int collect_name(const char *name, G_GNUC_UNUSED int64_t node, void *context)
{
	struct names *names = context;

	g_ptr_array_add(names->list, g_strdup(name));
	return names->list->len < names->limit ? 0 : -E2BIG;
}

static int list_covered(const struct search *search, const struct pending *dir, struct names *names)
{
	/* A real directory that cannot be read has nothing to show in the view. */
	if (!dir->node && real_list(dir->path, &names->list) == 0)
		return 0;
	names->list = g_ptr_array_new_with_free_func(g_free);
	if (!dir->node)
		return 0;

	int rc = entries_each(search->store, GENERATION_NOW, dir->node, collect_name, names);
	return rc == -E2BIG ? 0 : rc;
}

static int search_directory(struct search *search, const struct pending *dir)
{
	struct names names = { .limit = search->query->quick ? QUICK_NAMES_MAX : G_MAXUINT };
	int rc = list_covered(search, dir, &names);
	g_autoptr(GPtrArray) list = names.list;

	/* Installers keep their state in dot files, which then come early. */
	if (list->len > names.limit)
		g_ptr_array_sort(list, path_compare_elements);
	for (guint i = 0; rc == 0 && i < MIN(list->len, names.limit); i++) {
		g_autofree char *path = path_join(dir->path, list->pdata[i]);
		int64_t node = 0;

		if (dir->node)
			rc = entry_get(search->store, GENERATION_NOW, dir->node, list->pdata[i],
				       &node);
		if (rc >= 0)
			rc = look_under_node(search, path, node, dir->ctime);
	}
	queue_found(search, dir->share);
	return rc;
}

static int start_at(struct search *search, const char *path)
{
	if (strcmp(path, "/") == 0) {
		add_pending(search, path, ROOT_NODE, 0);
		return 0;
	}

	scoped(layer) layer = layer_open(search->store, search->policy);
	g_autofree char *parent = path_parent(path);
	struct file_info above;
	struct version view;
	int rc = layer_view(layer, path, &view);

	if (rc < 0 || real_stat(parent, &above) < 0)
		return rc;
	return look_under_node(search, path, view.node, above.ctime);
}

int covered_has_changed(struct store *store, const struct policy *policy, const char *path,
			const struct covered_query *query)
{
	g_autoptr(GSequence) queue = g_sequence_new(pending_free);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	struct search search = { store, policy, query, queue, found, 0 };
	int rc = store_read_begin(store);

	if (rc < 0)
		return rc;
	rc = start_at(&search, path);
	queue_found(&search, 1);
	while (rc == 0 && !g_sequence_is_empty(queue) &&
	       !(query->quick && search.paths >= QUICK_PATHS_MAX)) {
		GSequenceIter *first = g_sequence_get_begin_iter(queue);

		rc = search_directory(&search, g_sequence_get(first));
		g_sequence_remove(first);
	}
	store_read_end(store);
	return rc;
}
