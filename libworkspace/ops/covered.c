/* Finds changes to real files that the view does not show, because the layer covers them. */

#include "ops/sync.h"

#include "base/path.h"

#define QUICK_PATHS_MAX 5000
#define QUICK_NAMES_MAX 2000 /* in one directory */

/* A real directory that is yet to be searched. */
struct queued_dir {
	char *path;
	int64_t node; /* the layer's merged directory there; 0 if the layer hides the real one */
	int64_t ctime;
	double share; /* its priority: the parent's, divided among the parent's subdirectories */
};

struct covered_search {
	struct store *store;
	const struct policy *policy;
	const struct covered_query *query;
	GSequence *queue;   /* by share, so that a huge tree does not starve a small one */
	GPtrArray *subdirs; /* the subdirectories of the directory being searched */
	int64_t paths;      /* how many have been checked */
};

static void queued_dir_free(void *dir)
{
	g_free(((struct queued_dir *)dir)->path);
	g_free(dir);
}

static int compare_shares(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
	double left = ((const struct queued_dir *)a)->share,
	       right = ((const struct queued_dir *)b)->share;

	return (left < right) - (left > right);
}

static void add_subdir(struct covered_search *search, const char *path, int64_t node, int64_t ctime)
{
	struct queued_dir dir = { g_strdup(path), node, ctime, 0 };

	g_ptr_array_add(search->subdirs, g_memdup2(&dir, sizeof(dir)));
}

static void queue_subdirs(struct covered_search *search, double share)
{
	for (guint i = 0; i < search->subdirs->len; i++) {
		struct queued_dir *dir = search->subdirs->pdata[i];

		dir->share = share / search->subdirs->len;
		g_sequence_insert_sorted(search->queue, dir, compare_shares, NULL);
	}
	g_ptr_array_set_size(search->subdirs, 0);
}

/*
 * Returns 1 if the real file changed after query->since and differs from its base. It goes by
 * ctime, as installers set mtime freely; comparing with the base rules out a mere new hard link.
 */
static int file_has_changed(const struct covered_search *search, const char *path,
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

/*
 * Returns 1 if the real file at path has a change that the layer hides, and adds a real directory
 * to subdirs. node is the layer's node at path, or 0.
 */
static int check_path(struct covered_search *search, const char *path, int64_t node,
		      int64_t parent_ctime)
{
	const struct covered_query *query = search->query;
	scoped_node_row row = { 0 };
	struct file_info real;
	int rc = node ? node_get(search->store, GENERATION_NOW, node, &row) : 0;

	if (rc < 0)
		return rc;
	bool reads_real = node_reads_origin(&row) && strcmp(row.origin, path) == 0;

	search->paths++;
	if (path_git_component(path_name(path)) || policy_is_forbidden(search->policy, path) ||
	    (query->skipped && g_hash_table_contains(query->skipped, path)))
		return 0;

	/* Removing the real side of a merged directory counts as a change. */
	rc = real_stat(path, &real);
	if (rc < 0)
		return real_is_missing(rc) && reads_real && S_ISDIR(row.mode) &&
		       parent_ctime > query->since;
	if (!S_ISDIR(real.mode))
		return reads_real && !S_ISDIR(row.mode) ? 0 : file_has_changed(search, path, &real);

	/* So does replacing it. A row's atime starts as the time of its copy-up. */
	bool is_merged = reads_real && S_ISDIR(row.mode);
	if (is_merged &&
	    real.btime > MAX(MAX(row.atime, row.ctime), MAX(query->since, query->merged)))
		return 1;
	add_subdir(search, path, is_merged ? row.id : 0, real.ctime);
	return 0;
}

struct covered_names {
	GPtrArray *list;
	guint limit;
};

static int collect_name(const char *name, G_GNUC_UNUSED int64_t node, void *context)
{
	struct covered_names *names = context;

	g_ptr_array_add(names->list, g_strdup(name));
	return names->list->len < names->limit ? 0 : -E2BIG;
}

/* Lists the names to check in dir: those that the layer has if it is merged, else all real ones. */
static int list_covered(const struct covered_search *search, const struct queued_dir *dir,
			struct covered_names *names)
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

static int search_directory(struct covered_search *search, const struct queued_dir *dir)
{
	struct covered_names names = { .limit =
					       search->query->quick ? QUICK_NAMES_MAX : G_MAXUINT };
	int rc = list_covered(search, dir, &names);
	g_autoptr(GPtrArray) list = names.list;

	/* Installers keep their state in dot files, which sorting puts within the limit. */
	if (list->len > names.limit)
		g_ptr_array_sort(list, path_compare_elements);
	for (guint i = 0; rc == 0 && i < MIN(list->len, names.limit); i++) {
		g_autofree char *path = path_join(dir->path, list->pdata[i]);
		int64_t node = 0;

		if (dir->node)
			rc = entry_get(search->store, GENERATION_NOW, dir->node, list->pdata[i],
				       &node);
		if (rc >= 0)
			rc = check_path(search, path, node, dir->ctime);
	}
	queue_subdirs(search, dir->share);
	return rc;
}

/* Checks the path at which the search starts. */
static int start_at(struct covered_search *search, const char *path)
{
	if (strcmp(path, "/") == 0) {
		add_subdir(search, path, ROOT_NODE, 0);
		return 0;
	}

	scoped(layer) layer = layer_open(search->store, search->policy);
	g_autofree char *parent = path_parent(path);
	struct file_info above;
	struct version view;
	int rc = layer_view(layer, path, &view);

	if (rc < 0 || real_stat(parent, &above) < 0)
		return rc;
	return check_path(search, path, view.node, above.ctime);
}

int covered_has_changed(struct store *store, const struct policy *policy, const char *path,
			const struct covered_query *query)
{
	g_autoptr(GSequence) queue = g_sequence_new(queued_dir_free);
	g_autoptr(GPtrArray) subdirs = g_ptr_array_new();
	struct covered_search search = { store, policy, query, queue, subdirs, 0 };
	int rc = store_read_begin(store);

	if (rc < 0)
		return rc;
	rc = start_at(&search, path);
	queue_subdirs(&search, 1);
	while (rc == 0 && !g_sequence_is_empty(queue) &&
	       !(query->quick && search.paths >= QUICK_PATHS_MAX)) {
		GSequenceIter *first = g_sequence_get_begin_iter(queue);

		rc = search_directory(&search, g_sequence_get(first));
		g_sequence_remove(first);
	}
	store_read_end(store);
	return rc;
}
