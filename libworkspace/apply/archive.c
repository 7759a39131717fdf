#include "apply/archive.h"

#include "base/dirs.h"
#include "base/path.h"
#include "changes/libgit2.h"

#include <limits.h>
#include <sys/file.h>

#define BRANCH "main"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)

/* The static functions here return libgit2's error codes. */
struct archive {
	struct store *store;
	const GPtrArray *effects;
	git_repository *repo;
	git_index *index;
	git_commit **tip; /* to NULL before the first commit */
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

/* libgit2 does not always notice that a file and a directory have swapped. */
static void make_room(git_index *index, const char *path)
{
	g_autofree char *above = g_strdup(path);

	git_index_remove_directory(index, path, 0);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		git_index_remove(index, above, 0);
	}
}

static int enter(const struct archive *archive, const char *path, const struct version *version)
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

static int enter_all(const struct archive *archive, bool is_before)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < archive->effects->len; i++) {
		const struct effect *effect = archive->effects->pdata[i];
		g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
		struct version version = effect->before;

		if (effect->archived &&
		    (is_before || version_of_real(&version, effect->path, strings) == 0))
			rc = enter(archive, effect->path, &version);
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

static int load_tip(const struct archive *archive)
{
	g_autoptr(git_tree) tree = NULL;
	git_oid id;
	int rc = git_reference_name_to_id(&id, archive->repo, "refs/heads/" BRANCH);

	if (rc < 0)
		return rc == GIT_ENOTFOUND ? 0 : rc;
	rc = git_commit_lookup(archive->tip, archive->repo, &id)
		     ?: git_commit_tree(&tree, *archive->tip);
	return rc ?: git_index_read_tree(archive->index, tree);
}

static int add_commits(const struct archive *archive, const struct ws_workspace *ws,
		       const struct journal *journal)
{
	g_autofree char *message = g_strdup_printf("%s\n\nWorkspace: %s\nRecord: %s\n",
						   journal->message, ws->name, journal->name);
	g_autoptr(git_reference) branch = NULL;
	int rc = load_tip(archive);

	if (rc < 0 || (*archive->tip && strcmp(git_commit_message(*archive->tip), message) == 0))
		return rc;
	rc = enter_all(archive, true) ?: commit(archive, "Record the files as they were\n");
	if (rc == 0)
		rc = enter_all(archive, false) ?: commit(archive, message);
	if (rc < 0 || !*archive->tip)
		return rc;
	return git_reference_create(&branch, archive->repo, "refs/heads/" BRANCH,
				    git_commit_id(*archive->tip), true, NULL);
}

/* The caller's lock keeps out other writers, so git's own are those of one that was killed. */
static void clear_locks(int dir)
{
	static const char *const locks[] = { "HEAD.lock", "config.lock",
					     "refs/heads/" BRANCH ".lock" };

	for (size_t i = 0; i < G_N_ELEMENTS(locks); i++)
		unlinkat(dir, locks[i], 0);
}

static int record_in(const char *path, const struct ws_workspace *ws, const struct journal *journal)
{
	git_repository_init_options options = {
		.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
		.flags = GIT_REPOSITORY_INIT_BARE,
		.initial_head = BRANCH,
	};
	g_autoptr(git_repository) repo = NULL;
	g_autoptr(git_index) index = NULL;
	g_autoptr(git_commit) tip = NULL;

	libgit2_start();
	if (git_repository_open_bare(&repo, path) < 0 &&
	    git_repository_init_ext(&repo, path, &options) < 0)
		return GIT_ERROR;
	if (git_index_new(&index) < 0)
		return GIT_ERROR;
	return add_commits(&(struct archive){ ws->store, journal->effects, repo, index, &tip }, ws,
			   journal);
}

static bool fits(const struct version *version)
{
	return version_has_content(version) && version->size <= MERGE_SIZE_MAX;
}

static bool has_archived(const GPtrArray *effects)
{
	for (guint i = 0; i < effects->len; i++) {
		const struct effect *effect = effects->pdata[i];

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
	clear_locks(dir);
	if (record_in(path, ws, journal) < 0)
		return ws_refuse(err, EIO, "cannot add to the history in '%s': %s", path,
				 git_error_last() ? git_error_last()->message : "libgit2 failed");
	*place = g_steal_pointer(&path);
	return 0;
}
