#include "policy/hosts.h"

#include <arpa/inet.h>

int port_parse(const char *text, struct ws_error *err)
{
	guint64 port;

	if (g_ascii_string_to_unsigned(text, 10, 1, 65535, &port, NULL))
		return (int)port;

	int rc = ws_refuse(err, EINVAL, "'%.200s' is not a port", text);

	ws_hint(err, "A port is one number from 1 to 65535.");
	return rc;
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
