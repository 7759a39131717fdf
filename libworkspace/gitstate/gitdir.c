#include "gitstate/gitdir.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "gitstate/refs.h"

#define PIN_SETTING "pin:"
/* Only the index and the packed refs grow with a repository. */
#define TABLE_SIZE_MAX ((int64_t)1024 * 1024 * 1024)
#define TEXT_SIZE_MAX ((int64_t)16 * 1024 * 1024)

/* The length of the repository's object ids in hex, according to its config. */
static size_t id_digits(const struct gitdir *gitdir)
{
	const char *dir = gitdir->repo->common_dir;
	g_autoptr(GBytes) config = NULL;

	gitdir_read(gitdir, gitdir_is_pinned(gitdir->diff, dir) ? SIDE_REAL : SIDE_VIEW, dir,
		    "config", &config, NULL);
	bool sha256 = config &&
		      g_regex_match_simple("^\\s*objectformat\\s*=\\s*sha256",
					   g_bytes_get_data(config, NULL) ?: "",
					   G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0);

	return sha256 ? SHA256_DIGITS : SHA1_DIGITS;
}

struct gitdir *gitdir_new(struct ws_workspace *ws, const struct layer_diff *diff,
			  struct git_repo *repo)
{
	struct gitdir *gitdir = g_new0(struct gitdir, 1);

	gitdir->ws = ws;
	gitdir->diff = diff;
	gitdir->repo = repo;
	gitdir->digits = id_digits(gitdir);
	return gitdir;
}

void gitdir_free(struct gitdir *gitdir)
{
	for (int side = 0; side < SIDES; side++) {
		g_free(gitdir->texts[side].head);
		g_free(gitdir->texts[side].packed);
	}
	g_clear_pointer(&gitdir->safe_repo, git_repo_free);
	if (gitdir->scratch)
		dirs_remove(gitdir->scratch);
	g_free(gitdir->scratch);
	git_repo_free(gitdir->repo);
	g_free(gitdir);
}

GPtrArray *gitdir_list_known(struct store *store)
{
	GPtrArray *dirs = store_settings(store, PIN_SETTING);

	for (guint i = 0; i < dirs->len; i++) {
		g_autofree char *key = dirs->pdata[i];

		dirs->pdata[i] = g_strdup(key + strlen(PIN_SETTING));
	}
	return dirs;
}

struct diff_scope *gitdirs_scope(struct store *store)
{
	g_autoptr(GPtrArray) dirs = gitdir_list_known(store);
	struct diff_scope *scope = diff_scope_new();

	for (guint i = 0; i < dirs->len; i++)
		diff_scope_add_tree(scope, dirs->pdata[i]);
	return scope;
}

void gitdir_add_known(struct store *store, const char *dir)
{
	g_autofree char *key = g_strconcat(PIN_SETTING, dir, NULL);

	store_set_setting(store, key, "0");
}

void gitdir_add_moved(const struct layer_diff *diff)
{
	g_autoptr(GPtrArray) dirs = gitdir_list_known(diff->store);

	for (guint i = 0; i < diff->moves->len; i++) {
		const struct move *move = &g_array_index(diff->moves, struct move, i);

		for (guint k = 0; k < dirs->len; k++) {
			if (!path_within(dirs->pdata[k], move->from))
				continue;
			g_autofree char *dir = path_rebase(dirs->pdata[k], move->from, move->to);

			gitdir_add_known(diff->store, dir);
		}
	}
}

bool gitdir_has_head(const struct layer_diff *diff, const char *dir)
{
	g_autofree char *path = path_join(dir, "HEAD");
	const struct diff_entry *head = layer_diff_find(diff, path);
	struct file_info info;

	return head && head->old.mode && head->new.mode &&real_stat(path, &info) == 0;
}

bool gitdir_is_pinned(const struct layer_diff *diff, const char *dir)
{
	g_autofree char *head = path_join(dir, "HEAD");
	g_autofree char *refs = path_join(dir, "refs"), *logs = path_join(dir, "logs");
	struct file_info info;

	if (layer_diff_find(diff, head))
		return gitdir_has_head(diff, dir);
	return (layer_diff_find(diff, refs) || layer_diff_find(diff, logs)) &&
	       real_stat(head, &info) == 0;
}

bool gitdir_uses_reftable(const struct git_repo *repo)
{
	g_autofree char *path = path_join(repo->common_dir, "reftable");

	return S_ISDIR(path_mode(path));
}

enum gitdir_content gitdir_classify(const char *inside)
{
	/* Group 2 is GITDIR_SEPARATE. The last line is what git derives from refs and packs. */
	static const char pattern[] =
		"^(worktrees/[^/]+/)?(?:(hooks|config|config\\.worktree|modules)|"
		"index|sharedindex\\.\\w+|refs|packed-refs|reftable|logs|\\w*HEAD|\\w*MSG|"
		"AUTO_MERGE|MERGE_\\w+|BISECT_\\w+|rebase-merge|rebase-apply|sequencer|"
		"gc\\.pid|gc\\.log|[^/]*\\.lock|"
		"info/refs|objects/info/(?:packs|commit-graphs?)|objects/pack/multi-pack-index[^/]*"
		")(?:/|$)";
	static GRegex *regex;
	g_autoptr(GMatchInfo) match = NULL;
	int start = -1;

	if (g_once_init_enter(&regex))
		g_once_init_leave(&regex, g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
						      0, NULL));
	if (!g_regex_match(regex, inside, 0, &match))
		return GITDIR_DATA;
	g_match_info_fetch_pos(match, 2, &start, NULL);
	return start < 0 ? GITDIR_STATE : GITDIR_SEPARATE;
}

bool gitdir_is_bare(const struct ws_workspace *ws, const char *dir)
{
	if (path_git_component(dir))
		return false;
	scoped(git_repo) project = git_repo_find(ws->project);

	return !project || !path_within(dir, project->common_dir);
}

/* Adds a struct gitdir for dir, if dir is pinned, is not bare and is not yet in gitdirs. */
static void add_pinned(GPtrArray *gitdirs, struct ws_workspace *ws, const struct layer_diff *diff,
		       const char *dir)
{
	for (guint i = 0; i < gitdirs->len; i++)
		if (!strcmp(((struct gitdir *)gitdirs->pdata[i])->repo->dir, dir))
			return;
	if (!gitdir_is_pinned(diff, dir) || gitdir_is_bare(ws, dir))
		return;
	/* A separate git directory does not always name its work tree, so try the project. */
	scoped(git_repo) project = git_repo_find(ws->project);
	bool is_project = project && !strcmp(project->dir, dir);

	g_ptr_array_add(gitdirs,
			gitdir_new(ws, diff,
				   is_project ? g_steal_pointer(&project) : git_repo_of_dir(dir)));
}

GPtrArray *gitdirs_pinned(struct ws_workspace *ws, const struct layer_diff *diff)
{
	g_autoptr(GPtrArray) dirs = gitdir_list_known(ws->store);
	GPtrArray *pinned = g_ptr_array_new_with_free_func((GDestroyNotify)gitdir_free);

	for (guint i = 0; i < dirs->len; i++) {
		g_autoptr(GPtrArray) linked = diff_entries_below(diff, dirs->pdata[i], "worktrees");

		add_pinned(pinned, ws, diff, dirs->pdata[i]);
		for (guint k = 0; k < linked->len; k++) {
			const struct diff_entry *entry = linked->pdata[k];
			g_autofree char *above = path_parent(entry->path);

			if (!strcmp(path_below(above, dirs->pdata[i]) ?: "", "worktrees"))
				add_pinned(pinned, ws, diff, entry->path);
		}
	}
	return pinned;
}

GPtrArray *diff_entries_below(const struct layer_diff *diff, const char *dir, const char *name)
{
	g_autofree char *path = *name ? path_join(dir, name) : g_strdup(dir);
	GPtrArray *found = g_ptr_array_new();

	for (size_t i = layer_diff_position(diff, path); i < diff->entries->len; i++) {
		struct diff_entry *entry = diff->entries->pdata[i];

		if (!path_within(entry->path, path))
			break;
		g_ptr_array_add(found, entry);
	}
	return found;
}

bool diff_entry_differs(const struct layer_diff *diff, const struct diff_entry *entry)
{
	bool had_data = entry->old.mode && !S_ISDIR(entry->old.mode);
	bool has_data = entry->new.mode && !S_ISDIR(entry->new.mode);

	if (!had_data || !has_data)
		return had_data != has_data;
	return !version_identical(&entry->old, &entry->new) &&
	       version_same_data(diff->store, &entry->old, &entry->new) != 1;
}

const struct diff_entry *gitdir_pending(const struct gitdir *gitdir, const char *relative)
{
	g_autofree char *path = path_join(gitdir->repo->top, relative);
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);
	bool is_chmod =
		entry && S_ISREG(entry->new.mode) && (entry->old.mode ^ entry->new.mode) & S_IXUSR;

	return is_chmod || (entry && diff_entry_differs(gitdir->diff, entry)) ? entry : NULL;
}

int gitdir_open(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		const char *name)
{
	g_autofree char *path = path_join(dir, name);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);
	struct version version = { 0 };
	int rc = 0;

	if (side == SIDE_REAL)
		rc = version_of_real(&version, path, strings);
	else if (entry)
		version = side == SIDE_VIEW ? entry->new : entry->old;
	else
		rc = layer_diff_view(gitdir->diff, path, &version);
	if (rc < 0)
		return rc;
	return S_ISREG(version.mode) ? version_open(gitdir->diff->store, &version) : -ENOENT;
}

/* Reads the whole file. Checks the size first, since reading up to the limit is slow. */
static int read_limited(int fd, const char *name, GBytes **out)
{
	bool is_table = strcmp(name, "index") == 0 || strcmp(name, "packed-refs") == 0;
	int64_t limit = is_table ? TABLE_SIZE_MAX : TEXT_SIZE_MAX;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return -errno;
	return st.st_size > limit ? -EFBIG : read_to_end(fd, limit, out);
}

int gitdir_read(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		const char *name, GBytes **out, struct ws_error *err)
{
	scoped_fd fd = gitdir_open(gitdir, side, dir, name);

	*out = NULL;
	if (real_is_missing(fd) || (fd == -ESTALE && side != SIDE_VIEW))
		return 0;
	int rc = fd < 0 ? fd : read_limited(fd, name, out);

	return rc < 0 ? ws_fail(err, rc, "cannot read '%s/%s' in the workspace", dir, name) : 0;
}

int gitdir_read_lines(const struct gitdir *gitdir, enum gitdir_side side, const char *dir,
		      const char *name, char ***lines, struct ws_error *err)
{
	g_autoptr(GBytes) bytes = NULL;
	int rc = gitdir_read(gitdir, side, dir, name, &bytes, err);

	*lines = g_strsplit_set(bytes ? g_bytes_get_data(bytes, NULL) ?: "" : "", "\n", 0);
	return rc;
}

const char *gitdir_scratch(struct gitdir *gitdir, struct ws_error *err)
{
	if (!gitdir->scratch && ws_make_scratch(gitdir->ws, &gitdir->scratch, err) < 0)
		return NULL;
	return gitdir->scratch;
}

#define POINTER "gitdir: "

/* The diff entry of dir/name if only the view has that path; else NULL. */
static const struct diff_entry *find_added(const struct layer_diff *diff, const char *dir,
					   const char *name)
{
	g_autofree char *path = path_join(dir, name);
	const struct diff_entry *entry = layer_diff_find(diff, path);

	return entry && !entry->old.mode && entry->new.mode ? entry : NULL;
}

bool created_at(const struct layer_diff *diff, const char *dir)
{
	return find_added(diff, dir, ".git") != NULL;
}

/* The git directory that the .git at entry is or points to, as a submodule's does; or NULL. */
static char *git_dir_of(const struct layer_diff *diff, const char *top,
			const struct diff_entry *entry)
{
	g_autoptr(GBytes) bytes = NULL;

	if (S_ISDIR(entry->new.mode))
		return g_strdup(entry->path);
	if (!S_ISREG(entry->new.mode) || version_read(diff->store, &entry->new, &bytes) < 0)
		return NULL;
	g_autofree char *text = g_strchomp(g_strdup(g_bytes_get_data(bytes, NULL) ?: ""));

	return g_str_has_prefix(text, POINTER)
		       ? g_canonicalize_filename(text + strlen(POINTER), top)
		       : NULL;
}

/* Whether path is only a real file below a directory that the sandbox renamed. */
static bool was_moved(const struct layer_diff *diff, const char *path)
{
	for (guint i = 0; i < diff->moves->len; i++) {
		const struct move *move = &g_array_index(diff->moves, struct move, i);
		g_autofree char *origin = path_within(path, move->to)
						  ? path_rebase(path, move->to, move->from)
						  : NULL;
		struct file_info info;

		if (origin && real_stat(origin, &info) == 0)
			return true;
	}
	return false;
}

struct gitdir *created_open(struct ws_workspace *ws, const struct layer_diff *diff, const char *top)
{
	const struct diff_entry *entry = find_added(diff, top, ".git");
	g_autofree char *dir = entry ? git_dir_of(diff, top, entry) : NULL;

	if (!dir || gitdir_is_bare(ws, dir) || path_git_component(top) ||
	    !find_added(diff, dir, "HEAD") || !find_added(diff, dir, "objects") ||
	    was_moved(diff, entry->path))
		return NULL;
	return gitdir_new(ws, diff, git_repo_new(top, dir));
}

GPtrArray *created_list(struct ws_workspace *ws, const struct layer_diff *diff)
{
	GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)gitdir_free);

	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];

		if (strcmp(path_name(entry->path), ".git"))
			continue;
		g_autofree char *top = path_parent(entry->path);
		struct gitdir *gitdir = created_open(ws, diff, top);

		if (gitdir)
			g_ptr_array_add(found, gitdir);
	}
	return found;
}

int created_mark(struct gitdir *gitdir, char **mark, struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(gitdir->repo->top);
	g_autoptr(GHashTable) refs = NULL;
	scoped_head head = { 0 };
	int rc = refs_head(gitdir, SIDE_VIEW, &head, err);

	if (rc < 0 || (rc = refs_list(gitdir, SIDE_VIEW, &refs, err)) < 0)
		return rc;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(refs), (GCompareFunc)strcmp);

	g_string_append_printf(text, "\n%s\n", head.ref ?: head.id);
	for (const GList *name = names; name; name = name->next)
		g_string_append_printf(text, "%s %s\n", (char *)name->data,
				       (char *)g_hash_table_lookup(refs, name->data));
	*mark = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, text->len);
	return 0;
}
