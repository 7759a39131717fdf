#include "net/registries.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/spawn.h"
#include "policy/hosts.h"
#include "policy/rule.h"

#include <fcntl.h>
#include <glob.h>

#define SETTINGS_SIZE_MAX (1024 * 1024)
#define COMMAND_SECONDS "15"
#define CACHE_SECONDS (24 * 60 * 60)
#define WORDS_MAX 10

/* Where a package manager keeps the URLs of its registries. */
struct manager {
	const char *source;

	/* The command that prints the registry. Without one, only files and variables are read. */
	const char *command[WORDS_MAX];

	/* For a program without such a command: a regular expression for the URLs in its file. */
	const char *defaults;

	/* Each starts with "/", "~/" or "$NAME"; "$XDG_CONFIG_HOME" has its usual default. */
	const char *files[WORDS_MAX];

	/* Regular expressions: for the keys in those files that name registries, for the variables
	 * that do, and for the variables that change the program's answer. */
	const char *keys, *variables, *influences;

	bool is_system;   /* it counts only with --system, and its files are globs */
	bool has_no_keys; /* each URL in its files names a registry */
};

static const struct manager managers[] = {
	{
		.source = "npm's settings",
		.command = { "npm", "config", "get", "registry" },
		.files = { "~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig",
			   "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc" },
		.keys = "@[^:]+:registry",
		.influences = "npm_config_.*",
	},
	{
		.source = "pnpm's settings",
		.command = { "pnpm", "config", "get", "registry" },
		.files = { "~/.npmrc", "$XDG_CONFIG_HOME/pnpm/rc",
			   "$XDG_CONFIG_HOME/pnpm/config.yaml" },
		.keys = "(@[^:]+:)?registry",
		.variables = "P?NPM_CONFIG_REGISTRY",
	},
	{
		.source = "bun's settings",
		.command = { "bun" },
		.defaults = "https://registry\\.[a-z.]+/",
		.files = { "~/.bunfig.toml", "$XDG_CONFIG_HOME/.bunfig.toml" },
		.keys = "registry|url",
		.variables = "BUN_CONFIG_REGISTRY",
	},
	{
		.source = "yarn's settings",
		.command = { "yarn", "--offline", "config", "get", "registry" },
		.files = { "~/.yarnrc", "~/.yarnrc.yml", "~/.npmrc" },
		.keys = "npmRegistryServer",
		.variables = "YARN_(NPM_REGISTRY_SERVER|REGISTRY)",
		.influences = "npm_config_.*",
	},
	{
		.source = "Go's settings",
		.command = { "go", "env", "GOPROXY", "GOSUMDB" },
		.files = { "$XDG_CONFIG_HOME/go/env", "$GOENV" },
		.influences = "GOPROXY|GOSUMDB|GOENV|GOROOT",
	},
	{
		.source = "pip's settings",
		.files = { "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf",
			   "$XDG_CONFIG_HOME/pip/pip.conf", "$PIP_CONFIG_FILE" },
		.keys = "(extra[-_])?index[-_]url|find[-_]links",
		.variables = "PIP_(EXTRA_)?INDEX_URL|PIP_FIND_LINKS",
	},
	{
		.source = "uv's settings",
		.files = { "/etc/uv/uv.toml", "$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE" },
		.keys = "((extra-)?index-)?url",
		.variables = "UV_(DEFAULT_)?INDEX|UV_(EXTRA_)?INDEX_URL",
	},
	{
		.source = "cargo's settings",
		.files = { "~/.cargo/config.toml", "~/.cargo/config", "$CARGO_HOME/config.toml",
			   "$CARGO_HOME/config" },
		.keys = "(.*\\.)?(registry|index)",
		.variables = "CARGO_REGISTRIES_.*_INDEX",
	},
	{
		.source = "a mirror's variable",
		.variables = "RUSTUP_(DIST_SERVER|UPDATE_ROOT)|(NVM_)?NODEJS_ORG_MIRROR|"
			     "FNM_NODE_DIST_MIRROR|COREPACK_NPM_REGISTRY",
	},
	{
		.source = "apt's sources",
		.files = { "/etc/apt/sources.list", "/etc/apt/sources.list.d/*.{list,sources}",
			   "/etc/apt/mirrors/*.list", "/etc/apt/apt-mirrors.txt" },
		.is_system = true,
		.has_no_keys = true,
	},
	{
		.source = "dnf's sources",
		.files = { "/etc/yum.repos.d/*.repo" },
		.keys = "baseurl|metalink|mirrorlist|gpgkey",
		.is_system = true,
	},
	{
		.source = "pacman's sources",
		.files = { "/etc/pacman.conf", "/etc/pacman.d/*mirrorlist" },
		.keys = "Server",
		.is_system = true,
	},
};

/* The default registries of package managers that have no command to report them. */
static const char *const built_in[] = {
	"pypi.org",         "files.pythonhosted.org", "crates.io",       "index.crates.io",
	"static.crates.io", "static.rust-lang.org",   "repo1.maven.org", "repo.maven.apache.org",
	"rubygems.org",     "index.rubygems.org",     "nodejs.org",
};

static bool matches(const char *expression, const char *text)
{
	if (!expression || !g_utf8_validate(text, -1, NULL))
		return false;

	g_autofree char *whole = g_strdup_printf("^(%s)$", expression);
	return g_regex_match_simple(whole, text, G_REGEX_CASELESS, 0);
}

/* Expands an entry of manager.files. NULL if its variable is not set to an absolute path. */
static char *expand(const struct places *places, const char *file)
{
	if (file[0] == '~')
		return g_strconcat(places->home, file + 1, NULL);
	if (file[0] != '$')
		return g_strdup(file);

	const char *rest = strchrnul(file, '/');
	g_autofree char *name = g_strndup(file + 1, rest - file - 1);
	const char *value = getenv(name);

	if (value && value[0] == '/')
		return g_strconcat(value, rest, NULL);
	if (!strcmp(name, "XDG_CONFIG_HOME"))
		return g_strconcat(places->home, "/.config", rest, NULL);
	return NULL;
}

/* The paths of a manager's files, which need not exist. */
static char **find_files(const struct places *places, const struct manager *manager)
{
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

	for (const char *const *file = manager->files; *file; file++) {
		g_autofree char *path = expand(places, *file);
		glob_t found = { 0 };

		if (path && !manager->is_system)
			g_strv_builder_add(paths, path);
		else if (path && glob(path, GLOB_BRACE, NULL, &found) == 0)
			g_strv_builder_addv(paths, (const char **)found.gl_pathv);
		globfree(&found);
	}
	return g_strv_builder_end(paths);
}

/* The text of all of a manager's files, without comment lines. */
static char **read_settings(const struct places *places, const struct manager *manager)
{
	g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
	g_auto(GStrv) paths = find_files(places, manager);

	for (char **path = paths; *path; path++) {
		scoped_fd fd = open(*path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		g_autoptr(GBytes) content = NULL;

		if (fd < 0 || read_to_end(fd, SETTINGS_SIZE_MAX, &content) < 0)
			continue;

		const char *text = g_bytes_get_data(content, NULL) ?: "";
		if (g_str_has_prefix(text, "\xef\xbb\xbf"))
			text += 3;
		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
		for (char **line = lines; *line; line++)
			if (!strchr("#;", (*line)[strspn(*line, " \t\r")]))
				g_strv_builder_add(kept, *line);
	}
	return g_strv_builder_end(kept);
}

/* Whether value is a TOML inline table, `= { key = "value" }`, whose first key matches. */
static bool is_inline_table(const char *value, const char *keys)
{
	g_autofree char *table = keys ? g_strdup_printf("=\\s*\\{\\s*(%s)\\s*=.*", keys) : NULL;

	return matches(table, value);
}

/* Appends the values of the keys that match. A line without a key continues the one before. */
static void append_values(GString *out, char **lines, const char *keys)
{
	bool wanted = false;

	for (; *lines; lines++) {
		g_autofree char *line = g_strstrip(g_strdup(*lines));
		size_t length = strcspn(line, "=");
		const char *url = strstr(line, "://"), *colon = strstr(line, ": ");

		if (colon)
			length = MIN(length, (size_t)(colon - line));
		if (line[length] && (!url || url > line + length)) {
			g_autofree char *key = g_strchomp(g_strndup(line, length));

			wanted = matches(keys, key) || is_inline_table(line + length, keys);
		} else {
			wanted &= line[0] != '[';
			length = 0;
		}

		char *comment = strstr(line, " #");
		if (comment)
			*comment = '\0';
		if (wanted)
			g_string_append_printf(out, "%s\n", line + MIN(length, strlen(line)));
	}
}

static void append_lines(GString *out, char **lines)
{
	for (; *lines; lines++)
		g_string_append_printf(out, "%.*s\n", (int)strcspn(*lines, "#"), *lines);
}

static void append_variables(GString *out, const char *names)
{
	for (char **entry = environ; names && *entry; entry++) {
		g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));

		if (matches(names, name))
			g_string_append_printf(out, "%s\n", *entry);
	}
}

/* Appends a line for each http or https URL in text: its HOST:PORT. */
static void append_url_hosts(GString *out, const char *text)
{
	g_autoptr(GRegex) url = g_regex_new("https?://(?:[^/\\s\"']*@)?([^/\\s\"',|?#]+)",
					    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;

	for (g_regex_match(url, text, 0, &found); g_match_info_matches(found);
	     g_match_info_next(found, NULL)) {
		g_autofree char *whole = g_match_info_fetch(found, 0);
		g_autofree char *authority = g_match_info_fetch(found, 1);
		struct host host;

		if (strchr(authority, '*') || host_parse(&host, authority, NULL) < 0)
			continue;
		if (!host.port)
			host.port = whole[strlen("http")] == ':' ? 80 : 443;

		g_autofree char *name = host_format(&host);
		g_string_append_printf(out, "%s\n", name);
	}
}

/* Returns PATH without relative entries and directories inside the project. */
static char *trusted_path(const struct places *places, const char *project)
{
	g_auto(GStrv) dirs = g_strsplit(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin", ":", -1);
	GString *kept = g_string_new(NULL);

	for (char **dir = dirs; *dir; dir++) {
		g_autofree char *real = path_resolve(**dir ? *dir : ".");

		if (**dir == '/' &&
		    (!path_within(real, project) || path_within(places->home, project)))
			g_string_append_printf(kept, "%s%s", kept->len ? ":" : "", *dir);
	}
	return g_string_free(kept, FALSE);
}

static char *find_program(const char *path, const char *name)
{
	g_auto(GStrv) dirs = g_strsplit(path, ":", -1);

	for (char **dir = dirs; *dir; dir++) {
		g_autofree char *program = g_build_filename(*dir, name, NULL);

		if (access(program, X_OK) == 0)
			return g_steal_pointer(&program);
	}
	return NULL;
}

/* An environment in which the commands contact no server and write no logs or telemetry. */
static char **quiet_environment(const struct places *places, const char *path, const char *cache)
{
	g_autofree char *go_settings = expand(places, "$XDG_CONFIG_HOME/go/env");
	char **env = g_get_environ();

	env = g_environ_setenv(env, "PATH", path, TRUE);
	env = g_environ_setenv(env, "npm_config_cache", cache, TRUE);
	env = g_environ_setenv(env, "npm_config_logs_max", "0", TRUE);
	env = g_environ_setenv(env, "npm_config_update_notifier", "false", TRUE);
	env = g_environ_setenv(env, "YARN_CACHE_FOLDER", cache, TRUE);
	env = g_environ_setenv(env, "COREPACK_ENABLE_NETWORK", "0", TRUE);
	env = g_environ_setenv(env, "GOTOOLCHAIN", "local", TRUE);
	env = g_environ_setenv(env, "GOENV", go_settings, FALSE);
	return g_environ_setenv(env, "TEST_TELEMETRY_DIR", "/dev/null", TRUE);
}

/* Runs the manager's command. Returns the hosts that it prints, one a line, or NULL on failure. */
static char *run_command(const struct manager *manager, const char *program, char **env)
{
	const char *argv[4 + WORDS_MAX] = { "timeout", "-k1", COMMAND_SECONDS, program };
	const char *search[] = { "grep", "-aoE", manager->defaults, program, NULL };
	const struct spawn spawn = { .argv = manager->defaults ? search : argv,
				     .env = (const char *const *)env,
				     .cwd = "/" };
	scoped_result result = { 0 };

	for (int i = 1; manager->command[i]; i++)
		argv[3 + i] = manager->command[i];
	if (spawn_run(&spawn, &result, NULL) != 0)
		return NULL;

	/* Go gives its checksum database as a bare name, on the second line. */
	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(result.output, NULL) ?: "", "\n",
					 manager->defaults ? 1 : 3);
	GString *hosts = g_string_new(NULL);

	for (int i = 0; i < 2 && lines[i]; i++) {
		bool bare = i == 1 && strchr(lines[i], '.') && !strstr(lines[i], "://");
		g_autofree char *text = g_strconcat(bare ? "https://" : "", lines[i], NULL);

		if (bare)
			*strchrnul(text, '+') = '\0';
		append_url_hosts(hosts, text);
	}
	return g_string_free(hosts, FALSE);
}

/* Returns a cache key: a hash of the command's settings, variables and program, and of the day. */
static char *cache_key(const struct manager *manager, const char *program, char **settings)
{
	g_autofree char *text = g_strjoinv("\n", settings);
	g_autoptr(GString) all = g_string_new(text);
	struct stat info = { 0 };

	stat(program, &info);
	g_string_append_printf(all, "\n%s %jd %jd\n", program, (intmax_t)info.st_mtime,
			       (intmax_t)(time(NULL) / CACHE_SECONDS));
	append_variables(all, manager->influences);
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, (gssize)all->len);
}

/* Appends the hosts that the manager's command prints. They are cached in a file, after the key. */
static void append_command_hosts(GString *out, const struct places *places, const char *project,
				 const struct manager *manager, char **settings)
{
	g_autofree char *path = trusted_path(places, project);
	g_autofree char *program = find_program(path, manager->command[0]);

	if (!program)
		return;

	g_autofree char *stamp = cache_key(manager, program, settings);
	g_autofree char *dir = path_join(places->state, "registries");
	g_autofree char *file = path_join(dir, manager->command[0]);
	g_autofree char *cached = NULL;

	if (g_file_get_contents(file, &cached, NULL, NULL) && g_str_has_prefix(cached, stamp)) {
		g_string_append(out, cached + strlen(stamp));
		return;
	}
	dirs_make(dir, NULL);

	g_auto(GStrv) env = quiet_environment(places, path, dir);
	g_autofree char *hosts = run_command(manager, program, env);
	if (hosts) {
		g_autofree char *entry = g_strconcat(stamp, "\n", hosts, NULL);

		g_file_set_contents(file, entry, -1, NULL);
		g_string_append(out, hosts);
	}
}

static void free_registry(void *registry)
{
	g_free(((struct registry *)registry)->host);
	g_free(registry);
}

static void add_registry(GPtrArray *list, const char *host, const char *source, bool is_built_in)
{
	for (unsigned i = 0; i < list->len; i++)
		if (!strcmp(((struct registry *)list->pdata[i])->host, host))
			return;

	struct registry *registry = g_new(struct registry, 1);
	*registry = (struct registry){ g_strdup(host), source, is_built_in };
	g_ptr_array_add(list, registry);
}

static void add_manager(GPtrArray *list, const struct places *places, const char *project,
			const struct manager *manager)
{
	g_auto(GStrv) settings = read_settings(places, manager);
	g_autoptr(GString) values = g_string_new(NULL);
	g_autoptr(GString) hosts = g_string_new(NULL);

	if (manager->command[0])
		append_command_hosts(hosts, places, project, manager, settings);
	if (manager->has_no_keys)
		append_lines(values, settings);
	else
		append_values(values, settings, manager->keys);
	append_variables(values, manager->variables);
	append_url_hosts(hosts, values->str);

	g_auto(GStrv) lines = g_strsplit(hosts->str, "\n", -1);
	for (char **host = lines; *host; host++)
		if (**host)
			add_registry(list, *host, manager->source, false);
}

GPtrArray *registries_list(const struct places *places, const char *project, bool with_system)
{
	GPtrArray *list = g_ptr_array_new_with_free_func(free_registry);

	for (size_t i = 0; i < G_N_ELEMENTS(managers); i++)
		if (with_system || !managers[i].is_system)
			add_manager(list, places, project, &managers[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		add_registry(list, built_in[i], "built-in", true);
	return list;
}

static bool mentions_loopback(const char *text)
{
	return strstr(text, "://") && (strcasestr(text, "localhost") || strstr(text, "127.0.0.1") ||
				       strstr(text, "[::1]"));
}

bool registries_may_be_local(const struct places *places, bool with_system)
{
	for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
		if (managers[i].is_system && !with_system)
			continue;

		g_auto(GStrv) settings = read_settings(places, &managers[i]);

		for (char **line = settings; *line; line++)
			if (mentions_loopback(*line))
				return true;
	}
	for (char **entry = environ; *entry; entry++) {
		if (!mentions_loopback(*entry))
			continue;

		g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
		for (size_t i = 0; i < G_N_ELEMENTS(managers); i++)
			if (matches(managers[i].variables, name) ||
			    matches(managers[i].influences, name))
				return true;
	}
	return false;
}

#define NPMRC_COPY "npmrc"

/* The allowed characters exclude "@" and "?", so the value has no login or query. */
#define HARMLESS_LINE "^[ \t]*((@[\\w.-]+:)?registry|cafile)[ \t]*=[ \t]*[\\w.:/~%\"'-]+[ \t\r]*$"

char **npmrc_add_filtered_copy(char **env, const struct places *places, const struct policy *policy,
			       const char *dir, GHashTable *files)
{
	g_autofree char *name = path_join(places->home, ".npmrc");
	g_autofree char *path = path_resolve(name);
	const struct rule *hidden_by = policy_evaluate(policy, path, S_IFREG).hidden_by;
	g_autofree char *text = NULL;

	/* A file that the user's own rule hides gets no copy. */
	if (!hidden_by || hidden_by->kind != RULE_SECRET ||
	    g_environ_getenv(env, "npm_config_userconfig") ||
	    g_environ_getenv(env, "NPM_CONFIG_USERCONFIG") ||
	    !g_file_get_contents(path, &text, NULL, NULL))
		return env;

	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autoptr(GString) kept = g_string_new(NULL);

	for (char **line = lines; *line; line++)
		if (g_regex_match_simple(HARMLESS_LINE, *line, G_REGEX_RAW, 0))
			g_string_append_printf(kept, "%s\n", *line);
	if (!kept->len)
		return env;

	g_autofree char *inside = path_join(dir, NPMRC_COPY);
	g_hash_table_insert(files, g_strdup(NPMRC_COPY), g_strdup(kept->str));
	return g_environ_setenv(env, "npm_config_userconfig", inside, TRUE);
}
