#include "support/scratch.h"

#include "net/swap.h"
#include "policy/placeholder.h"

#include <jansson.h>

#define FIELDS "Host: a.test\r\nAuthorization: INSIDE\r\n"
#define GIT_TYPE "Content-Type: application/x-git-upload-pack-request\r\n"

/* Returns what the server gets, or the refusal's message. */
static char *filtered(const char *text, bool read_only)
{
	struct swap_counts counts = { 0 };
	struct swap_rule rule = { { "a.test", 443 },  "KEY",     "real", { "INSIDE" },
				  SWAP_USUAL_HEADERS, read_only, &counts };
	g_autoptr(GPtrArray) rules = g_ptr_array_new();
	scoped(swap) swap = swap_new(rules, &rule.host);
	g_autoptr(GString) out = g_string_new(NULL);
	struct ws_error err;

	g_ptr_array_add(rules, &rule);
	return g_strdup(swap_feed(swap, text, strlen(text), out, &err) < 0 ? err.message
									   : out->str);
}

static void assert_has(const char *text, bool read_only, const char *part)
{
	g_autofree char *result = filtered(text, read_only);

	if (!strstr(result, part))
		fail_msg("'%.300s' gave '%.300s', without '%s'", text, result, part);
}

static void a_request_in_a_body_or_a_websocket_gets_no_value(void **state)
{
	(void)state;
	assert_has("POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 99\r\n\r\n"
		   "GET / HTTP/1.1\r\n" FIELDS "\r\n",
		   false, "Authorization: INSIDE");
	assert_has("GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\n\r\n"
		   "GET / HTTP/1.1\r\n" FIELDS "\r\n",
		   false, "Authorization: INSIDE");
	assert_has("POST / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n"
		   "01;x\r\na\r\n0\r\nAuthorization: INSIDE\r\n\r\nGET / HTTP/1.1\r\n" FIELDS
		   "\r\n",
		   false,
		   "\r\n1\r\na\r\n0\r\n\r\nGET / HTTP/1.1\r\nHost: a.test\r\nAuthorization: real");
}

static void an_ambiguous_request_is_refused(void **state)
{
	g_autofree char *huge = g_strnfill((size_t)SWAP_HEAD_MAX + 1, 'a');

	(void)state;
	assert_has("GET / HTTP/1.1\r\n" FIELDS "Host: b.test\r\n\r\n", false, "two Host");
	assert_has("GET / HTTP/1.1\r\n\r\n", false, "no Host");
	assert_has("GET / HTTP/1.1\r\nHost: a.test:444\r\n\r\n", false, "does not name");
	assert_has("GET https://b.test/ HTTP/1.1\r\n" FIELDS "\r\n", false, "not a path");
	assert_has("GET / HTTP/1.1\r\n" FIELDS " folded\r\n\r\n", false, "malformed");
	assert_has("POST / HTTP/1.1\r\n" FIELDS
		   "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
		   false, "unclear");
	assert_has("POST / HTTP/1.0\r\n" FIELDS "Transfer-Encoding: chunked\r\n\r\n", false,
		   "unclear");
	assert_has(huge, false, "is over");
	assert_has("GET / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 1\r\n\r\na", false,
		   "cannot have a body");
	assert_has("HEAD / HTTP/1.1\r\n" FIELDS "Transfer-Encoding: chunked\r\n\r\n", true,
		   "cannot have a body");
	assert_has("GET / HTTP/1.1\r\n" FIELDS "Content-Length: 0\r\n\r\n", true, "real");
}

static void connection_names_no_other_header(void **state)
{
	(void)state;
	assert_has("GET / HTTP/1.1\r\n" FIELDS
		   "Connection: keep-alive,Content-Type, Upgrade\r\n\r\n",
		   false, "real\r\nConnection: keep-alive, Upgrade\r\n\r\n");
	assert_has("GET / HTTP/1.1\r\n" FIELDS "Connection: Content-Length\r\n\r\n", false,
		   "real\r\n\r\n");
}

static void a_read_only_secret_goes_only_with_reads(void **state)
{
	static const char *const writes[][2] = {
		{ "PUT /a", "" },
		{ "POST /a?/git-upload-pack", GIT_TYPE },
		{ "POST /a;/git-upload-pack", GIT_TYPE },
		{ "POST /a/git-upload-pack", "" },
		{ "POST /a/git-upload-pack", "Content-Type: application/json\r\n" },
		{ "POST /a/git-upload-pack", GIT_TYPE "Content-Type: application/json\r\n" },
		{ "POST /graphql?query=a", "" },
		{ "GET /graphql?query=%6dutation{a}", "" },
		{ "GET /a?_method=DELETE", "" },
		{ "GET /a", "X-HTTP-Method-Override: DELETE\r\n" },
		{ "GET /a", "Upgrade: websocket\r\n" },
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
		g_autofree char *head = g_strdup_printf("%s HTTP/1.1\r\n" FIELDS "%s\r\n",
							writes[i][0], writes[i][1]);

		assert_has(head, true, "is read-only");
		assert_has(head, false, "Authorization: real");
	}
	assert_has("POST /a/git-upload-pack HTTP/1.1\r\n" FIELDS GIT_TYPE "\r\n", true,
		   "Authorization: real");
	assert_has("PUT /a HTTP/1.1\r\nHost: a.test\r\n\r\n", true, "PUT /a");
	assert_has("POST /graphql HTTP/1.1\r\n" FIELDS
		   "Content-Type: a/b\r\nContent-Length: 15\r\n\r\n{\"query\":\"{a}\"}",
		   true, "real\r\nContent-Length: 15\r\nContent-Type: application/json\r\n\r\n{");
}

static bool body_reads(const char *body)
{
	return graphql_only_reads(body, strlen(body));
}

static bool reads(const char *document)
{
	json_auto_t *request = json_pack("{ss}", "query", document);
	g_autofree char *body = json_dumps(request, 0);

	return body_reads(body);
}

static void graphql_reads_unless_it_may_have_a_mutation(void **state)
{
	(void)state;
	assert_true(reads("query Permutation { mutation(a: \"} mutation\") } # mutation"));
	assert_true(reads("{ a(b: \"\"\" \\\"\"\" } mutation \"\"\") }"));
	assert_false(reads("query A { a } mutation B { b }"));
	assert_false(reads("# a\rmutation{b}"));
	assert_false(reads("{ a(b: \"{\\\\\") },mutation{c}"));
	assert_false(reads("{ a(b: \"\") }subscription{c}"));
	assert_false(reads("} mutation { a } {"));
	assert_false(body_reads("{\"query\": \"mutation{a}\", \"query\": \"{a}\"}"));
	assert_false(body_reads("{\"query\": \"{a}\", \"id\": \"stored\"}"));
	assert_false(body_reads("[{\"query\": \"{a}\"}]"));
}

static void a_placeholder_has_only_the_prefix_and_length_of_its_value(void **state)
{
	static const char value[] = "sk-ant-api03-aaaaaaaaaaaaaaaaaaaaaaaa";
	g_autofree char *one = placeholder_make("A", value);
	g_autofree char *same = placeholder_make("A", "sk-ant-api03-bbbbbbbbbbbbbbbbbbbbbbbb");
	g_autofree char *other = placeholder_make("B", value);
	g_autofree char *of_short = placeholder_make("A", "x");

	(void)state;
	assert_true(g_str_has_prefix(one, "sk-ant-api03-"));
	assert_int_equal(strlen(one), strlen(value));
	assert_string_equal(one, same);
	assert_string_not_equal(one, other);
	assert_int_equal(strlen(of_short), PLACEHOLDER_MIN);
}

static void a_host_without_a_port_leaves_ssh_alone(G_GNUC_UNUSED void **state)
{
	const struct host rule = { "a.test", 0 };

	assert_true(swap_host_matches(&rule, &(struct host){ "a.test", 8443 }));
	assert_false(swap_host_matches(&rule, &(struct host){ "a.test", 22 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_host_without_a_port_leaves_ssh_alone),
		cmocka_unit_test(a_request_in_a_body_or_a_websocket_gets_no_value),
		cmocka_unit_test(an_ambiguous_request_is_refused),
		cmocka_unit_test(connection_names_no_other_header),
		cmocka_unit_test(a_read_only_secret_goes_only_with_reads),
		cmocka_unit_test(graphql_reads_unless_it_may_have_a_mutation),
		cmocka_unit_test(a_placeholder_has_only_the_prefix_and_length_of_its_value),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
