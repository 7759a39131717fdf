/* Whatever the sandbox sends to its SSH agent, each field lies in the message, and names are short.
 */

#include "support/fuzz.h"

#include "net/ssh_message.h"

static bool is_within(struct ssh_bytes part, struct ssh_bytes whole)
{
	return !part.data ? !part.size
			  : part.data >= whole.data && part.size <= whole.size &&
				    part.data + part.size <= whole.data + whole.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct ssh_bytes message = { data, size }, key = { (const uint8_t *)"key", 3 };
	const struct ssh_request request = ssh_request_parse(message);

	g_assert(is_within(request.key, message) && is_within(request.host_key, message));
	g_assert(is_within(request.session, message) && is_within(request.name, message));
	g_assert(request.name.size <= SSH_NAME_BYTES_MAX);

	/* Only these two pass without a question. */
	g_assert(request.kind != SSH_REQUEST_LIST || (size == 1 && *data == SSH_AGENT_LIST));
	g_assert(request.kind != SSH_REQUEST_BIND || *data == SSH_AGENT_EXTENSION);
	g_assert(!request.key.data || *data == SSH_AGENT_SIGN);

	g_assert(is_within(ssh_key_comment(message, key), message));
	g_assert(!ssh_key_is_certificate(request.host_key) || request.host_key.size > 4);
	return 0;
}
