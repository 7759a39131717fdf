#include "session/registry.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/sync.h"
#include "git/ignore.h"
#include "git/index.h"
#include "session/daemon.h"
#include "session/identity.h"
#include <stdio.h>

#define NAME_BYTES_MAX 100
#define STEM_BYTES_MAX 32
#define PUNCTUATION "._-+@"
#define HASH_DIGITS 8

static bool name_is_valid(const char *name)
{
	if (!*name || strchr(".-", *name) || strlen(name) > NAME_BYTES_MAX ||
	    !g_utf8_validate(name, -1, NULL))
		return false;
	for (; *name; name = g_utf8_next_char(name))
		if (!g_unichar_isalnum(g_utf8_get_char(name)) && !strchr(PUNCTUATION, *name))
			return false;
	return true;
}

static int name_check(const char *name, struct ws_error *err)
{
	if (name_is_valid(name))
		return 0;
	ws_refuse(err, EINVAL, "cannot use '%.200s' as the name of a workspace", name);
	ws_hint(err, "Use up to %d letters, digits and %s, with no dot or dash at the start.",
		NAME_BYTES_MAX, PUNCTUATION);
	return -EINVAL;
}

static char *hash_of(const char *project)
{
	char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

	hash[HASH_DIGITS] = '\0';
	return hash;
}

char *name_in_full(const char *name, const char *project)
{
	g_autofree char *hash = hash_of(project ?: "");

	return g_strconcat(name, "=", hash, NULL);
}

char *name_in_short(const char *name)
{
	const char *mark = strrchr(name, '=');
	bool is_full = mark && strlen(mark + 1) == HASH_DIGITS &&
		       strspn(mark + 1, "0123456789abcdef") == HASH_DIGITS;

	return is_full ? g_strndup(name, mark - name) : g_strdup(name);
}

char *name_of_project(const char *project)
{
	const char *last = path_name(project);
	g_autofree char *stem = g_strndup(last + strspn(last, ".-"), STEM_BYTES_MAX);
	g_autofree char *hash = hash_of(project);

	g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS PUNCTUATION, '_');
	return g_strdup_printf("%s-%s", *stem ? stem : "project", hash);
}

static bool has_workspace(const struct places *places, const char *project)
{
	g_autofree char *name = name_of_project(project);
	g_autofree char *dir = ws_directory(places, name);

	return access(dir, F_OK) == 0;
}

/*
 * Returns the nearest directory, from here upwards, that has a default workspace; here if none has.
 * The search stops below home, or a workspace made in home would take in every project.
 */
static char *project_without_git(const struct places *places, const char *here)
{
	g_autofree char *dir = g_strdup(here);

	while (!path_within(places->home, dir)) {
		if (has_workspace(places, dir))
			return g_steal_pointer(&dir);

		g_autofree char *child = dir;
		dir = path_parent(child);
	}
	return g_strdup(here);
}

/*
 * Whether repo, which contains here, is its project. A dotfiles repository over all of home is so
 * only if no nearer directory has a workspace, and it has one itself or tracks a file below here.
 */
static bool is_project_of(const struct places *places, const struct git_repo *repo,
			  const char *here)
{
	if (strcmp(here, repo->top) == 0 || !git_ignores_home(repo, places->home))
		return true;
	g_autofree char *plain = project_without_git(places, here);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(index_file) index = NULL;

	if (has_workspace(places, plain))
		return false;
	g_ptr_array_add(paths, (char *)path_below(here, repo->top));
	return has_workspace(places, repo->top) ||
	       index_read(&index, repo, NULL, paths, NULL) < 0 ||
	       index_tracks(index, paths->pdata[0]);
}

static struct git_repo *project_repo(const struct places *places, const char *here)
{
	scoped(git_repo) repo = git_repo_find(here);

	return repo && is_project_of(places, repo, here) ? g_steal_pointer(&repo) : NULL;
}

int project_find(const struct places *places, char **project, struct ws_error *err)
{
	g_autofree char *here = getcwd(NULL, 0);

	if (!here)
		return ws_fail(err, errno, "cannot find the current directory");

	scoped(git_repo) repo = project_repo(places, here);
	*project = repo ? g_strdup(repo->top) : project_without_git(places, here);
	return 0;
}

/* Whether the current directory is in project, and in no other repository. */
static bool project_is_here(const struct places *places, const char *project)
{
	g_autofree char *here = getcwd(NULL, 0);

	if (!here || !project)
		return false;
	scoped(git_repo) repo = project_repo(places, here);

	if (repo)
		return strcmp(repo->top, project) == 0;
	/* A project that contains home does not extend to its subdirectories. */
	return path_within(places->home, project) ? strcmp(here, project) == 0
						  : path_within(here, project);
}

bool ws_is_here(const struct ws_workspace *ws)
{
	return project_is_here(&ws->places, ws->project);
}

/* Another project is a repository, or a directory that has a workspace. */
bool ws_is_foreign(const struct ws_workspace *ws)
{
	const struct places *places = &ws->places;
	g_autofree char *here = getcwd(NULL, 0);
	g_autoptr(GPtrArray) ids = NULL;

	if (!here || !ws->project || ws_is_here(ws))
		return false;
	scoped(git_repo) repo = project_repo(places, here);
	bool in_project = repo;

	if (!repo)
		ws_ids(places, &ids, NULL);
	for (guint i = 0; ids && !in_project && i < ids->len; i++) {
		g_autofree char *other = ws_read_project(places, ids->pdata[i]);

		in_project = project_is_here(places, other);
	}
	return in_project;
}

static char *registry_of(const struct places *places)
{
	return path_join(places->state, "workspaces");
}

char *ws_directory(const struct places *places, const char *id)
{
	g_autofree char *registry = registry_of(places);

	return path_join(registry, id);
}

char *ws_content_home(const struct places *places)
{
	return path_join(places->state, "content");
}

char *ws_tmp(const struct ws_workspace *ws)
{
	return path_join(ws->dir, "tmp");
}

int ws_ids(const struct places *places, GPtrArray **ids, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autoptr(GPtrArray) all = NULL;
	int rc = real_list(registry, &all);

	if (rc < 0 && rc != -ENOENT) {
		ws_fail(err, rc, "cannot list '%s'", registry);
		return rc;
	}
	*ids = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; all && i < all->len; i++) {
		g_autofree char *name = name_in_short(all->pdata[i]);

		if (name_is_valid(name))
			g_ptr_array_add(*ids, g_strdup(all->pdata[i]));
	}
	g_ptr_array_sort(*ids, path_compare_elements);
	return 0;
}

char *ws_read_project(const struct places *places, const char *id)
{
	g_autofree char *dir = ws_directory(places, id);
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autofree char *project = NULL;

	if (!g_file_get_contents(file, &project, NULL, NULL) || project[0] != '/')
		return NULL;
	return g_steal_pointer(&project);
}

int ws_resolve(const struct places *places, const char *name, char **id, struct ws_error *err)
{
	g_autofree char *wanted = name_in_short(name);
	g_autoptr(GString) choices = g_string_new(NULL);
	g_autoptr(GPtrArray) ids = NULL;
	const char *own = NULL, *any = NULL;
	size_t own_length = 0, count = 0;
	int rc = name_check(wanted, err) ?: ws_ids(places, &ids, err);

	if (rc != 0)
		return rc;
	for (guint i = 0; i < ids->len; i++) {
		g_autofree char *candidate = name_in_short(ids->pdata[i]);

		if (strcmp(candidate, wanted) != 0)
			continue;
		g_autofree char *project = ws_read_project(places, ids->pdata[i]);
		g_autofree char *full = name_in_full(wanted, project);

		if (strcmp(name, wanted) != 0 && strcmp(name, full) != 0)
			continue;
		any = ids->pdata[i];
		g_string_append_printf(choices, "%s'%s' (-w %s)", count++ ? ", " : "",
				       project ?: "?", full);
		/* Projects without git can nest, and the innermost wins. */
		if (project && project_is_here(places, project) && strlen(project) > own_length) {
			own = any;
			own_length = strlen(project);
		}
	}
	if (own || count <= 1) {
		*id = g_strdup(own ?: any);
		return 0;
	}
	ws_refuse(err, ENOTUNIQ, "cannot tell which workspace '%s' is meant: there is one in %s",
		  name, choices->str);
	ws_hint(err, "Go to its project, or give the full name. 'cowfs fork %s' makes one here.",
		wanted);
	return -ENOTUNIQ;
}

static int write_project(const char *dir, const char *project, struct ws_error *err)
{
	g_autofree char *file = path_join(dir, PROJECT_FILE);
	g_autoptr(GError) error = NULL;

	if (g_file_set_contents_full(file, project, -1,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				     0600, &error)) {
		identity_save(dir, project);
		return 0;
	}
	return ws_refuse(err, EIO, "cannot record the workspace's project: %s", error->message);
}

/* Renames the directory temporary to id. -EEXIST, with no message, if id is taken. */
static int move_to(const char *temporary, const struct places *places, const char *id,
		   struct ws_error *err)
{
	g_autofree char *dir = ws_directory(places, id);

	if (rename(temporary, dir) == 0) {
		sync_parent(dir);
		return 0;
	}
	if (errno == ENOTEMPTY || errno == EEXIST)
		return -EEXIST;
	return ws_fail(err, errno, "cannot create '%s'", dir);
}

/* Uses the short name as the id, or the full name if another project has the short one. */
static int move_into_place(const char *temporary, const struct places *places, const char *name,
			   const char *project, struct ws_error *err)
{
	g_autofree char *full = name_in_full(name, project);
	g_autofree char *full_dir = ws_directory(places, full);
	int rc = access(full_dir, F_OK) == 0 ? -EEXIST : move_to(temporary, places, name, err);
	g_autofree char *owner = rc == -EEXIST ? ws_read_project(places, name) : NULL;

	if (owner && strcmp(owner, project) != 0)
		rc = move_to(temporary, places, full, err);
	if (rc == -EEXIST)
		ws_refuse(err, rc, "cannot create the workspace '%s': it exists already", name);
	return rc;
}

int ws_create(const struct places *places, const char *name, const char *project, ws_filler *fill,
	      void *context, struct ws_error *err)
{
	g_autofree char *registry = registry_of(places);
	g_autofree char *temporary = NULL;
	int rc = name_check(name, err) ?: dirs_make_temporary(registry, &temporary, err);

	if (rc != 0)
		return rc;
	chmod(places->state, 0700);
	rc = write_project(temporary, project, err);
	if (rc == 0)
		rc = fill(temporary, context, err);
	if (rc == 0)
		rc = move_into_place(temporary, places, name, project, err);
	if (rc < 0)
		dirs_remove(temporary);
	return rc;
}

int ws_set_project(struct ws_workspace *ws, const char *project, struct ws_error *err)
{
	g_autofree char *old_default = name_of_project(ws->project);
	g_autofree char *new_default = name_of_project(project);

	/* If the new place has a default workspace already, this one keeps its name. */
	g_clear_pointer(&ws->store, store_close);
	if (strcmp(ws->id, old_default) == 0 &&
	    move_to(ws->dir, &ws->places, new_default, err) == 0) {
		g_free(ws->dir);
		g_free(ws->name);
		ws->dir = ws_directory(&ws->places, new_default);
		ws->name = g_steal_pointer(&new_default);
	}
	return write_project(ws->dir, project, err);
}

/* Renames the directory first, so that no verb finds half a workspace, unless the disk is full. */
static int remove_directory(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *registry = registry_of(&ws->places);
	g_autofree char *doomed = NULL;
	int rc = dirs_make_temporary(registry, &doomed, NULL);

	bool is_renamed = rc == 0 && rename(ws->dir, doomed) == 0;

	if (!is_renamed)
		rc = dirs_remove(ws->dir);
	/* The locks are open files, which would linger. */
	ws_unlock_writing(ws);
	ws_unlock(ws);
	if (is_renamed || dirs_linger(rc))
		rc = dirs_remove(is_renamed ? doomed : ws->dir);
	/* What another program has open goes when a workspace is next made or removed. */
	if (is_renamed && dirs_linger(rc))
		return 0;
	return rc < 0 ? ws_fail(err, rc, "cannot remove '%s'", ws->dir) : 0;
}

int ws_remove(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	g_clear_pointer(&ws->store, store_close);
	rc = daemon_ask(ws, MESSAGE(ASK_INFO), NULL, NULL, err);
	if (rc == 0)
		rc = ws_refuse(err, EBUSY, "cannot remove '%s': it is in use", ws->name);
	else if (rc == -ESRCH)
		return remove_directory(ws, err);
	ws_unlock_writing(ws);
	return rc;
}
