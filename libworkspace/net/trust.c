#include "net/trust.h"

#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/spawn.h"

#include <fcntl.h>

#define BUNDLE_BYTES_MAX (16 << 20)
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

/* Node adds this file to its own list, and would parse a whole bundle at each start. */
#define NODE_VARIABLE "NODE_EXTRA_CA_CERTS"
#define NODE_BUNDLE "ca-extra.pem"

static const struct {
	const char *name;
	bool always; /* else only if the user has set it */
} variables[] = {
	{ "SSL_CERT_FILE", true },      { "CURL_CA_BUNDLE", true },
	{ "REQUESTS_CA_BUNDLE", true }, { "GIT_SSL_CAINFO", true },
	{ "DENO_CERT", true },          { "CODEX_CA_CERTIFICATE", false },
	{ "AWS_CA_BUNDLE", false },     { "CARGO_HTTP_CAINFO", false },
	{ "PIP_CERT", false },          { "NIX_SSL_CERT_FILE", false },
	{ "npm_config_cafile", false },
};

char *trust_system_bundle(void)
{
	static const char *const paths[] = { "/etc/ssl/certs/ca-certificates.crt",
					     "/etc/pki/tls/certs/ca-bundle.crt",
					     "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem" };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
			return path_resolve(paths[i]);
	return NULL;
}

/* Appends the certificates that are not in seen, and nothing else: a file may also hold a key. */
static void append_file(GString *bundle, GHashTable *seen, const char *path)
{
	scoped_fd fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	g_autoptr(GBytes) content = NULL;

	if (fd < 0 || read_to_end(fd, BUNDLE_BYTES_MAX, &content) < 0)
		return;

	const char *start, *end = g_bytes_get_data(content, NULL) ?: "";

	while ((start = strstr(end, BEGIN)) && (end = strstr(start, END))) {
		char *block = g_strndup(start, end - start);

		if (g_hash_table_add(seen, block))
			g_string_append_printf(bundle, "%s" END "\n", block);
	}
}

/* GIT_SSL_CAINFO overrides git's config, so the bundle needs the files that are named there. */
static void append_git_files(GString *bundle, GHashTable *seen)
{
	const char *argv[] = { "git", "config", "--path", "--get-regexp", "^http\\..*sslcainfo$",
			       NULL };
	scoped_result result = { 0 };

	if (spawn_run(&(struct spawn){ .argv = argv }, &result, NULL) != 0)
		return;

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(result.output, NULL) ?: "", "\n", 0);

	for (char **line = lines; *line; line++)
		if (strchr(*line, ' '))
			append_file(bundle, seen, strchr(*line, ' ') + 1);
}

char **trust_add(char **env, const char *authority, const char *dir, GHashTable *files)
{
	g_autoptr(GHashTable) seen = owning_table(NULL);
	g_autofree char *system = trust_system_bundle();
	g_autofree char *path = path_join(dir, TRUST_BUNDLE);
	g_autofree char *node_path = path_join(dir, NODE_BUNDLE);
	GString *bundle = g_string_new(authority);

	append_file(bundle, seen, g_environ_getenv(env, NODE_VARIABLE));
	g_hash_table_insert(files, g_strdup(NODE_BUNDLE), g_strdup(bundle->str));
	env = g_environ_setenv(env, NODE_VARIABLE, node_path, TRUE);

	append_file(bundle, seen, system);
	append_git_files(bundle, seen);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		const char *own = g_environ_getenv(env, variables[i].name);

		append_file(bundle, seen, own);
		if (own || variables[i].always)
			env = g_environ_setenv(env, variables[i].name, path, TRUE);
	}
	g_hash_table_insert(files, g_strdup(TRUST_BUNDLE), g_string_free(bundle, FALSE));
	return env;
}
