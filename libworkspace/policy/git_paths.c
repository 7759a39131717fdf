#include "policy/git_paths.h"

#include "base/path.h"
#include "base/real.h"
#include "git/config.h"
#include "policy/config.h"
#include "policy/pattern.h"
#include "policy/private.h"

#define HOOK "is a git hook"
#define CONFIG "is git config, which can name programs"

/* Includes can nest and form a cycle. */
#define CONFIG_FILES_MAX 16

static void git_path_clear(void *entry)
{
	g_free(((struct policy_git_path *)entry)->path);
}

/* Takes ownership of path. */
static void add_path(GArray *paths, char *path, bool is_hooks, const char *why)
{
	g_array_append_vals(paths, &(struct policy_git_path){ path, is_hooks, why }, 1);
}

/* The last names of the config keys whose values git runs as commands. */
#define COMMANDS                                                                                   \
	"command|cmd|program|clean|smudge|process|textconv|driver|external|fsmonitor|"             \
	"sshcommand|alternaterefscommand|defaultkeycommand|recentobjectshook"

/* Each run reads these files, and most have none of the names, which git lets nobody escape. */
static bool may_name_paths(GBytes *content)
{
	size_t size = 0;
	const char *text = content ? g_bytes_get_data(content, &size) : NULL;
	g_autoptr(GRegex) names =
		g_regex_new("path|" COMMANDS, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);

	return size && g_regex_match_full(names, text, (gssize)size, 0, 0, NULL, NULL);
}

static void add_scripts(const struct policy *policy, const char *top, const char *command,
			GArray *paths)
{
	g_autoptr(GPtrArray) scripts = g_ptr_array_new_with_free_func(g_free);

	g_free(command_make_absolute(command, top, policy->home, scripts));
	for (guint i = 0; i < scripts->len; i++)
		add_path(paths, g_strdup(scripts->pdata[i]), false, "is run by git");
}

/* Adds the paths that a git config file names, and appends its includes to files. */
static void add_named_in(const struct policy *policy, const char *top, const char *file,
			 GPtrArray *files, GArray *paths)
{
	g_autofree char *dir = path_parent(file);
	g_autoptr(GBytes) content = NULL;

	if (config_read_bytes(file, &content, NULL) < 0 || !may_name_paths(content))
		return;

	g_autoptr(GPtrArray) entries =
		gitconfig_find(content, "^" GITCONFIG_INCLUDE "$|\\.(hookspath|" COMMANDS ")$");

	for (guint i = 0; i < entries->len; i++) {
		g_auto(GStrv) entry = g_strsplit(entries->pdata[i], "\n", 2);
		const char *key = entry[0], *value = key ? entry[1] : NULL;

		if (!value || !*value)
			continue;
		if (g_str_has_suffix(key, ".hookspath")) {
			add_path(paths, expand_path(value, policy->home, top), true, HOOK);
		} else if (g_str_has_suffix(key, ".path")) {
			char *included = expand_path(value, policy->home, dir);

			add_path(paths, g_strdup(included), false, CONFIG);
			g_ptr_array_add(files, included);
		} else {
			add_scripts(policy, top, value, paths);
		}
	}
}

/* Makes a git directory outside the project a root, and marks its hooks and config as autorun. */
static void add_directory(struct policy *policy, const char *dir)
{
	if (!path_within(dir, policy->project))
		policy_add_root(policy, dir, "the project's git directory");
	if (strcmp(path_name(dir), ".git") == 0)
		return;
	policy_add_autorun(policy, dir, "hooks", IF_NO_SAMPLE, HOOK);
	policy_add_autorun(policy, dir, "config*", IF_FILE, CONFIG);
}

GArray *policy_git_paths(const struct policy *policy, const char *top, const struct git_repo *repo)
{
	GArray *paths = owning_array(sizeof(struct policy_git_path), git_path_clear);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	const char *config_home = g_getenv("XDG_CONFIG_HOME") ?: "";
	const char *global = g_getenv("GIT_CONFIG_GLOBAL") ?: "";

	if (repo) {
		g_ptr_array_add(files, path_join(repo->common_dir, "config"));
		g_ptr_array_add(files, path_join(repo->dir, "config.worktree"));
	}
	g_ptr_array_add(files, path_join(policy->home, ".gitconfig"));
	g_ptr_array_add(files, path_join(policy->home, ".config/git/config"));
	if (g_path_is_absolute(config_home))
		g_ptr_array_add(files, path_join(config_home, "git/config"));
	if (g_path_is_absolute(global))
		g_ptr_array_add(files, g_strdup(global));
	for (guint i = 0; i < MIN(files->len, CONFIG_FILES_MAX); i++)
		add_named_in(policy, top, files->pdata[i], files, paths);
	return paths;
}

void policy_add_git_paths(struct policy *policy)
{
	scoped(git_repo) repo = git_repo_find(policy->project);
	bool is_own = repo && strcmp(repo->top, policy->project) == 0;
	g_autofree char *objects = is_own ? path_join(repo->common_dir, "objects") : NULL;
	g_autoptr(GArray) paths = policy_git_paths(policy, policy->project, is_own ? repo : NULL);

	/* A .git file can point anywhere, so its target becomes a root only if it has objects. */
	if (is_own && g_file_test(objects, G_FILE_TEST_IS_DIR))
		add_directory(policy, repo->common_dir);
	for (guint i = 0; i < paths->len; i++) {
		const struct policy_git_path *entry =
			&g_array_index(paths, struct policy_git_path, i);

		policy_add_autorun(policy, entry->path, entry->is_hooks ? "*" : "",
				   entry->is_hooks ? IF_FILE | IF_NO_SAMPLE : IF_FILE, entry->why);
	}
}

/* Alternates can nest and form a cycle. */
#define ALTERNATES_MAX 64

/* An alternates file can name any path, so only a real object directory is exposed. */
static bool may_show(const struct policy *policy, const char *dir)
{
	g_autofree char *packs = path_join(dir, "pack");

	return strcmp(path_name(dir), "objects") == 0 && S_ISDIR(path_mode(packs)) &&
	       !policy_prefilter(policy, dir, S_IFDIR).secret;
}

/* Git reads a line in double quotes as a C string. */
static char *unquote(const char *line)
{
	size_t length = strlen(line);

	if (length < 2 || line[0] != '"' || line[length - 1] != '"')
		return g_strdup(line);
	g_autofree char *inner = g_strndup(line + 1, length - 2);

	return g_strcompress(inner);
}

static void add_alternates(const struct policy *policy, const char *objects, GPtrArray *found)
{
	g_autofree char *dir = path_resolve(objects);
	g_autofree char *file = path_join(dir, "info/alternates");
	g_autoptr(GBytes) content = NULL;

	if (config_read_bytes(file, &content, NULL) < 0 || !content)
		return;
	g_autofree char *text =
		g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line && found->len < ALTERNATES_MAX; line++) {
		if (!**line || **line == '#')
			continue;
		g_autofree char *named = unquote(*line);
		g_autofree char *path = *named == '/' ? g_strdup(named) : path_join(dir, named);
		g_autofree char *resolved = path_resolve(path);

		if (may_show(policy, resolved) &&
		    !g_ptr_array_find_with_equal_func(found, path, g_str_equal, NULL))
			g_ptr_array_add(found, g_steal_pointer(&path));
	}
}

/* Adds the alternates of each git directory at or below dir, including those of submodules. */
static void add_repositories(const struct policy *policy, const char *dir, GPtrArray *found)
{
	g_autofree char *head = path_join(dir, "HEAD"), *objects = path_join(dir, "objects");
	bool is_repository = path_mode(head) != 0;
	g_autofree char *parent = is_repository ? path_join(dir, "modules") : g_strdup(dir);
	g_autoptr(GPtrArray) names = NULL;

	if (is_repository)
		add_alternates(policy, objects, found);
	real_list(parent, &names);
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *child = path_join(parent, names->pdata[i]);

		add_repositories(policy, child, found);
	}
}

GPtrArray *policy_git_alternates(const struct policy *policy)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	scoped(git_repo) repo = git_repo_find(policy->project);

	if (repo)
		add_repositories(policy, repo->common_dir, found);
	for (guint i = 0; i < found->len; i++)
		add_alternates(policy, found->pdata[i], found);
	return found;
}
