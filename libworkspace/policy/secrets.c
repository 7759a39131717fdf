#include "policy/secrets.h"

#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "policy/masks.h"
#include "policy/pattern.h"
#include "policy/placeholder.h"
#include "policy/private.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define NAME_BYTES_MAX 200

struct secret *secret_new(const char *name, const char *source)
{
	struct secret *secret = g_new0(struct secret, 1);

	secret->name = g_strdup(name);
	secret->source = g_strdup(source);
	secret->hosts = g_array_new(false, false, sizeof(struct host));
	secret->headers = g_ptr_array_new_with_free_func(g_free);
	return secret;
}

void secret_free(struct secret *secret)
{
	g_array_unref(secret->hosts);
	g_ptr_array_unref(secret->headers);
	g_free(secret->name);
	g_free(secret->command);
	g_free(secret->file);
	g_free(secret->source);
	g_free(secret);
}

static int parse_host(struct host *host, const char *text, struct ws_error *err)
{
	if (strchr(text, '*'))
		return error_invalid(err, text, "is a wildcard, and a secret goes to exact hosts",
				     "Name each host that may get the value.");
	return host_parse_allowed(host, text, err);
}

static void add_host(struct secret *secret, const struct host *host)
{
	for (guint i = 0; i < secret->hosts->len; i++) {
		const struct host *other = &g_array_index(secret->hosts, struct host, i);

		if (other->port == host->port && !strcmp(other->name, host->name))
			return;
	}
	g_array_append_vals(secret->hosts, host, 1);
}

int secret_add_host(struct secret *secret, const char *text, struct ws_error *err)
{
	struct host host = { 0 };
	int rc = parse_host(&host, text, err);

	if (rc == 0)
		add_host(secret, &host);
	return rc;
}

int secret_check_name(const char *name, struct ws_error *err)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	if (length && length <= NAME_BYTES_MAX && !name[length] && !g_ascii_isdigit(*name))
		return 0;

	/* The text stays out of the message: it may be the value. */
	int rc = ws_refuse(err, EINVAL, "a secret needs the name of a variable");

	ws_hint(err, "Write --secret API_TOKEN@api.example.com or [secret API_TOKEN], without '$' "
		     "or the value.");
	return rc;
}

int secret_check(const char *text, struct ws_error *err)
{
	const char *at = strchrnul(text, '@');
	g_autofree char *name = g_strndup(text, at - text);
	struct host host;

	return secret_check_name(name, err) ?: *at ? parse_host(&host, at + 1, err) : 0;
}

static int add_header(struct secret *secret, const char *name, struct ws_error *err)
{
	static const char *const framing[] = { "host",       "content-length", "transfer-encoding",
					       "connection", "upgrade",        NULL };
	g_autofree char *lower = g_ascii_strdown(name, -1);

	if (name[strspn(name, NAME_CHARACTERS "-.")] || g_strv_contains(framing, lower))
		return error_invalid(err, name, "is not a header that can carry a secret",
				     "Give its name alone, such as Authorization.");
	g_ptr_array_add(secret->headers, g_steal_pointer(&lower));
	return 0;
}

static int set_origin(struct secret *secret, const struct ini_line *line, struct ws_error *err)
{
	bool is_file = !strcmp(line->name, "file");

	if (secret->command || secret->file)
		return ws_refuse(err, EINVAL, "a secret has one 'command' or one 'file'");
	if (is_file && *line->value != '/' && !pattern_after_home(line->value))
		return error_invalid(err, line->value, "is not a full path",
				     "Start it with / or ~/.");
	*(is_file ? &secret->file : &secret->command) = g_strdup(line->value);
	return 0;
}

int secret_set(struct secret *secret, const struct ini_line *line, struct ws_error *err)
{
	static const char *const keys[] = {
		"host", "command", "file", "header", "read-only", NULL
	};

	if (!g_strv_contains(keys, line->name))
		return error_invalid(err, line->name, "does not belong in [secret]",
				     "It takes host, command, file, header and read-only.");
	if (!strcmp(line->name, "read-only")) {
		g_autofree char *word = NULL;
		int rc = switch_check(line->value ?: "true", &word, err);

		secret->read_only = !g_strcmp0(word, "true");
		return rc;
	}
	if (!line->value || !*line->value)
		return ws_refuse(err, EINVAL, "'%s' needs a value", line->name);
	if (!strcmp(line->name, "host"))
		return secret_add_host(secret, line->value, err);
	if (!strcmp(line->name, "header"))
		return add_header(secret, line->value, err);
	return set_origin(secret, line, err);
}

/* The last [secret NAME] section, or NULL. */
static const struct secret *find_section(const GPtrArray *sections, const char *name)
{
	for (guint i = sections->len; i-- > 0;) {
		const struct config_section *section = sections->pdata[i];

		if (section->secret && !strcmp(section->argument, name))
			return section->secret;
	}
	return NULL;
}

/* The policy's secret of that name. A new one has all of its section but the hosts. */
static struct secret *find_or_add(struct policy *policy, const char *name,
				  const struct setting *setting, const struct secret *section)
{
	struct secret *secret = policy_secret(policy, name);

	if (secret)
		return secret;
	secret = secret_new(name, setting->source);
	secret->prefers_variable = true;
	g_ptr_array_add(policy->secrets, secret);
	if (!section) {
		secret->read_only = !strcmp(name, "GH_TOKEN");
		return secret;
	}
	secret->command = g_strdup(section->command);
	secret->file = section->file ? expand_home(section->file, policy->home) : NULL;
	secret->read_only = section->read_only;
	for (guint i = 0; i < section->headers->len; i++)
		g_ptr_array_add(secret->headers, g_strdup(section->headers->pdata[i]));
	return secret;
}

static void use_host(struct policy *policy, struct secret *secret, const struct setting *setting,
		     const struct host *host, bool built_in)
{
	g_autofree char *text = host_format(host);

	add_host(secret, host);
	policy_add_setting(policy, &(struct setting){ OPTION_ALLOW_NET, setting->rank, built_in,
						      text, .source = setting->source });
}

static void use_github(struct policy *policy, struct secret *secret, const struct setting *setting)
{
	static const struct host hosts[] = { { "api.github.com", 443 }, { "github.com", 443 } };

	if (!secret->command)
		secret->command = g_strdup(
			"printenv GITHUB_TOKEN | grep . || GH_HOST=github.com gh auth token");
	for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++)
		use_host(policy, secret, setting, &hosts[i], true);
}

static int add_secret(struct policy *policy, const GPtrArray *sections,
		      const struct setting *setting, struct ws_error *err)
{
	g_auto(GStrv) parts = g_strsplit(setting->value, "@", 2);
	const struct secret *section = find_section(sections, parts[0]);
	struct secret *secret = find_or_add(policy, parts[0], setting, section);
	struct host host;

	secret->rank = setting->rank;
	if (parts[1] && host_parse(&host, parts[1], NULL) == 0) {
		use_host(policy, secret, setting, &host, false);
	} else if (section && section->hosts->len) {
		secret->prefers_variable = !secret->command && !secret->file;
		for (guint i = 0; i < section->hosts->len; i++)
			use_host(policy, secret, setting,
				 &g_array_index(section->hosts, struct host, i), false);
	} else if (!section && !strcmp(secret->name, "GH_TOKEN")) {
		use_github(policy, secret, setting);
	} else {
		ws_refuse(err, ENOENT, "the secret %s has no host", secret->name);
		ws_hint(err,
			"Write %s@HOST, or put 'host = HOST' under [secret %s] in your config.",
			secret->name, secret->name);
		return error_in_setting(err, -ENOENT, setting);
	}
	return 0;
}

/* The file is a secret in every run, also in one that does not use it. */
static void hide_file(struct policy *policy, const struct secret *section)
{
	g_autofree char *written = expand_home(section->file, policy->home);
	g_autofree char *path = path_resolve(written);
	g_autofree char *pattern = pattern_escape(path);

	policy_add_setting(policy, &(struct setting){ OPTION_HIDE, RANK_CONFIG, true, pattern,
						      pattern, section->source });
}

int policy_add_secrets(struct policy *policy, const GPtrArray *sections, struct ws_error *err)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_SECRET);
	int rc = 0;

	for (guint i = 0; i < sections->len; i++) {
		const struct config_section *section = sections->pdata[i];

		if (section->secret && section->secret->file)
			hide_file(policy, section->secret);
	}
	for (guint i = 0; rc == 0 && i < settings->len; i++)
		rc = add_secret(policy, sections, settings->pdata[i], err);
	return rc;
}

const GPtrArray *policy_secrets(const struct policy *policy)
{
	return policy->secrets;
}

struct secret *policy_secret(const struct policy *policy, const char *name)
{
	for (guint i = 0; i < policy->secrets->len; i++)
		if (!strcmp(((struct secret *)policy->secrets->pdata[i])->name, name))
			return policy->secrets->pdata[i];
	return NULL;
}

bool secret_fits_header(const char *value)
{
	size_t length = 0;

	while (g_ascii_isprint(value[length]))
		length++;
	return !value[length] && length <= SECRET_BYTES_MAX;
}

/* The command starts in home, so that no file of the project decides what it runs. */
static int run_command(const struct secret *secret, const char *home, GBytes **output,
		       struct ws_error *err)
{
	const char *argv[] = { "/bin/sh", "-c", secret->command, NULL };
	scoped_result result = { 0 };
	int status = spawn_run(&(struct spawn){ argv, .cwd = home }, &result, err);

	if (status == 0)
		*output = g_steal_pointer(&result.output);
	if (status <= 0)
		return status;

	g_autofree char *errors =
		g_utf8_make_valid(g_bytes_get_data(result.errors, NULL) ?: "", -1);
	g_autofree char *said = text_abridge(errors, 300);

	return ws_refuse(err, ECHILD, "its command failed with status %d%s%s", status,
			 *said ? ": " : "", said);
}

static int read_origin(const struct secret *secret, const struct policy *policy, char **value,
		       struct ws_error *err)
{
	g_autoptr(GBytes) content = NULL;

	if (secret->file && access(secret->file, R_OK) < 0)
		return ws_fail(err, errno, "cannot read '%s'", secret->file);

	int rc = secret->file ? config_read_bytes(secret->file, &content, err)
			      : run_command(secret, policy->home, &content, err);
	if (rc < 0)
		return rc;
	*value = g_strstrip(
		g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content)));
	if (!**value)
		return ws_refuse(err, ENODATA, "its %s",
				 secret->file ? "file is empty" : "command printed nothing");
	return 0;
}

int secret_read(const struct secret *secret, const struct policy *policy, char **value,
		struct ws_error *err)
{
	const char *outer = getenv(secret->name);
	g_autofree char *what = g_strconcat("cannot use the secret ", secret->name, NULL);
	g_autofree char *found = NULL;
	int rc = 0;

	if (secret->prefers_variable)
		found = outer && *outer ? g_strdup(outer) : masked_value(policy, secret->name);
	if (!found && (secret->command || secret->file))
		rc = read_origin(secret, policy, &found, err);
	if (rc < 0)
		return error_at(err, rc, what);
	if (!found || !*g_strstrip(found)) {
		ws_refuse(err, ENODATA, "%s: it has no value", what);
		ws_hint(err,
			"Export %s, --mask a file that sets it, or give [secret %s] a command.",
			secret->name, secret->name);
		return -ENODATA;
	}
	if (!secret_fits_header(found))
		return ws_refuse(err, EINVAL,
				 "%s: it must be one line of ASCII, of at most %d bytes", what,
				 SECRET_BYTES_MAX);
	*value = g_steal_pointer(&found);
	return 0;
}
