#include "support/scratch.h"

#include "base/io.h"
#include "net/http.h"
#include "net/proxy.h"
#include "net/stream.h"

#include <sys/mman.h>

static void assert_sent_on(const char *head, const char *proxy_fields, const char *expected)
{
	scoped_request request = { 0 };

	assert_int_equal(request_parse(&request, head, strlen(head), NULL), 0);
	g_autofree char *sent = request_format(&request, proxy_fields);
	assert_string_equal(sent, expected);
}

static void assert_refused(const char *head)
{
	scoped_request request = { 0 };

	if (request_parse(&request, head, strlen(head), NULL) != -EINVAL)
		fail_msg("accepted: %s", head);
}

static void the_url_decides_the_host_and_proxy_fields_stay_behind(G_GNUC_UNUSED void **state)
{
	assert_sent_on("GET http://A.cowfs.test?x HTTP/1.1\nhost: other.test\nAccept: */*\n"
		       "Proxy-Authorization: Basic eDp5\nConnection: keep-alive\n\n",
		       NULL,
		       "GET /?x HTTP/1.1\r\nHost: a.cowfs.test\r\nAccept: */*\r\n"
		       "Connection: close\r\n\r\n");
}

static void another_proxy_gets_the_whole_url(G_GNUC_UNUSED void **state)
{
	assert_sent_on("GET http://[::1]:81/a HTTP/1.0\r\n\r\n", "A: b\r\n",
		       "GET http://[::1]:81/a HTTP/1.0\r\nHost: [::1]:81\r\nA: b\r\n"
		       "Connection: close\r\n\r\n");
	assert_sent_on("CONNECT other.test HTTP/1.1\r\nCookie: c\r\n\r\n", "",
		       "CONNECT other.test:443 HTTP/1.1\r\nHost: other.test:443\r\n\r\n");
}

static void a_malformed_request_is_refused(G_GNUC_UNUSED void **state)
{
	assert_refused("\r\n");
	assert_refused("GET / HTTP/1.1\r\n\r\n");
	assert_refused("GET ftp://other.test/ HTTP/1.1\r\n\r\n");
	assert_refused("GET http://other.test/ HTTP/2\r\n\r\n");
	assert_refused("GET http://a.cowfs.test@other.test/ HTTP/1.1\r\n\r\n");
	assert_refused("CONNECT *.cowfs.test:443 HTTP/1.1\r\n\r\n");
	assert_refused("CONNECT other.test:65536 HTTP/1.1\r\n\r\n");
	assert_refused("CONNECT :443 HTTP/1.1\r\n\r\n");
	assert_refused("GET http://other.test/ HTTP/1.1\r\nA: b\rHost: c\r\n\r\n");
	assert_refused("GET http://other.test/ HTTP/1.1\r\nA: b\r\n folded\r\n\r\n");
}

static void a_body_of_unclear_length_is_refused(G_GNUC_UNUSED void **state)
{
	static const char *const fields[] = {
		"Content-Length: 1\r\nContent-Length: 2",
		"Content-Length: -1",
		"Content-Length : 1",
		"Content-Length: 99999999999999999999",
		"Transfer-Encoding: gzip",
		"Content-Length: 1\r\nTransfer-Encoding: chunked",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		g_autofree char *head =
			g_strdup_printf("PUT http://other.test/ HTTP/1.1\r\n%s\r\n\r\n", fields[i]);

		assert_refused(head);
	}
}

static void a_response_says_that_the_connection_ends(G_GNUC_UNUSED void **state)
{
	g_autofree char *head =
		response_closing("HTTP/1.1 200 OK\r\nconnection: keep-alive\r\nA: b\r\n\r\n");

	assert_string_equal(head, "HTTP/1.1 200 OK\r\nA: b\r\nConnection: close\r\n\r\n");
	assert_int_equal(response_status(head), 200);
	assert_int_equal(response_status("SSH-2.0 200\r\n"), -1);
}

static struct socket_stream *stream_of(const char *text)
{
	struct socket_stream *stream = stream_new(memfd_create("input", 0));

	assert_int_equal(write_all_at(stream->fd, text, strlen(text), 0), 0);
	return stream;
}

static void assert_body(const char *input, int64_t size, int rc, const char *expected)
{
	scoped(socket_stream) stream = stream_of(input);
	scoped_fd target = memfd_create("output", 0);
	char output[100] = "";

	assert_int_equal(stream_copy_body(stream, target, size), rc);
	read_all_at(target, output, sizeof(output) - 1, 0);
	assert_string_equal(output, expected);
}

static void nothing_after_a_body_is_sent_on(G_GNUC_UNUSED void **state)
{
	assert_body("bodyGET ", 4, 0, "body");
	assert_body("0A;x=y\r\n0123456789\r\n0\r\nTrailer: t\r\n\r\nGET ", BODY_CHUNKED, 0,
		    "a\r\n0123456789\r\n0\r\n\r\n");
}

static void a_broken_body_is_an_error(G_GNUC_UNUSED void **state)
{
	assert_body("bo", 4, -ENODATA, "bo");
	assert_body("1\r\nab\r\n0\r\n\r\n", BODY_CHUNKED, -EPROTO, "1\r\na");
	assert_body("-1\r\n", BODY_CHUNKED, -EPROTO, "");
	assert_body("ffffffffffffffff\r\n", BODY_CHUNKED, -EPROTO, "");
}

static void a_head_is_bounded(G_GNUC_UNUSED void **state)
{
	g_autofree char *text = g_strnfill((gsize)STREAM_BUFFER_SIZE * 2, 'x');
	scoped(socket_stream) stream = stream_of(text);
	g_autoptr(GString) head = g_string_new(NULL);

	assert_int_equal(stream_read_head(stream, head), -EMSGSIZE);
}

static int find_upstream(struct upstream *upstream, const char *text, bool tunnel)
{
	struct host host;

	upstream_clear(upstream);
	assert_int_equal(host_parse(&host, text, NULL), 0);
	return upstream_find(upstream, &host, tunnel, NULL);
}

static void the_users_proxy_is_read_as_curl_reads_it(G_GNUC_UNUSED void **state)
{
	scoped_upstream upstream = { 0 };

	setenv("HTTPS_PROXY", "me:p%40ss@proxy.test:3128", 1);
	setenv("no_proxy", ".cowfs.test, other.test:81,192.0.2.0/24", 1);
	assert_int_equal(find_upstream(&upstream, "other.test:443", true), 1);
	assert_string_equal(upstream.host.name, "proxy.test");
	assert_int_equal(upstream.host.port, 3128);
	assert_string_equal(upstream.fields, "Proxy-Authorization: Basic bWU6cEBzcw==\r\n");
	assert_int_equal(find_upstream(&upstream, "other.test:80", false), 0);
	assert_int_equal(find_upstream(&upstream, "other.test:81", true), 0);
	assert_int_equal(find_upstream(&upstream, "a.cowfs.test:443", true), 0);
	assert_int_equal(find_upstream(&upstream, "192.0.2.7:443", true), 0);
	assert_int_equal(find_upstream(&upstream, "localhost:443", true), 0);
}

static void assert_login(const char *url, const char *login)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)login, strlen(login));
	g_autofree char *field = g_strdup_printf("Proxy-Authorization: Basic %s\r\n", encoded);
	scoped_upstream upstream = { 0 };

	setenv("HTTPS_PROXY", url, 1);
	assert_int_equal(find_upstream(&upstream, "other.test:443", true), 1);
	assert_string_equal(upstream.host.name, "proxy.test");
	assert_int_equal(upstream.host.port, 3128);
	assert_string_equal(upstream.fields, field);
}

static void a_proxys_password_need_not_be_escaped(G_GNUC_UNUSED void **state)
{
	assert_login("http://me:100%@proxy.test:3128", "me:100%");
	assert_login("http://me@corp:p@ss%zz%21@proxy.test:3128/", "me@corp:p@ss%zz!");
	assert_login("me:a://b#c?@proxy.test:3128", "me:a://b#c?");
	assert_login("HTTP://me@proxy.test:3128", "me:");
}

static void a_proxy_that_cannot_be_used_is_not_bypassed(G_GNUC_UNUSED void **state)
{
	scoped_upstream upstream = { 0 };

	unsetenv("HTTPS_PROXY");
	unsetenv("no_proxy");
	setenv("ALL_PROXY", "socks5://proxy.test:1080", 1);
	assert_int_equal(find_upstream(&upstream, "other.test:443", true), -EPROTONOSUPPORT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_url_decides_the_host_and_proxy_fields_stay_behind),
		cmocka_unit_test(another_proxy_gets_the_whole_url),
		cmocka_unit_test(a_malformed_request_is_refused),
		cmocka_unit_test(a_body_of_unclear_length_is_refused),
		cmocka_unit_test(a_response_says_that_the_connection_ends),
		cmocka_unit_test(nothing_after_a_body_is_sent_on),
		cmocka_unit_test(a_broken_body_is_an_error),
		cmocka_unit_test(a_head_is_bounded),
		cmocka_unit_test(the_users_proxy_is_read_as_curl_reads_it),
		cmocka_unit_test(a_proxys_password_need_not_be_escaped),
		cmocka_unit_test(a_proxy_that_cannot_be_used_is_not_bypassed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
