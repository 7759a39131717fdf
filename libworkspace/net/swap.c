#include "net/swap.h"

#include "net/address.h"

#include <inttypes.h>

#define BASIC "Basic "

/* What the client's next bytes are. */
enum swap_state {
	SWAP_HEAD,
	SWAP_BODY,
	SWAP_CHUNK_SIZE,
	SWAP_CHUNK,
	SWAP_CHUNK_END,
	SWAP_TRAILER,
	SWAP_FRAMES, /* of a WebSocket. Even if the server declines, nothing more is swapped. */
};

struct swap {
	const GPtrArray *rules;
	const struct host *host;
	enum swap_state state;
	GString *lines;  /* the head or framing so far */
	size_t line;     /* where the last of them starts */
	int64_t left;    /* of the body or chunk */
	GPtrArray *used; /* the rules whose placeholders this request has */

	/* A request that waits for its GraphQL to be checked, and that body without framing. */
	GString *held, *graphql;
};

bool swap_host_matches(const struct host *rule, const struct host *host)
{
	/* SSH to the same host is no HTTP, and stays a tunnel. */
	return (rule->port ? rule->port == host->port : host->port != SSH_PORT) &&
	       (!strcmp(rule->name, host->name) ||
		(address_names_loopback(rule->name) && address_names_loopback(host->name)));
}

struct swap *swap_new(const GPtrArray *rules, const struct host *host)
{
	struct swap *swap = g_new(struct swap, 1);

	*swap = (struct swap){ rules,
			       host,
			       .lines = g_string_new(NULL),
			       .used = g_ptr_array_new(),
			       .held = g_string_new(NULL),
			       .graphql = g_string_new(NULL) };
	return swap;
}

void swap_free(struct swap *swap)
{
	g_string_free(swap->lines, TRUE);
	g_string_free(swap->held, TRUE);
	g_string_free(swap->graphql, TRUE);
	g_ptr_array_unref(swap->used);
	g_free(swap);
}

void swap_count_refusal(const GPtrArray *rules)
{
	for (guint i = 0; i < rules->len; i++)
		g_atomic_int_inc(&((struct swap_rule *)rules->pdata[i])->counts->refusals);
}

/* Replaces the first placeholder in a header's value, which may be the base64 of a login. */
static bool replace(GString *value, const char *placeholder, const char *secret)
{
	if (g_string_replace(value, placeholder, secret, 1))
		return true;
	if (g_ascii_strncasecmp(value->str, BASIC, strlen(BASIC)))
		return false;

	size_t size;
	g_autofree guchar *decoded = g_base64_decode(value->str + strlen(BASIC), &size);
	g_autoptr(GString) login = g_string_new_len((char *)decoded, (gssize)size);

	if (!g_string_replace(login, placeholder, secret, 1))
		return false;

	g_autofree char *encoded = g_base64_encode((guchar *)login->str, login->len);

	g_string_printf(value, BASIC "%s", encoded);
	return true;
}

/* Appends a header line, with the value of each rule that names this header. */
static void swap_field(struct swap *swap, const char *line, size_t length, GString *fields)
{
	size_t name_length = strcspn(line, ":");
	size_t start = name_length + 1 + strspn(line + name_length + 1, " \t");
	g_autoptr(GString) name = g_string_new(" ");
	g_autoptr(GString) value = g_string_new_len(line + start, (gssize)(length - start));

	g_string_append_c(g_string_append_len(name, line, (gssize)name_length), ' ');
	g_string_ascii_down(name);
	for (guint i = 0; i < swap->rules->len; i++) {
		struct swap_rule *rule = swap->rules->pdata[i];
		bool found = false;

		for (size_t k = 0; k < G_N_ELEMENTS(rule->placeholders) && !found; k++)
			found = rule->placeholders[k] && strstr(rule->headers, name->str) &&
				replace(value, rule->placeholders[k], rule->value);
		if (found && !g_ptr_array_find(swap->used, rule, NULL))
			g_ptr_array_add(swap->used, rule);
	}
	g_string_append_len(fields, line, (gssize)start);
	g_string_append_len(fields, value->str, (gssize)value->len);
	g_string_append(fields, "\r\n");
}

static const struct swap_rule *used_read_only(const struct swap *swap)
{
	for (guint i = 0; i < swap->used->len; i++)
		if (((struct swap_rule *)swap->used->pdata[i])->read_only)
			return swap->used->pdata[i];
	return NULL;
}

static int refuse_write(const struct swap *swap, struct ws_error *err)
{
	return ws_refuse(err, SWAP_FORBIDDEN,
			 "the secret %s is read-only, and this request may write",
			 used_read_only(swap)->name);
}

static void count_use(const struct swap *swap)
{
	for (guint i = 0; i < swap->used->len; i++)
		g_atomic_int_inc(&((struct swap_rule *)swap->used->pdata[i])->counts->uses);
}

static int end_request(struct swap *swap, GString *out, struct ws_error *err)
{
	if (swap->held->len) {
		if (!graphql_only_reads(swap->graphql->str, swap->graphql->len))
			return refuse_write(swap, err);
		count_use(swap);
		g_string_append_len(out, swap->held->str, (gssize)swap->held->len);
		g_string_truncate(swap->held, 0);
		g_string_truncate(swap->graphql, 0);
	}
	g_ptr_array_set_size(swap->used, 0);
	swap->state = SWAP_HEAD;
	return 0;
}

/* Writes the head with the secrets in it. With as_json, no server can take the body for a form. */
static int append_head(struct swap *swap, const struct http_request *request, bool as_json,
		       GString *out, struct ws_error *err)
{
	g_autofree char *authority = host_format(&request->host);
	size_t start = out->len;

	g_string_append_printf(out, "%s %s %s\r\nHost: %s\r\n", request->method, request->path,
			       request->version, authority);
	for (const char *line = request->fields->str, *end; (end = strchr(line, '\r'));
	     line = end + 2) {
		if (!as_json || !field_value(line, "Content-Type"))
			swap_field(swap, line, end - line, out);
		if (out->len - start > 2 * (size_t)SWAP_HEAD_MAX)
			return ws_refuse(err, EMSGSIZE, "the request has too many secrets");
	}
	g_string_append(out, as_json ? "Content-Type: application/json\r\n\r\n" : "\r\n");
	return 0;
}

static int start_request(struct swap *swap, GString *out, struct ws_error *err)
{
	scoped_request request = { 0 };
	g_autoptr(GString) head = g_string_new(NULL);
	int rc = request_parse_direct(&request, swap->lines->str, swap->lines->len, err)
			 ?: append_head(swap, &request, false, head, err);

	if (rc != 0)
		return rc;
	if (!swap_host_matches(&request.host, swap->host))
		return ws_refuse(err, SWAP_FORBIDDEN, "the Host header does not name %s",
				 swap->host->name);
	if (swap->used->len && (!g_ascii_strcasecmp(request.method, "TRACE") ||
				!g_ascii_strcasecmp(request.method, "TRACK")))
		return ws_refuse(err, SWAP_FORBIDDEN, "this method would send the secret back");

	/* A server that ignores such a body takes it for a request, which may enclose the next. */
	if (request.body_size && (!g_ascii_strcasecmp(request.method, "GET") ||
				  !g_ascii_strcasecmp(request.method, "HEAD")))
		return ws_refuse(err, SWAP_FORBIDDEN,
				 "a GET or HEAD to a secret's host cannot have a body");

	enum request_effect effect =
		used_read_only(swap) ? request_effect(&request) : REQUEST_READS;

	if (effect == REQUEST_MAY_WRITE)
		return refuse_write(swap, err);
	if (effect == REQUEST_GRAPHQL) {
		rc = append_head(swap, &request, true, swap->held, err);
	} else {
		count_use(swap);
		g_string_append_len(out, head->str, (gssize)head->len);
	}
	swap->left = request.body_size;
	swap->state = request.is_websocket         ? SWAP_FRAMES
		      : swap->left == BODY_CHUNKED ? SWAP_CHUNK_SIZE
						   : SWAP_BODY;
	return rc ?: swap->state == SWAP_BODY && !swap->left ? end_request(swap, out, err) : 0;
}

/* Chunks are framed anew, without extensions or trailers, so that the server sees the same ones. */
static int take_framing(struct swap *swap, bool is_empty, GString *out, struct ws_error *err)
{
	GString *target = swap->held->len ? swap->held : out;

	if (swap->state == SWAP_CHUNK_SIZE && (swap->left = chunk_size(swap->lines->str)) >= 0) {
		g_string_append_printf(target, "%" PRIx64 "\r\n", swap->left);
		swap->state = swap->left ? SWAP_CHUNK : SWAP_TRAILER;
		return 0;
	}
	if (swap->state == SWAP_CHUNK_SIZE || !is_empty)
		return ws_refuse(err, EINVAL, "a chunk of the body is malformed");
	g_string_append(target, "\r\n");
	if (swap->state == SWAP_TRAILER)
		return end_request(swap, out, err);
	swap->state = SWAP_CHUNK_SIZE;
	return 0;
}

/* These two return how many bytes they took. */

static ssize_t take_line(struct swap *swap, const char *data, size_t size, GString *out,
			 struct ws_error *err)
{
	const char *end = memchr(data, '\n', size);

	size = end ? (size_t)(end + 1 - data) : size;
	if (swap->lines->len + size > (size_t)SWAP_HEAD_MAX)
		return ws_refuse(err, EMSGSIZE, "the request's header is over %d bytes",
				 SWAP_HEAD_MAX);
	g_string_append_len(swap->lines, data, (gssize)size);
	if (!end)
		return (ssize_t)size;

	const char *line = swap->lines->str + swap->line;
	bool is_empty = !strcmp(line, "\r\n") || !strcmp(line, "\n");
	int rc = 0;

	if (is_empty || (swap->state != SWAP_HEAD && swap->state != SWAP_TRAILER)) {
		/* A client may send an empty line between requests. */
		if (swap->state != SWAP_HEAD)
			rc = take_framing(swap, is_empty, out, err);
		else if (swap->line)
			rc = start_request(swap, out, err);
		g_string_truncate(swap->lines, 0);
	}
	swap->line = swap->lines->len;
	return rc ?: (ssize_t)size;
}

static ssize_t take_data(struct swap *swap, const char *data, size_t size, GString *out,
			 struct ws_error *err)
{
	gssize taken = (gssize)MIN((int64_t)size, swap->left);

	if (swap->held->len && (int64_t)swap->graphql->len + taken > SWAP_GRAPHQL_MAX)
		return ws_refuse(err, SWAP_FORBIDDEN,
				 "a read-only secret takes GraphQL of at most %d bytes",
				 SWAP_GRAPHQL_MAX);
	if (swap->held->len)
		g_string_append_len(swap->graphql, data, taken);
	g_string_append_len(swap->held->len ? swap->held : out, data, taken);
	swap->left -= taken;
	if (!swap->left && swap->state == SWAP_BODY)
		return end_request(swap, out, err) ?: taken;
	if (!swap->left)
		swap->state = SWAP_CHUNK_END;
	return taken;
}

int swap_feed(struct swap *swap, const char *data, size_t size, GString *out, struct ws_error *err)
{
	while (size && swap->state != SWAP_FRAMES) {
		ssize_t taken = swap->state == SWAP_BODY || swap->state == SWAP_CHUNK
					? take_data(swap, data, size, out, err)
					: take_line(swap, data, size, out, err);

		if (taken < 0) {
			swap_count_refusal(swap->used->len ? swap->used : swap->rules);
			return (int)taken;
		}
		data += taken;
		size -= taken;
	}
	g_string_append_len(out, data, (gssize)size);
	return 0;
}
