/*
 * Whatever the sandbox sends its proxy, what goes on is one request, for the host that was judged.
 */

#include "support/fuzz.h"

#include "net/http.h"

static void assert_same_when_sent_on(const struct http_request *request)
{
	g_autofree char *head = request_format(request, "");
	scoped_request again = { 0 };

	g_assert(request_parse(&again, head, strlen(head), NULL) == 0);
	g_assert(!strcmp(again.host.name, request->host.name));
	g_assert(again.host.port == request->host.port);
	g_assert(again.tunnel == request->tunnel);
	g_assert(request->tunnel || again.body_size == request->body_size);
	g_assert(strstr(head, "\r\n\r\n") == head + strlen(head) - 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *closing = response_closing(text);
	scoped_request request = { 0 };

	g_assert(g_str_has_suffix(closing, "Connection: close\r\n\r\n"));
	g_assert(response_status(text) < 1000);
	g_assert(chunk_size(text) >= -1);
	if (request_parse(&request, (const char *)data, size, NULL) < 0)
		return 0;
	g_assert(request.host.port > 0 && request.host.port < 65536);
	g_assert(request.host.name[0] && !strpbrk(request.host.name, "*/@ \r\n"));
	assert_same_when_sent_on(&request);
	return 0;
}
