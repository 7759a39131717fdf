#include "session/names.h"

#include "base/path.h"
#include "git/ignore.h"
#include "git/index.h"
#include "session/registry.h"

#define NAME_BYTES_MAX 100
#define STEM_BYTES_MAX 32
#define PUNCTUATION "._-+@"
#define HASH_DIGITS 8

bool name_is_valid(const char *name)
{
	if (!*name || strchr(".-", *name) || strlen(name) > NAME_BYTES_MAX ||
	    !g_utf8_validate(name, -1, NULL))
		return false;
	for (; *name; name = g_utf8_next_char(name))
		if (!g_unichar_isalnum(g_utf8_get_char(name)) && !strchr(PUNCTUATION, *name))
			return false;
	return true;
}

int name_check(const char *name, struct ws_error *err)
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

/* Without git, only a workspace tells where a project begins. Home's does not claim all in it. */
static char *plain_project(const struct places *places, const char *here)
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

/* A repository of dotfiles claims a directory only if it tracks something there. */
static bool claims(const struct places *places, const struct git_repo *repo, const char *here)
{
	if (strcmp(here, repo->top) == 0 || !git_ignores_home(repo, places->home))
		return true;
	g_autofree char *plain = plain_project(places, here);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(index_file) index = NULL;

	if (has_workspace(places, plain))
		return false;
	g_ptr_array_add(paths, (char *)path_below(here, repo->top));
	return has_workspace(places, repo->top) ||
	       index_read(&index, repo, NULL, paths, NULL) < 0 ||
	       index_holds(index, paths->pdata[0]);
}

static struct git_repo *project_repo(const struct places *places, const char *here)
{
	scoped(git_repo) repo = git_repo_find(here);

	return repo && claims(places, repo, here) ? g_steal_pointer(&repo) : NULL;
}

int project_find(const struct places *places, char **project, struct ws_error *err)
{
	g_autofree char *here = getcwd(NULL, 0);

	if (!here)
		return ws_fail(err, errno, "cannot find the current directory");

	scoped(git_repo) repo = project_repo(places, here);
	*project = repo ? g_strdup(repo->top) : plain_project(places, here);
	return 0;
}

bool project_is_here(const struct places *places, const char *project)
{
	g_autofree char *here = getcwd(NULL, 0);

	if (!here || !project)
		return false;
	scoped(git_repo) repo = project_repo(places, here);

	if (repo)
		return strcmp(repo->top, project) == 0;
	/* As above, home does not claim all in it. */
	return path_within(places->home, project) ? strcmp(here, project) == 0
						  : path_within(here, project);
}

bool project_is_foreign(const struct places *places, const char *project)
{
	g_autofree char *here = getcwd(NULL, 0);
	g_autoptr(GPtrArray) ids = NULL;

	if (!here || !project || project_is_here(places, project))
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
