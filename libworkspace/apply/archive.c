#include "apply/journal.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/sync.h"
#include "changes/libgit2.h"
#include "git/objects.h"

#include <git2/sys/odb_backend.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>

/*
 * The private history: a bare git repository in the state directory, for applied files that no
 * repository of the user's takes. Its paths are relative to /. The first half of this file repairs
 * it after a power cut. Static functions without an err return libgit2's error codes.
 */

#define BRANCH "refs/heads/main"

/* Holds the last tip that is known to be on disk with all its history. Any other tip is checked. */
#define SYNCED_FILE "synced"

struct history_repair {
	git_repository *repo;
	git_odb *odb;
	GPtrArray *commits;   /* all that can be read */
	GHashTable *repaired; /* maps a tree's id to that of its repaired copy */
};

static guint oid_hash(const void *id)
{
	guint hash;

	memcpy(&hash, id, sizeof(hash));
	return hash;
}

/* Removes HEAD and config if they are empty or hold NULs, so that git creates them again. */
static void remove_damaged_files(const char *git_dir)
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

/* Tells a damaged object from a failure of the system, such as a lack of descriptors. */
static bool is_readable(const char *path)
{
	g_autofree char *bytes = NULL;

	return g_file_get_contents(path, &bytes, NULL, NULL);
}

/* Deletes an object if it is damaged, and collects it if it is a commit. */
static int check_object(const git_oid *id, void *context)
{
	const struct history_repair *repair = context;
	g_autoptr(git_odb_object) object = NULL;
	const char *hex = git_oid_tostr_s(id);
	g_autofree char *path = g_strdup_printf("%sobjects/%.2s/%s",
						git_repository_path(repair->repo), hex, hex + 2);
	git_commit *commit;
	int rc = git_odb_read(&object, repair->odb, id);

	if (rc == GIT_ENOTFOUND)
		return 0;
	if (rc < 0)
		return is_readable(path) && unlink(path) == 0 ? 0 : rc;
	if (git_odb_object_type(object) != GIT_OBJECT_COMMIT)
		return 0;
	rc = git_commit_lookup(&commit, repair->repo, id);
	if (rc == 0)
		g_ptr_array_add(repair->commits, commit);
	return rc;
}

/* Writes a copy of a tree without its missing entries. GIT_ENOTFOUND if it is missing itself. */
static int repair_tree(const struct history_repair *repair, const git_oid *id, git_oid *repaired)
{
	const git_oid *known = g_hash_table_lookup(repair->repaired, id);
	g_autoptr(git_treebuilder) builder = NULL;
	g_autoptr(git_tree) tree = NULL;

	if (known)
		return git_oid_cpy(repaired, known);
	int rc = git_tree_lookup(&tree, repair->repo, id)
			 ?: git_treebuilder_new(&builder, repair->repo, NULL);

	for (size_t i = 0; rc == 0 && i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		git_oid part = *git_tree_entry_id(entry);

		if (!git_odb_exists(repair->odb, &part))
			continue;
		if (git_tree_entry_type(entry) == GIT_OBJECT_TREE)
			rc = repair_tree(repair, git_tree_entry_id(entry), &part);
		if (rc == 0)
			rc = git_treebuilder_insert(NULL, builder, git_tree_entry_name(entry),
						    &part, git_tree_entry_filemode(entry));
	}
	if (rc == 0 && (rc = git_treebuilder_write(repaired, builder)) == 0)
		g_hash_table_insert(repair->repaired, g_memdup2(id, sizeof(*id)),
				    g_memdup2(repaired, sizeof(*repaired)));
	return rc;
}

/* Whether a commit and its ancestors have all their objects. The history has no merges. */
static bool is_intact(const struct history_repair *repair, git_oid id)
{
	for (;;) {
		g_autoptr(git_commit) commit = NULL;
		git_oid tree;

		if (git_commit_lookup(&commit, repair->repo, &id) < 0 ||
		    repair_tree(repair, git_commit_tree_id(commit), &tree) < 0 ||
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

/* Commits a repaired copy onto *tip. An intact commit whose parent is *tip keeps its id. */
static int recommit(const struct history_repair *repair, const git_commit *commit, git_oid *tip)
{
	g_autoptr(git_commit) parent = NULL;
	g_autoptr(git_tree) tree = NULL;
	git_oid id;
	int rc = repair_tree(repair, git_commit_tree_id(commit), &id);

	if (rc < 0)
		return rc == GIT_ENOTFOUND ? 0 : rc;
	rc = git_tree_lookup(&tree, repair->repo, &id);
	if (rc == 0 && !git_oid_is_zero(tip))
		rc = git_commit_lookup(&parent, repair->repo, tip);
	if (rc < 0)
		return rc;
	return git_commit_create_v(tip, repair->repo, NULL, git_commit_author(commit),
				   git_commit_committer(commit), NULL,
				   git_commit_message_raw(commit), tree, parent ? 1 : 0, parent);
}

/*
 * Deletes damaged objects. If the branch then lacks any, rebuilds it from the remaining commits and
 * returns 1. Sets *tip, to zero if there is no commit, but does not move the branch.
 */
static int repair_branch(git_repository *repo, git_oid *tip)
{
	g_autoptr(GPtrArray) commits =
		g_ptr_array_new_with_free_func((GDestroyNotify)git_commit_free);
	g_autoptr(GHashTable) repaired =
		g_hash_table_new_full(oid_hash, (GEqualFunc)git_oid_equal, g_free, g_free);
	g_autoptr(git_odb) odb = NULL;
	int rc = git_repository_odb(&odb, repo);
	struct history_repair repair = { repo, odb, commits, repaired };

	if (rc < 0 || (rc = git_odb_foreach(odb, check_object, &repair)) < 0)
		return rc;
	int found = git_reference_name_to_id(tip, repo, BRANCH);

	if (found == 0 && is_intact(&repair, *tip))
		return 0;
	*tip = (git_oid){ 0 };
	if (found == GIT_ENOTFOUND && !commits->len)
		return 0;
	g_ptr_array_sort(commits, compare_age);
	for (guint i = 0; rc == 0 && i < commits->len; i++)
		rc = recommit(&repair, commits->pdata[i], tip);
	return rc ?: 1;
}

struct archive {
	struct store *store;
	const GPtrArray *effects;
	git_repository *repo;
	git_index *index;
	git_commit **tip; /* *tip is NULL before the first commit */
};

bool archive_accepts(const char *path)
{
	static const char *const bulk[] = {
		"/node_modules/", "/site-packages/", "/__pycache__/",     "/.venv/",
		"/.cache/",       "/.rustup/",       "/.cargo/registry/", "/go/pkg/mod/",
	};

	if (strlen(path) >= PATH_MAX || path_git_component(path))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(bulk); i++)
		if (strstr(path, bulk[i]))
			return false;
	return true;
}

/* Removes index entries in path's way: libgit2 may miss that a file and a directory swapped. */
static void make_room(git_index *index, const char *path)
{
	g_autofree char *above = g_strdup(path);

	git_index_remove_directory(index, path, 0);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		git_index_remove(index, above, 0);
	}
}

/* Puts version at path in the index, or removes path if it is no file or symlink. */
static int stage_version(const struct archive *archive, const char *path,
			 const struct version *version)
{
	git_index_entry entry = { .path = path + 1, .mode = GIT_FILEMODE_LINK };
	g_autoptr(GBytes) bytes = NULL;

	if (!version_has_content(version)) {
		git_index_remove(archive->index, entry.path, 0);
		return 0;
	}
	if (version_read(archive->store, version, &bytes) < 0) /* huge, or closed to its owner */
		return 0;
	if (S_ISREG(version->mode))
		entry.mode =
			version->mode & S_IXUSR ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;

	int rc = git_blob_create_from_buffer(&entry.id, archive->repo,
					     g_bytes_get_data(bytes, NULL) ?: "",
					     g_bytes_get_size(bytes));
	if (rc < 0)
		return rc;
	make_room(archive->index, entry.path);
	git_index_add(archive->index, &entry); /* This fails only for a name that git forbids. */
	return 0;
}

/* Puts the archived paths in the index, as they were before the steps or as they are now. */
static int stage_all(const struct archive *archive, bool is_before)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < archive->effects->len; i++) {
		const struct file_effect *effect = archive->effects->pdata[i];
		g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
		struct version version = effect->before;

		if (effect->archived &&
		    (is_before || version_of_real(&version, effect->path, strings) == 0))
			rc = stage_version(archive, effect->path, &version);
	}
	return rc;
}

/* Commits the index onto the tip, unless nothing differs. Moves no branch. */
static int commit(const struct archive *archive, const char *message)
{
	g_autoptr(git_signature) author = NULL;
	g_autoptr(git_tree) tree = NULL;
	git_commit *parent = *archive->tip;
	git_oid id;
	int rc = git_index_write_tree_to(&id, archive->index, archive->repo);

	if (rc < 0 || (parent ? git_oid_equal(&id, git_commit_tree_id(parent))
			      : git_index_entrycount(archive->index) == 0))
		return rc;
	rc = git_tree_lookup(&tree, archive->repo, &id)
		     ?: git_signature_now(&author, "cowfs", "cowfs@localhost");
	if (rc == 0)
		rc = git_commit_create_v(&id, archive->repo, NULL, author, author, NULL, message,
					 tree, parent ? 1 : 0, parent);
	if (rc < 0)
		return rc;
	g_clear_pointer(archive->tip, git_commit_free);
	return git_commit_lookup(archive->tip, archive->repo, &id);
}

/* Adds the two commits of an apply onto *id, which may be zero, unless they are there already. */
static int add_commits(git_repository *repo, const struct ws_workspace *ws,
		       const struct journal *journal, git_oid *id)
{
	g_autofree char *message = g_strdup_printf("%s\n\nWorkspace: %s\nRecord: %s\n",
						   journal->message, ws->name, journal->name);
	g_autoptr(git_index) index = NULL;
	g_autoptr(git_commit) tip = NULL;
	g_autoptr(git_tree) tree = NULL;
	int rc = git_index_new(&index);
	const struct archive archive = { ws->store, journal->effects, repo, index, &tip };

	if (rc == 0 && !git_oid_is_zero(id))
		rc = git_commit_lookup(&tip, repo, id) ?: git_commit_tree(&tree, tip);
	if (rc == 0 && tree)
		rc = git_index_read_tree(index, tree);
	if (rc < 0 || (tip && strcmp(git_commit_message(tip), message) == 0))
		return rc;
	rc = stage_all(&archive, true) ?: commit(&archive, "Record the files as they were\n");
	if (rc == 0)
		rc = stage_all(&archive, false) ?: commit(&archive, message);
	return rc == 0 && tip ? git_oid_cpy(id, git_commit_id(tip)) : rc;
}

static int open_or_init(git_repository **repo, const char *path)
{
	git_repository_init_options options = {
		.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
		.flags = GIT_REPOSITORY_INIT_BARE,
		.initial_head = BRANCH,
	};

	libgit2_start();
	remove_damaged_files(path);
	return git_repository_open_bare(repo, path) == 0
		       ? 0
		       : git_repository_init_ext(repo, path, &options);
}

static int write_objects_in(git_repository *repo, const char *dir)
{
	const int priority = 100; /* above the repository's own backends */
	g_autoptr(git_odb) odb = NULL;
	git_odb_backend *backend;
	int rc =
		git_repository_odb(&odb, repo) ?: git_odb_backend_loose(&backend, dir, -1, 0, 0, 0);

	return rc ?: git_odb_add_backend(odb, backend, priority);
}

static bool find_synced_tip(git_repository *repo, const char *path, git_oid *tip)
{
	g_autofree char *file = path_join(path, SYNCED_FILE);
	g_autofree char *synced = NULL;

	return git_reference_name_to_id(tip, repo, BRANCH) == 0 &&
	       g_file_get_contents(file, &synced, NULL, NULL) &&
	       g_str_has_prefix(synced, git_oid_tostr_s(tip));
}

/* Writes the ref by hand, since libgit2 syncs a ref only if it also syncs each object singly. */
static int move_branch(const char *path, const git_oid *tip, struct ws_error *err)
{
	g_autofree char *ref = path_join(path, BRANCH);
	g_autofree char *lock = g_strconcat(ref, ".lock", NULL);
	g_autofree char *synced = path_join(path, SYNCED_FILE);
	g_autofree char *line = g_strconcat(git_oid_tostr_s(tip), "\n", NULL);

	if (git_oid_is_zero(tip)) {
		unlink(ref);
		return 0;
	}
	int rc = write_file(lock, line, strlen(line)) ?: sync_path(lock);

	if (rc == 0)
		rc = rename(lock, ref) < 0 ? -errno : sync_parent(ref);
	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", ref);
	write_file(synced, line, strlen(line));
	return 0;
}

static int refuse_as_libgit2(const char *path, struct ws_error *err)
{
	return ws_refuse(err, EIO, "cannot add to the history in '%s': %s", path,
			 git_error_last() ? git_error_last()->message : "libgit2 failed");
}

/* Returns 1 if the history had to be repaired first. distrust checks it despite SYNCED_FILE. */
static int record_in(const char *path, const struct ws_workspace *ws, const struct journal *journal,
		     bool distrust, struct ws_error *err)
{
	g_autofree char *objects = path_join(path, "objects");
	scoped(quarantine) quarantine = NULL;
	g_autoptr(git_repository) repo = NULL;
	git_oid tip;
	int repaired = 0, rc;

	if (open_or_init(&repo, path) < 0)
		return refuse_as_libgit2(path, err);

	bool is_synced = !distrust && find_synced_tip(repo, path, &tip);

	if (!is_synced && (rc = sync_tree(path)) < 0)
		return ws_fail(err, rc, "cannot flush '%s'", path);
	if ((rc = quarantine_open(&quarantine, objects, err)) < 0)
		return rc;
	if (write_objects_in(repo, quarantine->dir) < 0 ||
	    (!is_synced && (repaired = repair_branch(repo, &tip)) < 0) ||
	    add_commits(repo, ws, journal, &tip) < 0)
		return refuse_as_libgit2(path, err);
	return quarantine_migrate(quarantine, err) ?: move_branch(path, &tip, err) ?: repaired;
}

static bool fits(const struct version *version)
{
	return version_has_content(version) && version->size <= MERGE_SIZE_MAX;
}

static bool has_archived(const GPtrArray *effects)
{
	for (guint i = 0; i < effects->len; i++) {
		const struct file_effect *effect = effects->pdata[i];

		if (effect->archived && (fits(&effect->before) || fits(&effect->after)))
			return true;
	}
	return false;
}

int archive_record(const struct ws_workspace *ws, const struct journal *journal, char **place,
		   struct ws_error *err)
{
	g_autofree char *path = path_join(ws->places.state, "history.git");

	if (!has_archived(journal->effects))
		return 0;
	int rc = dirs_make(path, err);
	if (rc < 0)
		return rc;

	scoped_fd dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0)
		return ws_fail(err, errno, "cannot lock the history in '%s'", path);
	/* We hold the flock, so a killed process left these. */
	unlinkat(dir, "HEAD.lock", 0);
	unlinkat(dir, "config.lock", 0);
	unlinkat(dir, BRANCH ".lock", 0);
	rc = record_in(path, ws, journal, false, NULL);
	if (rc < 0 && (rc = record_in(path, ws, journal, true, err)) < 0)
		return rc;
	*place = g_steal_pointer(&path);
	if (rc == 0)
		return 0;
	return ws_refuse(err, EUCLEAN,
			 "the history in '%s' was damaged, as by a power cut. It is repaired, and "
			 "lacks the versions that could not be read",
			 *place);
}
