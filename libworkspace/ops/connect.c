/* The ProxyCommand of ssh in a sandbox. */

#include "base/io.h"
#include "net/address.h"
#include "net/channel.h"
#include "net/stream.h"
#include "workspace.h"

/* Reads byte by byte, since what follows the head is for ssh. */
static int read_response(int proxy, struct ws_error *err)
{
	g_autoptr(GString) head = g_string_new(NULL);
	char byte, body[1024] = "";

	while (!g_str_has_suffix(head->str, "\r\n\r\n")) {
		if (head->len == STREAM_BUFFER_SIZE || read_all(proxy, &byte, 1) != 1)
			return ws_refuse(err, EPROTO, "the sandbox's proxy gave no answer");
		g_string_append_c(head, byte);
	}
	if (response_status(head->str) == 200)
		return 0;

	/* The body is a message and a hint, as cowfs prints them. */
	read_all(proxy, body, sizeof(body) - 1);
	g_strdelimit(g_strstrip(body), "\n", '\0');

	const char *hint = body + MIN(strlen(body) + 1, sizeof(body) - 1);
	ws_refuse(err, ECONNREFUSED, "%s",
		  g_str_has_prefix(body, "cowfs: ") ? body + strlen("cowfs: ") : body);
	ws_hint(err, "%s", hint);
	return -ECONNREFUSED;
}

int ws_connect(const char *proxy_url, const char *name, const char *port, int output,
	       struct ws_error *err)
{
	g_autoptr(GUri) uri = g_uri_parse(proxy_url, G_URI_FLAGS_NONE, NULL);
	const union address address = address_loopback(AF_INET, uri ? g_uri_get_port(uri) : 0);
	g_autofree char *target = strchr(name, ':') ? g_strdup_printf("[%s]:%s", name, port)
						    : g_strdup_printf("%s:%s", name, port);
	g_autofree char *request =
		g_strdup_printf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", target, target);
	scoped_fd proxy = tcp_socket(AF_INET);

	if (proxy < 0 || connect(proxy, &address.any, sizeof(address)) < 0 ||
	    send_text(proxy, request) < 0)
		return ws_fail(err, errno, "cannot reach the sandbox's proxy");

	int rc = read_response(proxy, err);
	if (rc == 0 && (rc = descriptor_send(output, proxy)) < 0)
		ws_fail(err, rc, "cannot pass the connection to ssh");
	return rc;
}
