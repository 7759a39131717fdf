#include "net/proxy.h"

#include "net/loopback.h"
#include "net/secrets.h"

#include <assert.h>

#define HEAD_SECONDS 120

/* A request, and the connection over which it is forwarded. */
struct proxy_request {
	struct acl *acl;
	struct channel *channel;
	const struct http_request *request;
	struct upstream *upstream; /* its fields are NULL if there is none */
	struct socket_stream *server;
	bool is_inside; /* the server is on the sandbox's own loopback */
};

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
	g_auto(GStrv) entries = g_strsplit_set(variable("no_proxy") ?: "", ", ", -1);

	for (char **entry = entries; *entry; entry++)
		if (exception_matches(*entry, host))
			return true;
	return address_names_any_loopback(host->name);
}

/* login is USER[:PASSWORD], or NULL. As in curl, a "%" that starts no escape stands for itself. */
static char *authorization(const char *login)
{
	if (!login)
		return g_strdup("");

	g_autoptr(GString) plain = g_string_new(NULL);
	for (const char *at = login; *at; at++) {
		int byte = (guchar)*at;

		if (byte == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
			byte = g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]);
			at += 2;
		}
		g_string_append_c(plain, (char)byte);
	}
	if (!strchr(login, ':'))
		g_string_append_c(plain, ':');

	g_autofree char *encoded = g_base64_encode((const guchar *)plain->str, plain->len);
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

	/* People do not escape their passwords, so the login is all before the last "@". */
	const char *scheme = g_uri_peek_scheme(value);
	const char *slashes = scheme ? value + strlen(scheme) : "";
	bool has_scheme = g_str_has_prefix(slashes, "://");
	const char *authority = has_scheme ? slashes + strlen("://") : value;
	const char *at = strrchr(authority, '@');
	g_autofree char *login = at ? g_strndup(authority, at - authority) : NULL;
	g_autofree char *url =
		g_strconcat(has_scheme ? scheme : "http", "://", at ? at + 1 : authority, NULL);
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);

	/* The sandbox reads this message, so it leaves out the value, which may hold a password. */
	if (!uri || strcmp(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri))
		return ws_refuse(err, EPROTONOSUPPORT,
				 "cannot use the user's own proxy: %s is not an http:// URL", name);
	g_strlcpy(upstream->host.name, g_uri_get_host(uri), sizeof(upstream->host.name));
	upstream->host.port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : 80;
	upstream->fields = authorization(login);
	return 1;
}

void upstream_clear(struct upstream *upstream)
{
	g_clear_pointer(&upstream->fields, g_free);
}

static void set_read_timeout(const struct socket_stream *stream, int seconds)
{
	const struct timeval time = { .tv_sec = seconds };

	setsockopt(stream->fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
}

static void send_error(const struct socket_stream *client, int rc, const struct ws_error *err)
{
	g_autofree char *response = response_for_error(rc, err);

	send_text(client->fd, response);
	shutdown(client->fd, SHUT_WR);
	socket_linger(client->fd);
}

/* Logs the blocked host and fills err. Returns -HTTP_FORBIDDEN. */
static int refuse(const struct proxy_request *proxied, enum acl_verdict verdict,
		  struct ws_error *err)
{
	const struct host *host = &proxied->request->host;
	g_autofree char *name = acl_describe(host);

	assert(verdict != ACL_ANYWHERE);
	acl_log_blocked(proxied->acl, host, verdict);
	ws_refuse(err, HTTP_FORBIDDEN, "the sandbox blocked %s%s", name,
		  verdict == ACL_PUBLIC ? ", which has a local or private address" : "");
	if (verdict == ACL_DENIED)
		ws_hint(err, "a deny-net rule forbids it, which 'cowfs allow' does not lift");
	else
		ws_hint(err, "if you need it, ask the user to run outside: cowfs allow %s", name);
	return -HTTP_FORBIDDEN;
}

static int connect_to(struct proxy_request *proxied, const GArray *addresses, const char *name,
		      struct ws_error *err)
{
	assert(proxied->server->fd < 0);
	proxied->server->fd = addresses_connect(addresses);
	if (proxied->server->fd < 0)
		return ws_fail(err, proxied->server->fd, "cannot connect to %s", name);
	return 0;
}

/* Connects to the upstream proxy and, for a tunnel, completes a CONNECT with it. */
static int connect_upstream(struct proxy_request *proxied, struct ws_error *err)
{
	g_autoptr(GArray) addresses = NULL;
	g_autoptr(GString) answer = g_string_new(NULL);
	g_autofree char *head = request_format(proxied->request, proxied->upstream->fields);
	int rc = addresses_resolve(&proxied->upstream->host, &addresses, err);

	if (rc < 0 || (rc = connect_to(proxied, addresses, "the user's own proxy", err)) < 0 ||
	    !proxied->request->tunnel)
		return rc;
	if ((rc = send_text(proxied->server->fd, head)) < 0 ||
	    (rc = stream_read_head(proxied->server, answer)) < 0)
		return ws_refuse(err, EPROTO, "the user's own proxy gave no answer");

	int status = response_status(answer->str);
	if (status / 100 != 2)
		return ws_refuse(err, EPROTO, "the user's own proxy refused %s with status %d",
				 proxied->request->host.name, status);
	return 0;
}

/* Many clients know no ranges in no_proxy, and send the proxy what is the sandbox's own. */
static int connect_inside(struct proxy_request *proxied, struct ws_error *err)
{
	const struct host *host = &proxied->request->host;
	g_autofree char *name = host_format(host);

	proxied->is_inside = true;
	proxied->server->fd = loopback_connect(proxied->channel, host);
	if (proxied->server->fd >= 0)
		return 0;
	ws_fail(err, proxied->server->fd, "cannot connect to %s inside the sandbox", name);
	ws_hint(err, "if the server is outside, ask the user to run there: cowfs allow %s", name);
	return proxied->server->fd;
}

/* Returns 1 if a host that the user did not name exactly may be reached at these addresses. */
static int check_addresses(const struct proxy_request *proxied, GArray *addresses,
			   struct ws_error *err)
{
	const struct host *host = &proxied->request->host;
	int rc = addresses_all_public(addresses, err);

	if (rc != 0)
		return rc;
	return acl_is_users_registry(proxied->acl, host) ||
	       (acl_is_built_in(proxied->acl, host) && addresses_keep_fake(addresses)) ||
	       acl_ask(proxied->acl, host, true) == ACL_ANYWHERE;
}

/*
 * Checks the ACL, then connects to the server or the upstream proxy. Only allowed names are
 * resolved, since DNS can leak data too. A direct connection uses the very addresses that were
 * checked, which defeats DNS rebinding.
 */
static int connect_server(struct proxy_request *proxied, struct ws_error *err)
{
	const struct host *host = &proxied->request->host;
	enum acl_verdict verdict = acl_check(proxied->acl, host);
	g_autoptr(GArray) addresses = NULL;

	if (verdict != ACL_ANYWHERE && address_names_any_loopback(host->name))
		return connect_inside(proxied, err);
	if (verdict == ACL_UNLISTED)
		verdict = acl_ask(proxied->acl, host, false);
	if (verdict == ACL_UNLISTED || verdict == ACL_DENIED)
		return refuse(proxied, verdict, err);

	int chained = upstream_find(proxied->upstream, host, proxied->request->tunnel, err);
	if (chained < 0)
		return chained;

	/* Behind a company's proxy, public names often resolve nowhere but there. */
	if (!chained || verdict == ACL_PUBLIC) {
		int rc = addresses_resolve(host, &addresses, chained ? NULL : err);

		if (rc < 0 && !chained)
			return rc;
	}

	int allowed =
		verdict == ACL_PUBLIC && addresses ? check_addresses(proxied, addresses, err) : 1;
	if (allowed <= 0)
		return allowed ?: refuse(proxied, verdict, err);
	return chained ? connect_upstream(proxied, err)
		       : connect_to(proxied, addresses, host->name, err);
}

/* Confirms the tunnel or sends the request head, then relays until both sides end. */
static void forward_request(const struct proxy_request *proxied, struct socket_stream *client)
{
	const struct http_request *request = proxied->request;
	struct secrets *secrets = acl_secrets(proxied->acl);
	bool has_secret = !proxied->is_inside && secrets_cover(secrets, &request->host);

	if (!proxied->is_inside)
		acl_log_reached(proxied->acl, &request->host);
	if (request->tunnel) {
		if (send_text(client->fd, "HTTP/1.1 200 Connection established\r\n\r\n") < 0)
			return;
		if (has_secret)
			secrets_relay(secrets, &request->host, NULL, client, proxied->server);
		else
			relay(client, proxied->server, NULL);
		return;
	}

	g_autofree char *head = request_format(request, proxied->upstream->fields);
	if (has_secret && address_names_any_loopback(request->host.name))
		secrets_relay(secrets, &request->host, head, client, proxied->server);
	else if (send_text(proxied->server->fd, head) == 0)
		relay(client, proxied->server, request);
}

void proxy_serve(struct acl *acl, struct channel *channel, struct socket_stream *client)
{
	g_autoptr(GString) head = g_string_new(NULL);
	scoped_request request = { 0 };
	scoped_upstream upstream = { 0 };
	struct ws_error err = { 0 };

	set_read_timeout(client, HEAD_SECONDS);
	int rc = stream_read_head(client, head);
	set_read_timeout(client, 0);
	if (rc < 0 && rc != -EMSGSIZE)
		return;

	scoped(socket_stream) server = stream_new(-1);
	struct proxy_request proxied = { acl, channel, &request, &upstream, server, false };

	if (rc < 0)
		ws_refuse(&err, -rc, "the request's header is over %d bytes", STREAM_BUFFER_SIZE);
	else if ((rc = request_parse(&request, head->str, head->len, &err)) == 0)
		rc = connect_server(&proxied, &err);
	if (rc < 0)
		send_error(client, rc, &err);
	else
		forward_request(&proxied, client);
}
