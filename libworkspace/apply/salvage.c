#include "apply/salvage.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"

/* The static functions here return libgit2's error codes. */
struct salvage {
	git_repository *repo;
	git_odb *odb;
	GPtrArray *commits; /* all that can be read */
	GHashTable *mended; /* a tree's id to that of its whole part */
};

static guint oid_hash(const void *id)
{
	guint hash;

	memcpy(&hash, id, sizeof(hash));
	return hash;
}

static gboolean oid_equal(const void *a, const void *b)
{
	return git_oid_equal(a, b);
}

void salvage_files(const char *git_dir)
{
	static const char *const names[] = { "HEAD", "config" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = path_join(git_dir, names[i]);
		g_autofree char *text = NULL;
		size_t size;

		if (g_file_get_contents(path, &text, &size, NULL) && (!size || strlen(text) < size))
			unlink(path);
	}
}

/* A failure of the system, such as a lack of descriptors, says nothing about the object. */
static bool is_readable(const char *path)
{
	g_autofree char *bytes = NULL;

	return g_file_get_contents(path, &bytes, NULL, NULL);
}

static int check_object(const git_oid *id, void *context)
{
	const struct salvage *salvage = context;
	g_autoptr(git_odb_object) object = NULL;
	const char *hex = git_oid_tostr_s(id);
	g_autofree char *path = g_strdup_printf("%sobjects/%.2s/%s",
						git_repository_path(salvage->repo), hex, hex + 2);
	git_commit *commit;
	int rc = git_odb_read(&object, salvage->odb, id);

	if (rc == GIT_ENOTFOUND)
		return 0;
	if (rc < 0)
		return is_readable(path) && unlink(path) == 0 ? 0 : rc;
	if (git_odb_object_type(object) != GIT_OBJECT_COMMIT)
		return 0;
	rc = git_commit_lookup(&commit, salvage->repo, id);
	if (rc == 0)
		g_ptr_array_add(salvage->commits, commit);
	return rc;
}

/* Writes the tree without the entries that are gone. GIT_ENOTFOUND if it is gone itself. */
static int mend_tree(const struct salvage *salvage, const git_oid *id, git_oid *mended)
{
	const git_oid *known = g_hash_table_lookup(salvage->mended, id);
	g_autoptr(git_treebuilder) builder = NULL;
	g_autoptr(git_tree) tree = NULL;

	if (known)
		return git_oid_cpy(mended, known);
	int rc = git_tree_lookup(&tree, salvage->repo, id)
			 ?: git_treebuilder_new(&builder, salvage->repo, NULL);

	for (size_t i = 0; rc == 0 && i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		git_oid part = *git_tree_entry_id(entry);

		if (!git_odb_exists(salvage->odb, &part))
			continue;
		if (git_tree_entry_type(entry) == GIT_OBJECT_TREE)
			rc = mend_tree(salvage, git_tree_entry_id(entry), &part);
		if (rc == 0)
			rc = git_treebuilder_insert(NULL, builder, git_tree_entry_name(entry),
						    &part, git_tree_entry_filemode(entry));
	}
	if (rc == 0 && (rc = git_treebuilder_write(mended, builder)) == 0)
		g_hash_table_insert(salvage->mended, g_memdup2(id, sizeof(*id)),
				    g_memdup2(mended, sizeof(*mended)));
	return rc;
}

/* The history has no merges. */
static bool is_whole(const struct salvage *salvage, git_oid id)
{
	for (;;) {
		g_autoptr(git_commit) commit = NULL;
		git_oid tree;

		if (git_commit_lookup(&commit, salvage->repo, &id) < 0 ||
		    mend_tree(salvage, git_commit_tree_id(commit), &tree) < 0 ||
		    !git_oid_equal(&tree, git_commit_tree_id(commit)))
			return false;
		if (!git_commit_parentcount(commit))
			return true;
		id = *git_commit_parent_id(commit, 0);
	}
}

static int count_ancestors_of_same_second(const git_commit *commit)
{
	g_autoptr(git_commit) parent = NULL;

	if (git_commit_parent(&parent, commit, 0) < 0 ||
	    git_commit_time(parent) != git_commit_time(commit))
		return 0;
	return 1 + count_ancestors_of_same_second(parent);
}

static int compare_age(const void *first, const void *second)
{
	const git_commit *a = *(git_commit *const *)first, *b = *(git_commit *const *)second;

	if (git_commit_time(a) != git_commit_time(b))
		return git_commit_time(a) < git_commit_time(b) ? -1 : 1;
	return count_ancestors_of_same_second(a) - count_ancestors_of_same_second(b);
}

/* A commit that is whole and follows the tip already keeps its id. */
static int pick(const struct salvage *salvage, const git_commit *commit, git_oid *tip)
{
	g_autoptr(git_commit) parent = NULL;
	g_autoptr(git_tree) tree = NULL;
	git_oid id;
	int rc = mend_tree(salvage, git_commit_tree_id(commit), &id);

	if (rc < 0)
		return rc == GIT_ENOTFOUND ? 0 : rc;
	rc = git_tree_lookup(&tree, salvage->repo, &id);
	if (rc == 0 && !git_oid_is_zero(tip))
		rc = git_commit_lookup(&parent, salvage->repo, tip);
	if (rc < 0)
		return rc;
	return git_commit_create_v(tip, salvage->repo, NULL, git_commit_author(commit),
				   git_commit_committer(commit), NULL,
				   git_commit_message_raw(commit), tree, parent ? 1 : 0, parent);
}

int salvage_branch(git_repository *repo, const char *branch, git_oid *tip)
{
	g_autoptr(GPtrArray) commits =
		g_ptr_array_new_with_free_func((GDestroyNotify)git_commit_free);
	g_autoptr(GHashTable) mended = g_hash_table_new_full(oid_hash, oid_equal, g_free, g_free);
	g_autoptr(git_odb) odb = NULL;
	int rc = git_repository_odb(&odb, repo);
	struct salvage salvage = { repo, odb, commits, mended };

	if (rc < 0 || (rc = git_odb_foreach(odb, check_object, &salvage)) < 0)
		return rc;
	int found = git_reference_name_to_id(tip, repo, branch);

	if (found == 0 && is_whole(&salvage, *tip))
		return 0;
	*tip = (git_oid){ 0 };
	if (found == GIT_ENOTFOUND && !commits->len)
		return 0;
	g_ptr_array_sort(commits, compare_age);
	for (guint i = 0; rc == 0 && i < commits->len; i++)
		rc = pick(&salvage, commits->pdata[i], tip);
	return rc ?: 1;
}
