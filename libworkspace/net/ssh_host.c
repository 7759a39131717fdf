#include "net/ssh_host.h"

#include "base/path.h"
#include "base/spawn.h"

#include <pwd.h>

/* ssh takes the home in passwd, whatever $HOME says. */
static bool is_home_of_account(const char *home)
{
	const struct passwd *account = getpwuid(getuid());
	g_autofree char *resolved = account ? path_resolve(account->pw_dir) : NULL;

	return g_strcmp0(resolved, home) == 0;
}

/* Sets *lines to the output of 'ssh -G'. */
static int read_settings(const struct host *named, const char *home, char ***lines,
			 struct ws_error *err)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *config = path_join(home, ".ssh/config");
	g_autofree char *port = g_strdup_printf("%d", named->port);
	scoped_result result = { 0 };

	g_strv_builder_add_many(words, "ssh", "-G", "-T", NULL);
	if (!is_home_of_account(home) && access(config, R_OK) == 0)
		g_strv_builder_add_many(words, "-F", config, NULL);
	if (named->port)
		g_strv_builder_add_many(words, "-p", port, NULL);
	g_strv_builder_add_many(words, "--", named->name, NULL);

	g_auto(GStrv) argv = g_strv_builder_end(words);
	int rc = spawn_run(&(struct spawn){ .argv = (const char *const *)argv }, &result, err);
	if (rc < 0)
		return rc;

	g_autofree char *errors = g_strdup(g_bytes_get_data(result.errors, NULL) ?: "");
	if (rc > 0)
		return ws_refuse(err, EINVAL, "cannot read ssh's settings for %s: %s", named->name,
				 g_strstrip(g_strdelimit(errors, "\r\n", ' ')));
	*lines = g_strsplit(g_bytes_get_data(result.output, NULL) ?: "", "\n", -1);
	return 0;
}

static const char *setting_of(char **lines, const char *name)
{
	for (; lines && *lines; lines++)
		if (g_str_has_prefix(*lines, name) && (*lines)[strlen(name)] == ' ')
			return *lines + strlen(name) + 1;
	return NULL;
}

/* A new absolute path, or NULL for a word such as "none". */
static char *expand(const char *path, const char *home)
{
	if (path && g_str_has_prefix(path, "~/"))
		return path_join(home, path + 2);
	return path && *path == '/' ? g_strdup(path) : NULL;
}

/* What known_hosts calls the server, as a new string. */
static char *known_name(const struct ssh_host *host)
{
	if (host->key_alias || host->server.port == SSH_PORT)
		return g_strdup(host->key_alias ?: host->server.name);
	return g_strdup_printf("[%s]:%d", host->server.name, host->server.port);
}

/* The line gets the server's name alone, so the sandbox learns of no other host. */
static void add_known_line(struct ssh_host *host, const char *line)
{
	g_autofree char *name = known_name(host);
	g_auto(GStrv) words = g_regex_split_simple("\\s+", line + strspn(line, " \t"), 0, 0);
	const char *marker = words[0] && *words[0] == '@' ? words[0] : NULL;
	char **fields = words + (marker != NULL);
	gsize size;

	if (*line == '#' || g_strv_length(fields) < 3)
		return;
	g_string_append_printf(host->known_lines, "%s%s%s %s %s\n", marker ?: "", marker ? " " : "",
			       name, fields[1], fields[2]);
	host->has_authority |= g_strcmp0(marker, "@cert-authority") == 0;
	if (!marker) {
		guchar *key = g_base64_decode(fields[2], &size);

		g_ptr_array_add(host->keys, g_bytes_new_take(key, size));
	}
}

static void search_file(struct ssh_host *host, const char *name, const char *file)
{
	const char *const argv[] = { "ssh-keygen", "-F", name, "-f", file, NULL };
	scoped_result result = { 0 };

	if (access(file, R_OK) < 0 ||
	    spawn_run(&(struct spawn){ .argv = argv }, &result, NULL) != 0)
		return;

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(result.output, NULL) ?: "", "\n", -1);
	for (char **line = lines; *line; line++)
		add_known_line(host, *line);
}

static void search_files(struct ssh_host *host, const char *name, char **settings, const char *home)
{
	g_autofree char *list =
		g_strjoin(" ", setting_of(settings, "userknownhostsfile") ?: "",
			  setting_of(settings, "globalknownhostsfile") ?: "",
			  is_home_of_account(home) ? "" : "~/.ssh/known_hosts", NULL);
	g_auto(GStrv) files = g_strsplit(list, " ", -1);

	for (char **file = files; *file; file++) {
		g_autofree char *path = expand(*file, home);

		if (path)
			search_file(host, name, path);
	}
}

int ssh_host_load(struct ssh_host *host, const char *text, const char *home, struct ws_error *err)
{
	g_auto(GStrv) settings = NULL;

	*host = (struct ssh_host){
		.known_lines = g_string_new(NULL),
		.keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
	};
	int rc = host_parse(&host->named, text, err)
			 ?: read_settings(&host->named, home, &settings, err);
	if (rc == 0)
		rc = host_parse(&host->server, setting_of(settings, "hostname") ?: "", err);
	if (rc < 0)
		return rc;
	host->server.port = (int)strtol(setting_of(settings, "port") ?: "22", NULL, 10);
	host->user = g_strdup(setting_of(settings, "user"));
	host->key_alias = g_strdup(setting_of(settings, "hostkeyalias"));
	host->agent = expand(setting_of(settings, "identityagent"), home);

	g_autofree char *name = known_name(host);
	search_files(host, name, settings, home);

	/* As ssh does, fall back on a key that is listed without the port. */
	if (!host->known_lines->len && *name == '[')
		search_files(host, host->server.name, settings, home);
	return 0;
}

void ssh_host_clear(void *data)
{
	struct ssh_host *host = data;

	g_free(host->user);
	g_free(host->key_alias);
	g_free(host->agent);
	g_string_free(host->known_lines, true);
	g_ptr_array_unref(host->keys);
}

bool ssh_host_has_key(const struct ssh_host *host, struct ssh_bytes key)
{
	for (guint i = 0; i < host->keys->len; i++) {
		struct ssh_bytes known;

		known.data = g_bytes_get_data(host->keys->pdata[i], &known.size);
		if (ssh_bytes_equal(known, key))
			return true;
	}
	return false;
}

char *ssh_host_describe(const struct ssh_host *host)
{
	struct host shown = host->server;

	if (shown.port == SSH_PORT)
		shown.port = 0;
	return host_format(&shown);
}
