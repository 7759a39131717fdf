#include "gitstate/safe_repo.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/sync.h"

#include <stdio.h>

static int write_text(const char *dir, const char *name, const char *text, struct ws_error *err)
{
	g_autofree char *path = path_join(dir, name);
	g_autofree char *parent = path_parent(path);
	int rc = dirs_make(parent, NULL) ?: write_file(path, text, strlen(text));

	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", path) : 0;
}

/* Makes path a symlink to the open file source (a pack may be huge), or else a copy of it. */
static int link_or_copy(const char *path, int source)
{
	g_autofree char *name = g_file_read_link(fd_path(source).text, NULL);
	struct stat st;

	if (name && fstat(source, &st) == 0 && st.st_nlink)
		return symlink(name, path) < 0 ? -errno : 0;
	return copy_to_new(path, 0666, source);
}

/* Makes one side's from/name readable at path. Does nothing if that side lacks the file. */
static int expose(const struct gitdir *gitdir, enum gitdir_side side, const char *from,
		  const char *name, const char *path, struct ws_error *err)
{
	g_autofree char *parent = path_parent(path);
	scoped_fd source = gitdir_open(gitdir, side, from, name);

	if (real_is_missing(source) || source == -ESTALE)
		return 0;
	int rc = source < 0 ? source : dirs_make(parent, NULL);

	if (rc >= 0)
		rc = link_or_copy(path, source);
	if (rc < 0 && rc != -EEXIST)
		return ws_fail(err, rc, "cannot read '%s/%s' in the workspace", from, name);
	return 0;
}

/* Whether entry is only a link to a real loose object, which the alternate provides anyway. */
static bool is_real_object(const struct diff_entry *entry, const char *name)
{
	return g_str_has_prefix(name, "objects/") && !g_str_has_prefix(name, "objects/pack/") &&
	       entry->new.content &&
	       entry->new.content == entry->old.content &&access(entry->path, F_OK) == 0;
}

/* Exposes in to each file of the layer below from/within whose path below from matches pattern. */
static int expose_matching(const struct gitdir *gitdir, enum gitdir_side side, const char *from,
			   const char *within, const char *pattern, const char *to,
			   struct ws_error *err)
{
	g_autoptr(GRegex) regex =
		g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, from, within);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *name = path_below(entry->path, from);
		g_autofree char *path = path_join(to, name);

		if (!is_real_object(entry, name) && g_regex_match(regex, name, 0, NULL))
			rc = expose(gitdir, side, from, name, path, err);
	}
	return rc;
}

/* Creates an empty git directory, for which git reads no global or system config. */
static int make_repo(struct gitdir *gitdir, const char *name, const char *extensions,
		     struct git_repo **out, struct ws_error *err)
{
	const char *scratch = gitdir_scratch(gitdir, err);

	if (!scratch)
		return -EIO;
	g_autofree char *dir = path_join(scratch, name);
	g_autofree char *config = g_strdup_printf(
		"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = %s\n%s",
		gitdir->digits == SHA256_DIGITS ? "sha256" : "sha1", extensions);
	int rc = write_text(dir, "config", config, err);

	if (rc < 0 || (rc = write_text(dir, "HEAD", "ref: refs/heads/none\n", err)) < 0 ||
	    (rc = write_text(dir, "refs/.keep", "", err)) < 0 ||
	    (rc = write_text(dir, "objects/info/alternates", "", err)) < 0)
		return rc;
	*out = git_repo_new(dir, dir);
	git_repo_setenv(*out, "GIT_CONFIG_GLOBAL", "/dev/null");
	git_repo_setenv(*out, "GIT_CONFIG_NOSYSTEM", "1");
	return 0;
}

int gitdir_copy_shallow(const struct gitdir *gitdir, const char *dir, struct ws_error *err)
{
	g_autoptr(GString) checked = g_string_new(NULL);
	g_auto(GStrv) lines = NULL;
	int rc = gitdir_read_lines(gitdir, SIDE_VIEW, gitdir->repo->common_dir, "shallow", &lines,
				   err);

	for (char **line = lines; *line; line++)
		if (is_object_id(*line, gitdir->digits))
			g_string_append_printf(checked, "%.*s\n", (int)gitdir->digits, *line);
	return checked->len ? write_text(dir, "shallow", checked->str, err) : rc;
}

/* Gives the safe repo in dir the sandbox's objects, and any real ones as an alternate. */
static int add_objects(const struct gitdir *gitdir, const char *dir, struct ws_error *err)
{
	const char *common = gitdir->repo->common_dir;
	g_autofree char *objects = path_join(common, "objects");
	g_autofree char *escaped = g_strescape(objects, NULL);
	g_autofree char *line = g_strdup_printf("\"%s\"\n", escaped);
	int rc = gitdir_copy_shallow(gitdir, dir, err);

	if (rc >= 0 && gitdir_is_pinned(gitdir->diff, gitdir->repo->dir))
		rc = write_text(dir, "objects/info/alternates", line, err);
	if (rc < 0)
		return rc;
	return expose_matching(gitdir, SIDE_VIEW, common, "objects",
			       "^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|"
			       "pack/[a-z]{1,9}-[0-9a-f]{40,64}\\.(pack|idx))$",
			       dir, err);
}

int safe_repo_open(struct gitdir *gitdir, struct ws_error *err)
{
	scoped(git_repo) repo = NULL;

	if (gitdir->safe_repo)
		return 0;
	int rc = make_repo(gitdir, "shadow", "", &repo, err) ?: add_objects(gitdir, repo->dir, err);

	if (rc == 0)
		gitdir->safe_repo = g_steal_pointer(&repo);
	return rc;
}

int safe_repo_index(struct gitdir *gitdir, enum gitdir_side side, char **path, struct ws_error *err)
{
	const char *from = gitdir->repo->dir;
	int rc = safe_repo_open(gitdir, err);

	if (rc < 0)
		return rc;
	*path = g_strdup_printf("%s/index-%d", gitdir->safe_repo->dir, side);
	rc = expose_matching(gitdir, side, from, "", "^sharedindex\\.[0-9a-f]{40,64}$",
			     gitdir->safe_repo->dir, err);
	return rc < 0 ? rc : expose(gitdir, side, from, "index", *path, err);
}

/* Exposes the reftables of from in to. tables.list is rewritten with only the harmless names. */
static int expose_reftables(const struct gitdir *gitdir, enum gitdir_side side, const char *from,
			    const char *to, struct ws_error *err)
{
	g_autoptr(GString) checked = g_string_new(NULL);
	g_auto(GStrv) lines = NULL;
	int rc = gitdir_read_lines(gitdir, side, from, "reftable/tables.list", &lines, err);

	for (char **line = lines; rc >= 0 && *line; line++) {
		g_autofree char *name = g_strconcat("reftable/", *line, NULL);
		g_autofree char *path = path_join(to, name);

		if (!g_regex_match_simple("^[0-9a-fx-]{1,99}\\.(ref|log)$", *line, G_REGEX_RAW, 0))
			continue;
		g_string_append_printf(checked, "%s\n", *line);
		rc = expose(gitdir, side, from, name, path, err);
	}
	return rc < 0 ? rc : write_text(to, "reftable/tables.list", checked->str, err);
}

int safe_repo_reftable(struct gitdir *gitdir, enum gitdir_side side, struct git_repo **out,
		       struct ws_error *err)
{
	const struct git_repo *repo = gitdir->repo;
	g_autofree char *name = g_strdup_printf("refs-%d", side);
	int rc = safe_repo_open(gitdir, err);

	if (rc < 0 || (rc = make_repo(gitdir, name, "refstorage = reftable\n", out, err)) < 0)
		return rc;
	g_autofree char *objects = path_join(gitdir->safe_repo->dir, "objects");

	git_repo_setenv(*out, "GIT_OBJECT_DIRECTORY", objects);
	rc = expose_reftables(gitdir, side, repo->common_dir, (*out)->dir, err);
	if (rc < 0 || !strcmp(repo->dir, repo->common_dir))
		return rc;

	/* A linked work tree has its HEAD in tables of its own. */
	g_free((*out)->dir);
	(*out)->dir = path_join((*out)->common_dir, "worktrees/linked");
	if ((rc = write_text((*out)->dir, "commondir", "../..\n", err)) < 0 ||
	    (rc = write_text((*out)->dir, "HEAD", "ref: refs/heads/none\n", err)) < 0)
		return rc;
	return expose_reftables(gitdir, side, repo->dir, (*out)->dir, err);
}

int copy_checked(struct store *store, const struct version *version, const char *sum,
		 const char *path, mode_t mode, bool durably)
{
	g_autofree char *parent = path_parent(path);
	g_autofree char *partial = g_strconcat(path, ".cowfs", NULL);

	if (version_holes(store, version) > HOLES_MAX)
		return -EFBIG;
	if (g_mkdir_with_parents(parent, 0777) < 0)
		return -errno;
	scoped_fd source = version_open(store, version);

	unlink(partial);
	int rc = source < 0 ? source : copy_to_new(partial, mode, source);

	if (rc >= 0 && !file_has_sha256(partial, sum))
		rc = 1;
	if (rc == 0 && durably)
		rc = sync_path(partial);
	if (rc == 0 && rename(partial, path) < 0)
		rc = -errno;
	unlink(partial);
	return rc;
}

int gitdir_copy_lfs(const struct gitdir *gitdir, const char *dir, struct ws_error *err)
{
	g_autoptr(GPtrArray) entries =
		diff_entries_below(gitdir->diff, gitdir->repo->common_dir, "lfs/objects");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *id = path_name(entry->path);

		if (!S_ISREG(entry->new.mode) || !is_object_id(id, SHA256_DIGITS) ||
		    id[SHA256_DIGITS])
			continue;
		g_autofree char *path =
			g_strdup_printf("%s/lfs/objects/%.2s/%.2s/%s", dir, id, id + 2, id);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			continue;
		int rc = copy_checked(gitdir->diff->store, &entry->new, id, path, 0666, false);

		if (rc < 0)
			return ws_fail(err, rc, "cannot copy the Git LFS object %s to '%s'", id,
				       dir);
	}
	return 0;
}
