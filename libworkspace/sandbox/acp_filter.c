/*
 * Decides what becomes of each message between an editor and its agent. Only JSON that was written
 * here goes on, so the receiver cannot read a line in another way than this file did.
 */

#include "sandbox/acp.h"

#include "base/text.h"

#include <errno.h>
#include <jansson.h>

#define INVALID_REQUEST (-32600)
#define METHOD_NOT_FOUND (-32601)

#define SHOWN_CHARACTERS 60
#define HEAD_BYTES 256 /* of a line that cannot be parsed, enough for its id */

/* All that the agent may call. They show something to the user, or ask a question. */
static const char *const agent_methods[] = {
	"session/update",     "session/request_permission",
	"elicitation/create", "elicitation/complete",
	"auth/status_update", "quota/status_update",
	"$/cancel_request",   NULL,
};

/* The editor's capabilities that are taken out, each a key or a key within another. */
static const struct {
	const char *parent, *key, *name;
} offers[] = {
	{ "fs", "readTextFile", "reading files" },
	{ "fs", "writeTextFile", "writing files" },
	{ NULL, "terminal", "running commands" },
	{ "auth", "terminal", "logging in at a terminal" },
	{ "_meta", "terminal-auth", "logging in at a terminal" },
	{ "elicitation", "url", "opening links" },
	{ NULL, "nes", "edit suggestions" },
};

/* The value of a string without a NUL, which would hide the rest from strcmp(); else "". */
static const char *text_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : "";
}

static char *shorten(const char *text, size_t length)
{
	g_autoptr(GString) safe = g_string_new(NULL);

	text_append_safe(safe, text, MIN(length, HEAD_BYTES));
	return text_abridge(safe->str, SHOWN_CHARACTERS);
}

/* In ASCII, nothing is left that some reader takes for the end of a line. */
static char *serialize(const json_t *message)
{
	return json_dumps(message, JSON_COMPACT | JSON_ENSURE_ASCII);
}

static char *error_message(json_t *id, int code, const char *reason)
{
	g_autofree char *text = g_strconcat("cowfs: ", reason, NULL);
	json_auto_t *message = json_pack("{ss sO? s{si ss}}", "jsonrpc", "2.0", "id", id, "error",
					 "code", code, "message", text);

	return serialize(message);
}

/* A new object with only those keys. */
static json_t *copy_keys(const json_t *object, const char *const *keys)
{
	json_t *copy = json_object();

	for (; *keys; keys++)
		if (json_object_get(object, *keys))
			json_object_set(copy, *keys, json_object_get(object, *keys));
	return copy;
}

/* Reading a line */

/* Whether text starts with the escape of a UTF-16 surrogate whose second digit is among these. */
static bool is_surrogate(const char *text, const char *digits)
{
	return text[0] == '\\' && text[1] == 'u' && g_ascii_tolower(text[2]) == 'd' && text[3] &&
	       strchr(digits, g_ascii_tolower(text[3])) && g_ascii_isxdigit(text[4]) &&
	       g_ascii_isxdigit(text[5]);
}

/*
 * Returns the length of the escape at text. JavaScript writes half a surrogate pair where it has
 * cut a string. jansson refuses that, so it becomes the replacement character.
 */
static size_t mend_escape(char *text)
{
	static const char replacement[] = { 'f', 'f', 'f', 'd' };

	if (is_surrogate(text, "89ab") && is_surrogate(text + 6, "cdef"))
		return 12;
	if (is_surrogate(text, "89abcdef"))
		memcpy(text + 2, replacement, sizeof(replacement));
	return text[1] ? 2 : 1;
}

/*
 * Returns the length of the number at text. jansson refuses an integer beyond 64 bits, so its last
 * two digits become an exponent. That leaves all the digits that a double holds.
 */
static size_t mend_number(char *text)
{
	size_t length = strspn(text, "+-.eE" G_CSET_DIGITS);
	char *end;

	errno = 0;
	g_ascii_strtoll(text, &end, 10);
	if (errno == ERANGE && end == text + length) {
		end[-2] = 'e';
		end[-1] = '2';
	}
	return length;
}

/* Returns about how many values text has. Each takes far more memory than its few bytes. */
static size_t mend_and_count(char *text)
{
	size_t values = 0;
	bool quoted = false;

	while (*text) {
		quoted ^= *text == '"';
		values += !quoted && strchr(",[{", *text);
		if (!quoted && (*text == '-' || g_ascii_isdigit(*text)))
			text += mend_number(text);
		else
			text += *text == '\\' ? mend_escape(text) : 1;
	}
	return values;
}

/* Returns NULL and a reason unless the line is a JSON object within the limits. */
static json_t *parse(const char *line, size_t length, const char **reason)
{
	*reason = "it is longer than " G_STRINGIFY(ACP_MESSAGE_MIB) " MiB";
	if (length > ACP_MESSAGE_MAX)
		return NULL;

	g_autofree char *text = g_strndup(line, length);

	*reason = "it has more than " G_STRINGIFY(ACP_VALUES_MAX) " values";
	if (mend_and_count(text) > ACP_VALUES_MAX)
		return NULL;

	json_auto_t *value = json_loadb(text, length, JSON_ALLOW_NUL, NULL);

	*reason = value ? "it is a batch" : "it is not JSON-RPC";
	return json_is_object(value) ? json_incref(value) : NULL;
}

/*
 * Drops a line. If it starts like a request or a response, whoever would wait for ever gets an
 * error with its id.
 */
static struct acp_verdict drop(enum acp_side sender, const char *line, size_t length,
			       const char *reason)
{
	static const char pattern[] =
		"^\\s*\\{(?:\\s*\"jsonrpc\":\\s*\"2.0\",)?\\s*\"id\":\\s*(\\d+|\"[\\w.:-]*\"),"
		"(?:\\s*\"jsonrpc\":\\s*\"2.0\",)?\\s*\"(method|result|error)\"";
	g_autofree char *head = g_strndup(line, MIN(length, HEAD_BYTES));
	g_auto(GStrv) parts =
		strstr(head, "\"id\"") ? g_regex_split_simple(pattern, head, G_REGEX_RAW, 0) : NULL;
	json_auto_t *id = parts && parts[1] ? json_loads(parts[1], JSON_DECODE_ANY, NULL) : NULL;
	g_autofree char *text = g_strconcat("the message was dropped: ", reason, NULL);
	struct acp_verdict verdict = {
		.warning = g_strdup_printf("dropped a line from the %s: %s",
					   sender == ACP_AGENT ? "agent" : "editor", reason),
	};

	if (id && strcmp(parts[2], "method") != 0)
		verdict.onward = error_message(id, INVALID_REQUEST, text);
	else if (id || g_str_has_prefix(head, "[{"))
		verdict.answer = error_message(id, INVALID_REQUEST, text);
	return verdict;
}

/* From the editor */

static void take_offers(json_t *capabilities, GPtrArray *taken)
{
	for (size_t i = 0; i < G_N_ELEMENTS(offers); i++) {
		json_t *parent = offers[i].parent ? json_object_get(capabilities, offers[i].parent)
						  : capabilities;
		const json_t *offer = json_object_get(parent, offers[i].key);

		if (!offer || json_is_false(offer) || json_is_null(offer))
			continue;
		if (!g_ptr_array_find_with_equal_func(taken, offers[i].name, g_str_equal, NULL))
			g_ptr_array_add(taken, (void *)offers[i].name);
		if (json_is_true(offer))
			json_object_set_new(parent, offers[i].key, json_false());
		else
			json_object_del(parent, offers[i].key);
	}
}

static struct acp_verdict from_editor(json_t *message)
{
	json_t *params = json_object_get(message, "params");
	json_t *servers = json_object_get(params, "mcpServers");
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	struct acp_verdict verdict = { 0 };

	/* The key is that of version 1 of the protocol, or of version 2. */
	take_offers(json_object_get(params, "clientCapabilities"), taken);
	take_offers(json_object_get(params, "capabilities"), taken);
	if (json_array_size(servers) || json_object_size(servers)) {
		json_object_set_new(params, "mcpServers", json_array());
		g_ptr_array_add(taken, (void *)"its MCP servers");
	}
	if (taken->len) {
		g_ptr_array_add(taken, NULL);
		g_autofree char *names = g_strjoinv(", ", (char **)taken->pdata);

		verdict.warning = g_strconcat("took out what the editor offers: ", names, NULL);
	}
	verdict.onward = serialize(message);
	return verdict;
}

/* From the agent */

static bool may_call(const json_t *message)
{
	const char *method = text_of(message, "method");

	/* In its other mode, this has the editor open a link. */
	if (strcmp(method, "elicitation/create") == 0)
		return strcmp(text_of(json_object_get(message, "params"), "mode"), "form") == 0;
	return g_strv_contains(agent_methods, method);
}

static struct acp_verdict call_from_agent(const json_t *message)
{
	static const char *const keys[] = { "jsonrpc", "id", "method", "params", NULL };

	if (may_call(message)) {
		json_auto_t *copy = copy_keys(message, keys);

		return (struct acp_verdict){ .onward = serialize(copy) };
	}

	const json_t *method = json_object_get(message, "method");
	g_autofree char *name =
		shorten(json_string_value(method) ?: "", json_string_length(method));
	json_t *id = json_object_get(message, "id");

	return (struct acp_verdict){
		.answer = id ? error_message(id, METHOD_NOT_FOUND,
					     "the editor does no work for a sandboxed agent")
			     : NULL,
		.warning = g_strdup_printf("refused the agent's call of '%s'", name),
	};
}

/*
 * Keeps the ways to log in that the agent carries out itself. For the others, the editor runs a
 * command, or sets variables, of the agent's choice. Returns whether it took one out.
 */
static bool take_logins(json_t *object, const char *key)
{
	static const char *const keys[] = { "id", "methodId", "type", "name", "description", NULL };
	json_t *kept = json_array(), *login;
	bool taken = false;
	size_t i;

	json_array_foreach(json_object_get(object, key), i, login)
	{
		bool is_own = json_is_object(login) &&
			      (!json_object_get(login, "type") ||
			       strcmp(text_of(login, "type"), "agent") == 0) &&
			      !json_object_get(json_object_get(login, "_meta"), "terminal-auth");

		if (is_own)
			json_array_append_new(kept, copy_keys(login, keys));
		taken |= !is_own;
	}
	json_object_set_new(object, key, kept);
	return taken;
}

/*
 * Takes out, at any depth, what a response can ask of the editor: logins, and for edit suggestions
 * the text of each open file. Some parsers ignore the case of keys. Returns as take_logins() does.
 */
static bool take_demands(json_t *value)
{
	bool taken = false;
	const char *key;
	json_t *member;
	void *next;
	size_t i;

	json_array_foreach(value, i, member) taken |= take_demands(member);
	json_object_foreach_safe(value, next, key, member)
	{
		g_autofree char *folded = g_utf8_casefold(key, -1);

		if (strcmp(folded, "authmethods") == 0)
			taken |= take_logins(value, key);
		else if (strcmp(folded, "nes") == 0)
			json_object_del(value, key);
		else
			taken |= take_demands(member);
	}
	return taken;
}

/* Some parsers fill a structure from an array, whose parts have no keys to judge them by. */
static bool is_response(const json_t *message)
{
	const json_t *result = json_object_get(message, "result");

	return json_object_get(message, "id") &&
	       (result ? !json_is_array(result)
		       : json_is_object(json_object_get(message, "error")));
}

static struct acp_verdict response_from_agent(const json_t *message)
{
	const char *const keys[] = { "jsonrpc", "id",
				     json_object_get(message, "result") ? "result" : "error",
				     NULL };
	json_auto_t *copy = copy_keys(message, keys);
	struct acp_verdict verdict = { 0 };

	if (take_demands(copy))
		verdict.warning = g_strdup("took out a login that the editor would run for the "
					   "agent: log in outside first");
	verdict.onward = serialize(copy);
	return verdict;
}

struct acp_verdict acp_filter(enum acp_side sender, const char *line, size_t length)
{
	if (length == 0 || (length == 1 && *line == '\r'))
		return (struct acp_verdict){ 0 };

	const char *reason;
	json_auto_t *message = parse(line, length, &reason);

	if (!message)
		return drop(sender, line, length, reason);
	if (sender == ACP_EDITOR)
		return from_editor(message);
	if (json_object_get(message, "method"))
		return call_from_agent(message);
	if (is_response(message))
		return response_from_agent(message);
	return drop(sender, line, length, "it is no request or response");
}

void acp_verdict_clear(struct acp_verdict *verdict)
{
	g_free(verdict->onward);
	g_free(verdict->answer);
	g_free(verdict->warning);
}
