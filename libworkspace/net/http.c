#include "net/http.h"

#define TOKEN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~"
#define HEX_DIGITS G_CSET_DIGITS "abcdefABCDEF"

static const char *const hop_fields[] = {
	"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Upgrade", NULL,
};

const char *field_value(const char *line, const char *name)
{
	size_t length = strlen(name);

	if (g_ascii_strncasecmp(line, name, length) || line[length] != ':')
		return NULL;
	return line + length + 1 + strspn(line + length + 1, " \t");
}

static bool is_hop_by_hop(const char *line)
{
	for (const char *const *name = hop_fields; *name; name++)
		if (field_value(line, *name))
			return true;
	return false;
}

/* Returns the lines before the empty one, without their line ends. */
static char **split_head(const char *head)
{
	GPtrArray *lines = g_ptr_array_new();

	for (const char *end; (end = strchr(head, '\n')); head = end + 1) {
		size_t length = end - head - (end > head && end[-1] == '\r');

		if (length == 0)
			break;
		g_ptr_array_add(lines, g_strchomp(g_strndup(head, length)));
	}
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}

/* Finds control characters. The server might take a lone CR or a NUL for the end of a line. */
static bool has_controls(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		bool line_end =
			text[i] == '\n' || (text[i] == '\r' && i + 1 < size && text[i + 1] == '\n');

		if (g_ascii_iscntrl(text[i]) && text[i] != '\t' && !line_end)
			return true;
	}
	return false;
}

static int parse_authority(struct http_request *request, const char *text, size_t length,
			   struct ws_error *err)
{
	g_autofree char *authority = g_strndup(text, length);

	if (strpbrk(authority, "*@/") || host_parse(&request->host, authority, NULL) < 0)
		return ws_refuse(err, EINVAL, "the request names no valid host");
	if (!request->host.port && !request->is_direct)
		request->host.port = request->tunnel ? 443 : 80;
	return 0;
}

static int parse_url(struct http_request *request, const char *url, struct ws_error *err)
{
	static const char scheme[] = "http://";

	if (g_ascii_strncasecmp(url, scheme, strlen(scheme)))
		return ws_refuse(err, EINVAL,
				 "this proxy takes http:// URLs, and CONNECT for others");

	const char *authority = url + strlen(scheme);
	const char *path = authority + strcspn(authority, "/?#");

	request->path = g_strconcat(*path == '/' ? "" : "/", path, NULL);
	return parse_authority(request, authority, path - authority, err);
}

static int parse_request_line(struct http_request *request, const char *line, struct ws_error *err)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 4);

	if (g_strv_length(words) != 3 || strchr(line, '\t') || !*words[0] ||
	    words[0][strspn(words[0], TOKEN_CHARACTERS)] ||
	    (strcmp(words[2], "HTTP/1.1") && strcmp(words[2], "HTTP/1.0")))
		return ws_refuse(err, EINVAL, "this is not an HTTP/1 request");
	request->method = g_strdup(words[0]);
	request->version = g_strdup(words[2]);
	request->tunnel = !strcmp(words[0], "CONNECT");
	if (request->is_direct) {
		request->path = g_strdup(words[1]);
		if (request->tunnel || *words[1] != '/')
			return ws_refuse(err, EINVAL, "the request's target is not a path");
		return 0;
	}
	if (request->tunnel)
		return parse_authority(request, words[1], strlen(words[1]), err);
	return parse_url(request, words[1], err);
}

/* Sets body_size and returns 1 for Content-Length or Transfer-Encoding; 0 for other fields. */
static int parse_framing(struct http_request *request, const char *line)
{
	const char *coding = field_value(line, "Transfer-Encoding");
	const char *length = field_value(line, "Content-Length");
	guint64 size;

	if (coding) {
		request->body_size = BODY_CHUNKED;
		return g_ascii_strcasecmp(coding, "chunked") ? -EINVAL : 1;
	}
	if (!length)
		return 0;
	if (!g_ascii_string_to_unsigned(length, 10, 0, INT64_MAX, &size, NULL))
		return -EINVAL;
	request->body_size = (int64_t)size;
	return 1;
}

/* Any other option names a header, which a proxy on the way would drop after it was checked. */
static void append_connection(GString *fields, const char *value)
{
	static const char *const known[] = { "close", "keep-alive", "upgrade", NULL };
	g_auto(GStrv) options = g_strsplit_set(value, ", \t", -1);
	g_autoptr(GString) kept = g_string_new(NULL);

	for (char **option = options; *option; option++) {
		g_autofree char *lower = g_ascii_strdown(*option, -1);

		if (g_strv_contains(known, lower))
			g_string_append_printf(kept, "%s%s", kept->len ? ", " : "", *option);
	}
	if (kept->len)
		g_string_append_printf(fields, "Connection: %s\r\n", kept->str);
}

/* Takes Host, and returns 1 if the field is one to forward on a connection that stays open. */
static int parse_direct_field(struct http_request *request, const char *line, struct ws_error *err)
{
	const char *host = field_value(line, "Host"), *upgrade = field_value(line, "Upgrade");
	const char *connection = field_value(line, "Connection");

	if (connection)
		append_connection(request->fields, connection);
	if (host && *request->host.name)
		return ws_refuse(err, EINVAL, "the request has two Host headers");
	if (host)
		return parse_authority(request, host, strlen(host), err);
	if (upgrade && !g_ascii_strcasecmp(upgrade, "websocket"))
		return request->is_websocket = true;
	return !is_hop_by_hop(line);
}

/* Collects the fields to forward. Refuses ambiguous framing, which allows request smuggling. */
static int parse_fields(struct http_request *request, char **lines, struct ws_error *err)
{
	int framings = 0;

	request->fields = g_string_new(NULL);
	for (; *lines; lines++) {
		size_t name_length = strspn(*lines, TOKEN_CHARACTERS);

		if (name_length == 0 || (*lines)[name_length] != ':')
			return ws_refuse(err, EINVAL, "a header line is malformed");
		int rc = parse_framing(request, *lines);
		if (rc < 0 || (framings += rc) > 1)
			return ws_refuse(err, EINVAL, "the length of the body is unclear");
		rc = request->is_direct ? parse_direct_field(request, *lines, err)
					: !is_hop_by_hop(*lines) && !field_value(*lines, "Host");
		if (rc < 0)
			return rc;
		if (rc)
			g_string_append_printf(request->fields, "%s\r\n", *lines);
	}
	return 0;
}

static int parse_head(struct http_request *request, const char *head, size_t size,
		      struct ws_error *err)
{
	if (has_controls(head, size))
		return ws_refuse(err, EINVAL, "the request holds control characters");

	g_autofree char *text = g_strndup(head, size);
	g_auto(GStrv) lines = split_head(text);
	int rc = parse_request_line(request, lines[0] ?: "", err);

	return rc < 0 ? rc : parse_fields(request, lines + 1, err);
}

int request_parse(struct http_request *request, const char *head, size_t size, struct ws_error *err)
{
	*request = (struct http_request){ 0 };
	return parse_head(request, head, size, err);
}

int request_parse_direct(struct http_request *request, const char *head, size_t size,
			 struct ws_error *err)
{
	*request = (struct http_request){ .is_direct = true };

	int rc = parse_head(request, head, size, err);

	if (rc < 0)
		return rc;
	if (!*request->host.name)
		return ws_refuse(err, EINVAL, "the request has no Host header");
	if ((request->body_size == BODY_CHUNKED && !strcmp(request->version, "HTTP/1.0")) ||
	    (request->body_size && request->is_websocket))
		return ws_refuse(err, EINVAL, "the length of the body is unclear");
	return 0;
}

bool request_has_field(const struct http_request *request, const char *name)
{
	for (const char *line = request->fields->str; *line; line = strchr(line, '\n') + 1)
		if (field_value(line, name))
			return true;
	return false;
}

void request_clear(struct http_request *request)
{
	g_free(request->method);
	g_free(request->path);
	g_free(request->version);
	if (request->fields)
		g_string_free(request->fields, TRUE);
	*request = (struct http_request){ 0 };
}

/* Host always comes from the URL: another one could pick a site that no rule allows. */
char *request_format(const struct http_request *request, const char *proxy_fields)
{
	struct host host = request->host;

	if (!request->tunnel && host.port == 80)
		host.port = 0;

	g_autofree char *authority = host_format(&host);
	if (request->tunnel)
		return g_strdup_printf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", authority,
				       authority, proxy_fields ? proxy_fields : "");

	g_autofree char *origin = proxy_fields ? g_strconcat("http://", authority, NULL) : NULL;
	return g_strdup_printf("%s %s%s %s\r\nHost: %s\r\n%s%sConnection: close\r\n\r\n",
			       request->method, origin ? origin : "", request->path,
			       request->version, authority, request->fields->str,
			       proxy_fields ? proxy_fields : "");
}

int response_status(const char *head)
{
	const char *space = strchr(head, ' ');

	if (!g_str_has_prefix(head, "HTTP/1.") || !space || strspn(space + 1, G_CSET_DIGITS) != 3)
		return -1;
	return (int)strtol(space + 1, NULL, 10);
}

char *response_closing(const char *head)
{
	GString *out = g_string_new(NULL);

	for (const char *end; *head != '\r' && *head != '\n' && (end = strchr(head, '\n'));
	     head = end + 1)
		if (!is_hop_by_hop(head))
			g_string_append_len(out, head, end + 1 - head);
	g_string_append(out, "Connection: close\r\n\r\n");
	return g_string_free(out, FALSE);
}

static int status_of(int rc)
{
	switch (rc) {
	case -EINVAL:
		return 400;
	case -HTTP_FORBIDDEN:
		return 403;
	case -EMSGSIZE:
		return 431;
	default:
		return 502;
	}
}

/* The status line has the reason too, since that is all that many clients show. */
char *response_for_error(int rc, const struct ws_error *err)
{
	g_autofree char *body =
		g_strdup_printf("cowfs: %s\n%s%s", err->message, err->hint, *err->hint ? "\n" : "");

	return g_strdup_printf("HTTP/1.1 %d %s%s%s\r\nContent-Type: text/plain\r\n"
			       "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
			       status_of(rc), err->message, *err->hint ? "; " : "", err->hint,
			       strlen(body), body);
}

int64_t chunk_size(const char *line)
{
	size_t digits = strspn(line, HEX_DIGITS);

	if (digits == 0 || digits > 15 || !line[digits] || !strchr(";\r\n", line[digits]))
		return -1;
	return strtoll(line, NULL, 16);
}
