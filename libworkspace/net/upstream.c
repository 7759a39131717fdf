/* Finds the user's own proxy in http_proxy and related variables. */

#include "net/proxy.h"

#include "net/address.h"

/* The variable's value, in lower or else upper case; NULL if it is empty. */
static const char *variable(const char *name)
{
	g_autofree char *upper = g_ascii_strup(name, -1);
	const char *value = getenv(name);

	if (!value || !*value)
		value = getenv(upper);
	return value && *value ? value : NULL;
}

/* Whether an entry of no_proxy ("*", a CIDR range or a domain) covers host. */
static bool exception_matches(const char *entry, const struct host *host)
{
	union address address;
	struct host exception;

	if (!strcmp(entry, "*"))
		return true;
	if (address_parse(&address, host->name) && address_within(&address, entry))
		return true;
	if (host_parse(&exception, entry + strspn(entry, "*."), NULL) < 0)
		return false;

	g_autofree char *suffix = g_strconcat(".", exception.name, NULL);
	return (!exception.port || exception.port == host->port) &&
	       (!strcmp(host->name, exception.name) || g_str_has_suffix(host->name, suffix));
}

static bool goes_direct(const struct host *host)
{
	const char *exceptions = variable("no_proxy");
	g_auto(GStrv) entries = g_strsplit_set(exceptions ? exceptions : "", ", ", -1);

	for (char **entry = entries; *entry; entry++)
		if (exception_matches(*entry, host))
			return true;
	return address_names_loopback(host->name);
}

static char *authorization(GUri *uri)
{
	const char *user = g_uri_get_user(uri), *password = g_uri_get_password(uri);

	if (!user)
		return g_strdup("");

	g_autofree char *login = g_strconcat(user, ":", password, NULL);
	g_autofree char *encoded = g_base64_encode((const guchar *)login, strlen(login));
	return g_strdup_printf("Proxy-Authorization: Basic %s\r\n", encoded);
}

int upstream_find(struct upstream *upstream, const struct host *host, bool tunnel,
		  struct ws_error *err)
{
	const char *name = tunnel ? "https_proxy" : "http_proxy";

	if (!variable(name))
		name = "all_proxy";

	const char *value = variable(name);
	if (!value || goes_direct(host))
		return 0;

	g_autofree char *url = g_strconcat(strstr(value, "://") ? "" : "http://", value, NULL);
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);

	/* The sandbox reads this message, so it leaves out the value, which may hold a password. */
	if (!uri || strcmp(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri))
		return ws_refuse(err, EPROTONOSUPPORT,
				 "cannot use the user's own proxy: %s is not an http:// URL", name);
	g_strlcpy(upstream->host.name, g_uri_get_host(uri), sizeof(upstream->host.name));
	upstream->host.port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : 80;
	upstream->fields = authorization(uri);
	return 1;
}

void upstream_clear(struct upstream *upstream)
{
	g_clear_pointer(&upstream->fields, g_free);
}
