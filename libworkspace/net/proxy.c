#include "net/proxy.h"

#include "net/address.h"

#define HEAD_SECONDS 120
#define LINGER_SECONDS 2

/* The error of a request that the rules refuse; no socket call gives it. */
#define BLOCKED EKEYREJECTED

/* One request on its way. */
struct passage {
	struct acl *acl;
	const struct request *request;
	struct upstream *upstream; /* its fields are NULL if there is none */
	struct stream *server;
};

static void set_patience(const struct stream *stream, int seconds)
{
	const struct timeval time = { .tv_sec = seconds };

	setsockopt(stream->fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
}

static const char *status_of(int rc)
{
	switch (rc) {
	case -EINVAL:
		return "400 Bad Request";
	case -EMSGSIZE:
		return "431 Request Header Fields Too Large";
	case -BLOCKED:
		return "403";
	default:
		return "502 Bad Gateway";
	}
}

/* Clients show little but the status line of a refused tunnel, so that says it all as well. */
static void answer_failure(struct stream *client, int rc, const struct ws_error *err)
{
	g_autofree char *reason =
		rc == -BLOCKED ? g_strdup_printf(" %s; %s", err->message, err->hint) : g_strdup("");
	g_autofree char *body =
		g_strdup_printf("cowfs: %s\n%s%s", err->message, err->hint, *err->hint ? "\n" : "");
	g_autofree char *response =
		g_strdup_printf("HTTP/1.1 %s%s\r\nContent-Type: text/plain\r\n"
				"Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
				status_of(rc), reason, strlen(body), body);

	send_text(client->fd, response);

	/* Closing over unread input would reset the connection and lose the answer. */
	shutdown(client->fd, SHUT_WR);
	set_patience(client, LINGER_SECONDS);
	stream_copy_rest(client, -1);
}

static int refuse(const struct passage *passage, enum acl_verdict verdict, struct ws_error *err)
{
	const struct host *host = &passage->request->host;
	g_autofree char *name = acl_describe(host);

	acl_log_blocked(passage->acl, host, verdict);
	ws_refuse(err, BLOCKED, "the sandbox blocked %s%s", name,
		  verdict == ACL_PUBLIC ? ", which has a local or private address" : "");
	if (verdict == ACL_DENIED)
		ws_hint(err, "a deny-net rule forbids it, which 'cowfs allow' does not lift");
	else
		ws_hint(err, "if you need it, ask the user to run outside: cowfs allow %s", name);
	return -BLOCKED;
}

static int connect_to(struct passage *passage, const GArray *addresses, const char *name,
		      struct ws_error *err)
{
	passage->server->fd = dial_any(addresses);
	if (passage->server->fd < 0)
		return ws_fail(err, passage->server->fd, "cannot connect to %s", name);
	return 0;
}

static int connect_upstream(struct passage *passage, struct ws_error *err)
{
	g_autoptr(GArray) addresses = NULL;
	g_autoptr(GString) answer = g_string_new(NULL);
	g_autofree char *head = request_format(passage->request, passage->upstream->fields);
	int rc = dial_resolve(&passage->upstream->host, &addresses, err);

	if (rc < 0 || (rc = connect_to(passage, addresses, "the user's own proxy", err)) < 0 ||
	    !passage->request->tunnel)
		return rc;
	if ((rc = send_text(passage->server->fd, head)) < 0 ||
	    (rc = stream_read_head(passage->server, answer)) < 0)
		return ws_refuse(err, EPROTO, "the user's own proxy gave no answer");

	int status = response_status(answer->str);
	if (status / 100 != 2)
		return ws_refuse(err, EPROTO, "the user's own proxy refused %s with status %d",
				 passage->request->host.name, status);
	return 0;
}

/*
 * Only a name that the rules allow is looked up, since a lookup carries data out too. The addresses
 * that were checked are the ones connected to.
 */
static int connect_server(struct passage *passage, struct ws_error *err)
{
	const struct host *host = &passage->request->host;
	enum acl_verdict verdict = acl_judge(passage->acl, host);
	g_autoptr(GArray) addresses = NULL;

	if (verdict == ACL_UNLISTED || verdict == ACL_DENIED)
		return refuse(passage, verdict, err);

	int chained = upstream_find(passage->upstream, host, passage->request->tunnel, err);
	if (chained < 0)
		return chained;

	/* Behind a company's proxy, public names often resolve nowhere but there. */
	if (!chained || verdict == ACL_PUBLIC) {
		int rc = dial_resolve(host, &addresses, chained ? NULL : err);

		if (rc < 0 && !chained)
			return rc;
	}
	if (verdict == ACL_PUBLIC && addresses && !dial_all_public(addresses) &&
	    !acl_is_users_registry(passage->acl, host))
		return refuse(passage, verdict, err);
	return chained ? connect_upstream(passage, err)
		       : connect_to(passage, addresses, host->name, err);
}

static void carry(const struct passage *passage, struct stream *client)
{
	const struct request *request = passage->request;

	acl_log_reached(passage->acl, &request->host);
	if (request->tunnel) {
		if (send_text(client->fd, "HTTP/1.1 200 Connection established\r\n\r\n") == 0)
			relay(client, passage->server, NULL);
		return;
	}

	g_autofree char *head = request_format(request, passage->upstream->fields);
	if (send_text(passage->server->fd, head) == 0)
		relay(client, passage->server, request);
}

void proxy_serve(struct acl *acl, struct stream *client)
{
	g_autoptr(GString) head = g_string_new(NULL);
	scoped_request request = { 0 };
	scoped_upstream upstream = { 0 };
	struct ws_error err = { 0 };

	set_patience(client, HEAD_SECONDS);
	int rc = stream_read_head(client, head);
	set_patience(client, 0);
	if (rc < 0 && rc != -EMSGSIZE)
		return;

	scoped(stream) server = stream_new(-1);
	struct passage passage = { acl, &request, &upstream, server };

	if (rc < 0)
		ws_refuse(&err, -rc, "the request's header is over %d bytes", STREAM_BUFFER_SIZE);
	else if ((rc = request_parse(&request, head->str, head->len, &err)) == 0)
		rc = connect_server(&passage, &err);
	if (rc < 0)
		answer_failure(client, rc, &err);
	else
		carry(&passage, client);
}
