/* Whatever a line holds, what reaches the editor is one message that asks for no work. */

#include "support/fuzz.h"

#include "sandbox/acp.h"

#include <jansson.h>

/* Returns NULL for NULL. */
static json_t *read_strictly(const char *text)
{
	if (!text)
		return NULL;

	json_t *message = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

	g_assert(g_str_is_ascii(text) && !strpbrk(text, "\r\n\v\f"));
	g_assert(json_is_object(message));
	return message;
}

static void assert_no_work(json_t *message)
{
	static const char *const envelope[] = { "jsonrpc", "id",    "method", "params",
						"result",  "error", NULL };
	const json_t *method = json_object_get(message, "method");
	const json_t *result = json_object_get(message, "result");
	const char *key;
	json_t *value;
	size_t i;

	json_object_foreach(message, key, value) g_assert(g_strv_contains(envelope, key));
	json_array_foreach(json_object_get(result, "authMethods"), i, value)
		g_assert(g_strcmp0(json_string_value(json_object_get(value, "type")), "terminal") &&
			 !json_object_get(value, "env") && !json_object_get(value, "_meta"));
	if (!method)
		return;

	const char *name = json_string_value(method);

	g_assert(name && strlen(name) == json_string_length(method) && !result);
	g_assert(g_str_has_prefix(name, "session/") || g_str_has_prefix(name, "elicitation/") ||
		 g_str_has_prefix(name, "$/") || g_str_has_suffix(name, "/status_update"));
}

static void assert_no_offer(const json_t *message)
{
	const json_t *params = json_object_get(message, "params");
	const json_t *offers = json_object_get(params, "clientCapabilities");

	g_assert(!json_array_size(json_object_get(params, "mcpServers")));
	g_assert(!json_is_true(json_object_get(offers, "terminal")));
	g_assert(!json_is_true(json_object_get(json_object_get(offers, "fs"), "writeTextFile")));
}

static void check(enum acp_side sender, const char *line, size_t length)
{
	scoped_verdict verdict = acp_filter(sender, line, length);
	json_auto_t *onward = read_strictly(verdict.onward);
	json_auto_t *answer = read_strictly(verdict.answer);

	g_assert(!answer || (!onward && json_object_get(answer, "error")));
	g_assert(!verdict.warning || !strpbrk(verdict.warning, "\n\033"));
	g_assert(onward || verdict.warning || length < 2);
	if (!onward)
		return;
	if (sender == ACP_AGENT)
		assert_no_work(onward);
	else
		assert_no_offer(onward);

	/* Nothing is left to take out. */
	scoped_verdict again = acp_filter(sender, verdict.onward, strlen(verdict.onward));

	g_assert(!again.warning && g_strcmp0(again.onward, verdict.onward) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(ACP_AGENT, (const char *)data, size);
	check(ACP_EDITOR, (const char *)data, size);
	return 0;
}
