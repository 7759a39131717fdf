#include "git/remotes.h"

#include "base/path.h"

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:"

static bool has_control_character(const char *text)
{
	while (*text && !g_ascii_iscntrl(*text))
		text++;
	return *text;
}

/* Fills in the parts of [USER@]HOST[:PORT], in which HOST or all of it may be in brackets. */
static bool split_authority(struct remote_url *url, const char *authority)
{
	g_autoptr(GString) bare = g_string_new(authority);
	const char *at = strrchr(authority, '@') ?: authority;
	const char *colon = strrchr(at, ':'), *bracket = strrchr(at, ']');
	bool has_port = colon && (colon == strchr(at, ':') || (bracket && colon == bracket + 1));

	url->port = g_strndup(has_port ? colon + 1 : "", has_port ? strcspn(colon + 1, "]") : 0);
	if (has_port)
		g_string_truncate(bare, colon - authority);
	g_string_replace(bare, "[", "", 0);
	g_string_replace(bare, "]", "", 0);
	at = strrchr(bare->str, '@');
	url->login = g_strdup(bare->str);
	url->host = g_strdup(at ? at + 1 : bare->str);
	return *url->host && *url->host != '-' && !url->host[strspn(url->host, HOST_CHARACTERS)] &&
	       !url->port[strspn(url->port, G_CSET_DIGITS)];
}

static bool split_ssh(struct remote_url *url, const char *authority, const char *path)
{
	url->scheme = "ssh";
	url->path = g_strdup(path + g_str_has_prefix(path, "/~"));
	/* ssh may put the user's name into a ProxyCommand. */
	return split_authority(url, authority) && *url->login != '-' &&
	       !url->login[strspn(url->login, HOST_CHARACTERS "@+")] && *path && *path != '-';
}

/* Splits [USER@]HOST:PATH. */
static bool split_like_scp(struct remote_url *url)
{
	const char *text = url->text, *start = text + strcspn(text, "[:");
	const char *colon = strchr(*start == '[' ? strchrnul(start, ']') : start, ':');

	if (!colon || colon[1] == ':' || memchr(text, '/', colon - text))
		return false;

	g_autofree char *authority = g_strndup(text, colon - text);
	return split_ssh(url, authority, colon + 1);
}

static bool split_with_scheme(struct remote_url *url, const char *separator)
{
	g_autofree char *scheme = g_strndup(url->text, separator - url->text);
	bool is_ssh = g_strv_contains(GIT_ARGS("ssh", "git+ssh", "ssh+git"), scheme);
	const char *after = separator + strlen("://");
	g_autofree char *rest = is_ssh ? g_uri_unescape_string(after, NULL) : g_strdup(after);

	if (!rest || has_control_character(rest))
		return false;

	const char *path = rest + strcspn(rest, is_ssh ? "/" : "/?#");
	g_autofree char *authority = g_strndup(rest, path - rest);

	if (is_ssh)
		return split_ssh(url, authority, path);
	url->scheme = strcmp(scheme, "http") == 0 ? "http" : "https";
	url->path = g_strdup(path);
	return strcmp(scheme, url->scheme) == 0 && split_authority(url, authority);
}

struct remote_url *remote_url_parse(const char *text)
{
	scoped(remote_url) url = g_new0(struct remote_url, 1);

	if (strlen(text) > REMOTE_URL_MAX || has_control_character(text))
		return NULL;
	url->text = g_strdup(text);

	const char *separator = strstr(url->text, "://");
	bool is_valid = separator ? split_with_scheme(url, separator) : split_like_scp(url);

	return is_valid ? g_steal_pointer(&url) : NULL;
}

void remote_url_free(struct remote_url *url)
{
	g_free(url->text);
	g_free(url->login);
	g_free(url->host);
	g_free(url->port);
	g_free(url->path);
	g_free(url);
}

char *remote_url_resolve(const char *base, const char *relative)
{
	g_autofree char *dir = g_strndup(base, strlen(base) - g_str_has_suffix(base, "/"));
	const char *separator = "/";

	if (!g_str_has_prefix(relative, "./") && !g_str_has_prefix(relative, "../"))
		return g_strdup(relative);
	for (; g_str_has_prefix(relative, "./") || g_str_has_prefix(relative, "../");
	     relative = strchr(relative, '/') + 1) {
		if (relative[1] == '/')
			continue;

		char *last = strrchr(dir, '/') ?: strrchr(dir, ':');
		if (!last || (last > dir && last[-1] == '/'))
			return NULL;
		separator = *last == ':' ? ":" : "/";
		*last = '\0';
	}
	return g_strdup_printf("%s%s%.*s", dir, separator,
			       (int)strlen(relative) - g_str_has_suffix(relative, "/"), relative);
}

char *remote_ssh_address(const char *login, const char *port, const char *path)
{
	return g_strjoin("\n", login, port, path, NULL);
}

struct remote_url *remote_address_parse(const char *address)
{
	g_auto(GStrv) parts = g_strsplit(address, "\n", 3);

	if (g_strv_length(parts) < 3)
		return remote_url_parse(address);

	g_autofree char *path = g_uri_escape_string(parts[2] + (*parts[2] == '/'), "/", true);
	g_autofree char *text = g_strdup_printf("ssh://[%s]:%s/%s", parts[0], parts[1], path);
	return remote_url_parse(text);
}

char *remote_url_describe(const struct remote_url *url)
{
	return g_strdup_printf("%s://%s%s%s%s%.*s", url->scheme, url->host, *url->port ? ":" : "",
			       url->port, *url->path == '/' ? "" : "/",
			       (int)strcspn(url->path, "?#"), url->path);
}

static bool is_ssh(const struct remote_url *url)
{
	return strcmp(url->scheme, "ssh") == 0;
}

static bool has_address(const struct remote_url *url, const char *address)
{
	g_autofree char *own = is_ssh(url) ? remote_ssh_address(url->login, url->port, url->path)
					   : g_strdup(url->text);

	return strcmp(own, address) == 0;
}

/* Lists settings as the key, a newline and the value. There are none if git fails. */
static GPtrArray *list_settings(const struct git_repo *repo, const char *const *args)
{
	GPtrArray *settings = NULL;

	return git_run_fields(repo, &(struct git_call){ .args = args }, &settings, NULL) < 0
		       ? g_ptr_array_new()
		       : settings;
}

/* If setting is SECTION.NAME.KEY, returns its value, and sets *name unless that is NULL. */
static const char *value_of(const char *setting, const char *section, const char *key, char **name)
{
	const char *end = strchrnul(setting, '\n');
	ptrdiff_t length = end - setting - (ptrdiff_t)(strlen(section) + strlen(key));

	if (!*end || length <= 0 || !g_str_has_prefix(setting, section) ||
	    !g_str_has_prefix(end - strlen(key), key))
		return NULL;
	if (name)
		*name = g_strndup(setting + strlen(section), length);
	return end + 1;
}

/* The last value of SECTION.NAME.KEY, or NULL. */
static const char *find_value(const GPtrArray *config, const char *section, const char *name,
			      const char *key)
{
	g_autofree char *start = g_strconcat(section, name, key, "\n", NULL);

	for (guint i = config->len; i-- > 0;)
		if (g_str_has_prefix(config->pdata[i], start))
			return (const char *)config->pdata[i] + strlen(start);
	return NULL;
}

/* Parses a URL after the longest url.BASE.insteadOf that matches has been replaced. */
static struct remote_url *parse_rewritten(const GPtrArray *config, const char *text)
{
	g_autofree char *rewritten = g_strdup(text);
	size_t longest = 0;

	for (guint i = 0; i < config->len; i++) {
		g_autofree char *base = NULL;
		const char *start = value_of(config->pdata[i], "url.", ".insteadof", &base);

		if (!start || strlen(start) <= longest || !g_str_has_prefix(text, start))
			continue;
		longest = strlen(start);
		g_free(rewritten);
		rewritten = g_strconcat(base, text + longest, NULL);
	}
	return remote_url_parse(rewritten);
}

/* The sandbox lacks a rewrite that is in a hidden file, so the URL as it is written counts too. */
static struct remote *match(const GPtrArray *config, const char *text, const char *address)
{
	scoped(remote_url) written = remote_url_parse(text);
	scoped(remote_url) url = parse_rewritten(config, text);

	if (!url || !(has_address(url, address) ||
		      (written && is_ssh(written) == is_ssh(url) && has_address(written, address))))
		return NULL;

	struct remote *remote = g_new0(struct remote, 1);
	remote->url = g_steal_pointer(&url);
	return remote;
}

static struct remote *find_in_remotes(const struct git_repo *repo, const GPtrArray *config,
				      const char *address)
{
	for (guint i = 0; i < config->len; i++) {
		g_autofree char *name = NULL;
		const char *text = value_of(config->pdata[i], "remote.", ".url", &name);
		struct remote *remote = text ? match(config, text, address) : NULL;

		if (remote) {
			remote->name = g_steal_pointer(&name);
			remote->repo = git_repo_new(repo->top, repo->dir);
			return remote;
		}
	}
	return NULL;
}

/* The URL of the current branch's remote, or of origin, or else "". */
static const char *default_url(const struct git_repo *repo, const GPtrArray *config)
{
	g_autofree char *ref = NULL;
	const char *name = git_current_ref(repo, &ref, NULL) == 0
				   ? find_value(config, "branch.", git_short_ref(ref), ".remote")
				   : NULL;

	return find_value(config, "remote.", name ?: "origin", ".url") ?: "";
}

static bool has_gitlink(const struct git_repo *repo, const char *path)
{
	g_autofree char *pathspec = g_strconcat(":(literal)", path, NULL);
	g_autoptr(GPtrArray) entries =
		list_settings(repo, GIT_ARGS("ls-files", "-z", "--stage", "--", pathspec));
	const char *entry = entries->len ? entries->pdata[0] : "";

	return g_str_has_prefix(entry, "160000 ") && strcmp(strchr(entry, '\t') + 1, path) == 0;
}

/* A superproject's own config may have a login for any URL, so it holds only for its own host. */
static struct remote *find_in_submodules(const struct git_repo *repo, const GPtrArray *config,
					 const GPtrArray *modules, const GPtrArray *settings,
					 const char *address)
{
	const char *base = default_url(repo, config);
	scoped(remote_url) own = parse_rewritten(config, base);

	for (guint i = 0; i < settings->len; i++) {
		g_autofree char *name = NULL;
		const char *value = value_of(settings->pdata[i], "submodule.", ".url", &name);
		g_autofree char *text = value ? remote_url_resolve(base, value) : NULL;
		scoped(remote) remote = text ? match(config, text, address) : NULL;
		const char *path = remote ? find_value(modules, "submodule.", name, ".path") : NULL;

		if (path && has_gitlink(repo, path)) {
			remote->repo = own && strcmp(own->host, remote->url->host) == 0
					       ? git_repo_new(repo->top, repo->dir)
					       : git_repo_new("/", "/dev/null");
			return g_steal_pointer(&remote);
		}
	}
	return NULL;
}

/* The repository that is checked out at the path that setting gives a submodule, or NULL. */
static struct git_repo *checked_out(const struct git_repo *repo, const char *setting)
{
	const char *value = value_of(setting, "submodule.", ".path", NULL);
	g_autofree char *top = value ? g_canonicalize_filename(value, repo->top) : NULL;
	g_autofree char *resolved = top ? path_resolve(top) : NULL;

	if (!top || strcmp(top, resolved) != 0 || !*(path_below(top, repo->top) ?: ""))
		return NULL;

	scoped(git_repo) found = git_repo_find(top);
	return found && strcmp(found->top, top) == 0 && has_gitlink(repo, value)
		       ? g_steal_pointer(&found)
		       : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): to a depth of SUBMODULE_DEPTH_MAX */
static struct remote *find_below(const struct git_repo *repo, const char *address, int depth)
{
	g_autoptr(GPtrArray) config = list_settings(repo, GIT_ARGS("config", "-z", "--list"));
	struct remote *remote = find_in_remotes(repo, config, address);

	if (remote || depth == SUBMODULE_DEPTH_MAX)
		return remote;

	g_autoptr(GPtrArray) modules = list_settings(
		repo, GIT_ARGS("config", "--no-includes", "--file", ".gitmodules", "-z", "--list"));

	for (guint i = 0; !remote && i < modules->len; i++) {
		scoped(git_repo) submodule = checked_out(repo, modules->pdata[i]);

		remote = submodule ? find_below(submodule, address, depth + 1) : NULL;
	}
	return remote ?: find_in_submodules(repo, config, modules, config, address)
		      ?: find_in_submodules(repo, config, modules, modules, address);
}

struct remote *remote_find(const struct git_repo *repo, const char *address)
{
	return find_below(repo, address, 0);
}

void remote_free(struct remote *remote)
{
	remote_url_free(remote->url);
	g_free(remote->name);
	g_clear_pointer(&remote->repo, git_repo_free);
	g_free(remote);
}

char *remote_ssh_command(char **env)
{
	const struct spawn spawn = { GIT_ARGS("git", "config", "core.sshCommand"),
				     .env = (const char *const *)env };
	const char *command = g_environ_getenv(env, "GIT_SSH_COMMAND");
	scoped_result result = { 0 };

	if (command)
		return g_strdup(command);
	if (spawn_run(&spawn, &result, NULL) == 0)
		return g_strchomp(g_strdup(g_bytes_get_data(result.output, NULL) ?: ""));
	return g_shell_quote(g_environ_getenv(env, "GIT_SSH") ?: "ssh");
}
