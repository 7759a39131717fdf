#include "policy/hosts.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "policy/config.h"

#include <arpa/inet.h>
#include <sys/file.h>

static int port_parse(const char *text, struct ws_error *err)
{
	guint64 port;

	if (g_ascii_string_to_unsigned(text, 10, 1, 65535, &port, NULL))
		return (int)port;

	return error_invalid(err, text, "is not a port", "A port is one number from 1 to 65535.");
}

int port_pair_parse(struct port_pair *ports, const char *text, struct ws_error *err)
{
	const char *colon = strchrnul(text, ':');
	g_autofree char *outer = g_strndup(text, colon - text);

	*ports = (struct port_pair){ port_parse(outer, NULL),
				     port_parse(*colon ? colon + 1 : text, NULL) };
	if (ports->outer > 0 && ports->inner > 0)
		return 0;
	return error_invalid(err, text, "is not a port",
			     "Write PORT or OUTER:INNER, with numbers from 1 to 65535.");
}

char *port_pair_format(struct port_pair ports)
{
	return ports.outer == ports.inner ? g_strdup_printf("%d", ports.inner)
					  : g_strdup_printf("%d:%d", ports.outer, ports.inner);
}

static bool set_ipv6(struct host *host, const char *text)
{
	struct in6_addr address;

	return inet_pton(AF_INET6, text, &address) == 1 &&
	       inet_ntop(AF_INET6, &address, host->name, sizeof(host->name));
}

static bool is_domain(const char *name)
{
	for (;; name++) {
		size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_");

		if (length == 0 || length > 63 || name[0] == '-')
			return false;
		name += length;
		if (*name != '.')
			return !*name;
	}
}

/* Stores text in lower-case ASCII (punycode). Returns whether it is a domain name or wildcard. */
static bool set_name(struct host *host, const char *text)
{
	size_t length = strlen(text);

	if (length >= sizeof(host->name) || !g_utf8_validate(text, -1, NULL))
		return false;

	g_autofree char *ascii = g_str_is_ascii(text) ? g_strdup(text) : g_hostname_to_ascii(text);
	g_autofree char *name = g_ascii_strdown(ascii ? ascii : "", -1);

	if (g_str_has_suffix(name, "."))
		name[strlen(name) - 1] = '\0';
	if (g_strlcpy(host->name, name, sizeof(host->name)) > 253)
		return false;
	return strcmp(name, "*") == 0 || is_domain(g_str_has_prefix(name, "*.") ? name + 2 : name);
}

static int reject(const char *text, struct ws_error *err)
{
	int rc = ws_refuse(err, EINVAL, "'%.200s' is not a host", text);
	g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
	const char *name = url ? g_uri_get_host(url) : NULL;

	if (name && *name && g_uri_get_port(url) > 0)
		ws_hint(err, "Did you mean '%s:%d'?", name, g_uri_get_port(url));
	else if (name && *name)
		ws_hint(err, "Did you mean '%s'?", name);
	else
		ws_hint(err,
			"Give one host, such as example.com, *.example.com or localhost:5432.");
	return rc;
}

int host_parse(struct host *host, const char *text, struct ws_error *err)
{
	*host = (struct host){ 0 };
	if (set_ipv6(host, text))
		return 0;

	bool bracketed = text[0] == '[';
	size_t length = strcspn(text, bracketed ? "]" : ":");
	g_autofree char *name = g_strndup(text + bracketed, length - bracketed);
	const char *rest = text + length + (bracketed && text[length]);
	bool valid = bracketed ? text[length] && set_ipv6(host, name) : set_name(host, name);

	if (!valid || strchr(text, '/') || (*rest && *rest != ':'))
		return reject(text, err);
	if (!*rest)
		return 0;

	int port = port_parse(rest + 1, err);

	if (port < 0)
		return port;
	host->port = port;
	return 0;
}

int host_parse_allowed(struct host *host, const char *text, struct ws_error *err)
{
	int rc = host_parse(host, text, err);

	if (rc < 0 || host->port || strcmp(host->name, "localhost") != 0)
		return rc;
	rc = ws_refuse(err, EINVAL, "localhost needs a port");
	ws_hint(err, "Name the one service that the command may reach, such as localhost:5432.");
	return rc;
}

char *host_format(const struct host *host)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, strchr(host->name, ':') ? "[%s]" : "%s", host->name);
	if (host->port)
		g_string_append_printf(text, ":%d", host->port);
	return g_string_free(text, false);
}

#define RECORD_MAX (1 << 20)

/* The file has one host a line. It is in the state directory, which no sandbox can reach. */
struct allowlist {
	char *dir, *path;
	struct fingerprint read; /* of the file that hosts came from */
	char **hosts;            /* NULL if none were read */
};

static void clear_hosts(struct allowlist *allowlist)
{
	g_clear_pointer(&allowlist->hosts, g_strfreev);
	allowlist->read = (struct fingerprint){ 0 };
}

struct allowlist *allowlist_open(const struct places *places, const char *project)
{
	struct allowlist *allowlist = g_new0(struct allowlist, 1);
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

	allowlist->dir = path_join(places->state, "allowed");
	allowlist->path = path_join(allowlist->dir, name);
	return allowlist;
}

void allowlist_close(struct allowlist *allowlist)
{
	g_strfreev(allowlist->hosts);
	g_free(allowlist->path);
	g_free(allowlist->dir);
	g_free(allowlist);
}

const char *allowlist_path(const struct allowlist *allowlist)
{
	return allowlist->path;
}

int allowlist_parse(struct host *host, const char *entry)
{
	bool is_public = g_str_has_suffix(entry, PUBLIC_ONLY);
	g_autofree char *text = g_strndup(entry, strlen(entry) - is_public * strlen(PUBLIC_ONLY));

	return host_parse(host, text, NULL) ?: is_public;
}

static int read_allowlist(struct allowlist *allowlist)
{
	scoped_fd fd = real_open(allowlist->path, O_RDONLY);
	g_autoptr(GBytes) content = NULL;
	int rc = fd < 0 ? fd : read_to_end(fd, RECORD_MAX, &content);

	clear_hosts(allowlist);
	if (rc < 0 || !g_bytes_get_size(content))
		return rc == -ENOENT ? 0 : rc;

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(content, NULL), "\n", 0);
	GPtrArray *hosts = g_ptr_array_new();
	struct host host;

	for (char **line = lines; *line; line++) {
		int is_public = allowlist_parse(&host, *line);
		g_autofree char *name = is_public < 0 ? NULL : host_format(&host);

		if (name)
			g_ptr_array_add(hosts,
					g_strconcat(name, is_public ? PUBLIC_ONLY : "", NULL));
	}
	g_ptr_array_add(hosts, NULL);
	allowlist->hosts = (char **)g_ptr_array_free(hosts, false);
	return 0;
}

const char *const *allowlist_hosts(struct allowlist *allowlist)
{
	static const char *const none[] = { NULL };
	struct file_info info;

	if (real_stat_at(AT_FDCWD, allowlist->path, &info) < 0)
		clear_hosts(allowlist);
	else if (!fingerprint_matches(&allowlist->read, &info) && read_allowlist(allowlist) == 0)
		allowlist->read = fingerprint_of(&info);
	return allowlist->hosts ? (const char *const *)allowlist->hosts : none;
}

static int set_entry(struct allowlist *allowlist, const struct host *host, bool allow,
		     bool is_public, struct ws_error *err)
{
	g_autofree char *text = host_format(host), *public = g_strconcat(text, PUBLIC_ONLY, NULL);
	int rc = dirs_make(allowlist->dir, err);

	if (rc < 0)
		return rc;

	scoped_fd lock = real_open(allowlist->dir, O_RDONLY | O_DIRECTORY);

	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return ws_fail(err, lock < 0 ? lock : errno, "cannot lock '%s'", allowlist->dir);
	rc = read_allowlist(allowlist);
	if (rc < 0)
		return ws_fail(err, rc, "cannot read '%s'", allowlist->path);

	g_autoptr(GString) lines = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	bool has_full = false, has_public = false;

	for (char **each = allowlist->hosts; each && *each; each++) {
		if (strcmp(*each, text) == 0)
			has_full = true;
		else if (strcmp(*each, public) == 0)
			has_public = true;
		else
			g_string_append_printf(lines, "%s\n", *each);
	}
	if (allow ? has_full || (has_public && is_public) : !has_full && !has_public)
		return false;
	if (allow)
		g_string_append_printf(lines, "%s\n", is_public ? public : text);
	if (!g_file_set_contents_full(allowlist->path, lines->str, (gssize)lines->len,
				      G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
		return ws_refuse(err, EIO, "cannot record the allowed hosts: %s", error->message);
	return true;
}

int allowlist_set(struct allowlist *allowlist, const struct host *host, bool allow,
		  struct ws_error *err)
{
	return set_entry(allowlist, host, allow, false, err);
}

int allowlist_add_public(struct allowlist *allowlist, const struct host *host, struct ws_error *err)
{
	return set_entry(allowlist, host, true, true, err);
}
