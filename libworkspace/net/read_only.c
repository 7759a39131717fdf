/* Which requests a read-only secret may go with. When in doubt, a request writes. */

#include "net/swap.h"

#include <jansson.h>

#define WORD_START G_CSET_a_2_z G_CSET_A_2_Z "_"

/* A server would cut or rewrite a path with other characters, and so reach another resource. */
static bool is_plain_path_to(const char *path, const char *end)
{
	return g_str_has_suffix(path, end) && !strstr(path, "/../") &&
	       !path[strspn(path, WORD_START G_CSET_DIGITS "/.~+@-")];
}

/* Many frameworks take the method from a header or the query, and some run GraphQL from there. */
static bool hides_method(const struct http_request *request)
{
	g_autofree char *path = g_uri_unescape_string(request->path, NULL);
	const char *query = path ? strchrnul(path, '?') : NULL;

	return !path || strcasestr(query, "?_method=") || strcasestr(query, "&_method=") ||
	       (strcasestr(path, "/graphql") && strstr(query, "mutation")) ||
	       request_has_field(request, "X-HTTP-Method-Override") ||
	       request_has_field(request, "X-HTTP-Method") ||
	       request_has_field(request, "X-Method-Override");
}

/* Any API may have a path that ends so, but would not take a body of this type. */
static bool is_git_fetch(const struct http_request *request)
{
	for (const char *line = request->fields->str; *line; line = strchr(line, '\n') + 1) {
		const char *type = field_value(line, "Content-Type");

		if (type && !g_str_has_prefix(type, "application/x-git-upload-pack-request\r"))
			return false;
	}
	return request_has_field(request, "Content-Type") &&
	       is_plain_path_to(request->path, "/git-upload-pack");
}

enum request_effect request_effect(const struct http_request *request)
{
	bool posts = !strcmp(request->method, "POST");

	if (request->is_websocket || hides_method(request))
		return REQUEST_MAY_WRITE;
	if (!strcmp(request->method, "GET") || !strcmp(request->method, "HEAD") ||
	    (posts && is_git_fetch(request)))
		return REQUEST_READS;
	if (posts && is_plain_path_to(request->path, "/graphql") &&
	    !request_has_field(request, "Content-Encoding"))
		return REQUEST_GRAPHQL;
	return REQUEST_MAY_WRITE;
}

/* Returns what follows the string that starts at text, or NULL if it does not end. */
static const char *skip_string(const char *text)
{
	bool is_block = !strncmp(text, "\"\"\"", 3);
	size_t quotes = is_block ? 3 : 1;

	for (const char *at = text + quotes; *at; at++) {
		if (!strncmp(at, text, quotes))
			return at + quotes;
		if (!is_block && (*at == '\n' || *at == '\r'))
			break;
		if (*at == '\\' && (is_block ? !strncmp(at + 1, text, quotes) : at[1] != '\0'))
			at += quotes;
	}
	return NULL;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && !g_ascii_strncasecmp(text, word, length);
}

/* An operation's type stands outside all braces, strings and comments. */
static bool document_only_reads(const char *at)
{
	int depth = 0;

	while (at && *at && depth >= 0) {
		size_t word = strchr(WORD_START, *at) ? strspn(at, WORD_START G_CSET_DIGITS) : 0;

		if (!depth && (is_word(at, word, "mutation") || is_word(at, word, "subscription")))
			return false;
		depth += (*at == '{') - (*at == '}');
		if (*at == '"')
			at = skip_string(at);
		else
			at += *at == '#' ? strcspn(at, "\r\n") : MAX(word, 1);
	}
	return at && depth == 0;
}

bool graphql_only_reads(const char *body, size_t size)
{
	json_auto_t *request = json_loadb(body, size, JSON_REJECT_DUPLICATES, NULL);
	const char *document;
	json_t *ignored;

	/* Any other key might name a document that the server has stored. */
	return request &&
	       json_unpack(request, "{ss s?o s?o !}", "query", &document, "variables", &ignored,
			   "operationName", &ignored) == 0 &&
	       document_only_reads(document);
}
