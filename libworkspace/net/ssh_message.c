#include "net/ssh_message.h"

#include <string.h>

#define USERAUTH_REQUEST 50
#define FILE_MAGIC "SSHSIG"

bool ssh_bytes_equal(struct ssh_bytes a, struct ssh_bytes b)
{
	return a.data && b.data && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool is_text(struct ssh_bytes bytes, const char *text)
{
	return ssh_bytes_equal(bytes, (struct ssh_bytes){ (const uint8_t *)text, strlen(text) });
}

/* Takes bytes off the front of rest. Once too few were left, this and all later calls give none. */
static struct ssh_bytes take(struct ssh_bytes *rest, size_t size)
{
	const struct ssh_bytes taken = { rest->data, size };

	if (!rest->data || size > rest->size)
		return *rest = (struct ssh_bytes){ 0 };
	*rest = (struct ssh_bytes){ rest->data + size, rest->size - size };
	return taken;
}

static uint32_t take_number(struct ssh_bytes *rest, size_t size)
{
	const struct ssh_bytes bytes = take(rest, size);
	uint32_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

static struct ssh_bytes take_string(struct ssh_bytes *rest)
{
	return take(rest, take_number(rest, 4));
}

/* Whether all fields were there, and nothing follows them. */
static bool is_used_up(struct ssh_bytes rest)
{
	return rest.data && !rest.size;
}

static struct ssh_request parse_extension(struct ssh_bytes rest)
{
	struct ssh_request request = { 0 };
	bool is_binding = is_text(take_string(&rest), "session-bind@openssh.com");

	request.host_key = take_string(&rest);
	request.session = take_string(&rest);
	take_string(&rest); /* the server's signature */
	request.kind = take_number(&rest, 1) ? SSH_REQUEST_FORWARD : SSH_REQUEST_BIND;
	return is_binding && is_used_up(rest) ? request : (struct ssh_request){ 0 };
}

/* As in RFC 4252, section 7. */
static bool parse_login(struct ssh_request *request, struct ssh_bytes rest)
{
	request->session = take_string(&rest);
	if (take_number(&rest, 1) != USERAUTH_REQUEST)
		return false;
	request->name = take_string(&rest);
	if (!is_text(take_string(&rest), "ssh-connection"))
		return false;

	const struct ssh_bytes method = take_string(&rest);
	take(&rest, 1);     /* TRUE */
	take_string(&rest); /* the algorithm */
	if (!ssh_bytes_equal(take_string(&rest), request->key))
		return false;
	if (is_text(method, "publickey-hostbound-v00@openssh.com"))
		request->host_key = take_string(&rest);
	else if (!is_text(method, "publickey"))
		return false;
	return is_used_up(rest);
}

static bool parse_file(struct ssh_request *request, struct ssh_bytes rest)
{
	bool has_magic = is_text(take(&rest, strlen(FILE_MAGIC)), FILE_MAGIC);

	request->name = take_string(&rest);
	for (int i = 0; i < 3; i++)
		take_string(&rest); /* a reserved field, the hash's algorithm, and the hash */
	return has_magic && is_used_up(rest);
}

static struct ssh_request parse_sign(struct ssh_bytes rest)
{
	const struct ssh_bytes key = take_string(&rest);
	const struct ssh_bytes data = take_string(&rest);
	struct ssh_request login = { SSH_REQUEST_LOGIN, .key = key };
	struct ssh_request file = { SSH_REQUEST_SIGN_FILE, .key = key };
	struct ssh_request request = { SSH_REQUEST_SIGN_OTHER, .key = key };

	take(&rest, 4); /* the flags */
	if (parse_login(&login, data))
		request = login;
	else if (parse_file(&file, data))
		request = file;
	if (!is_used_up(rest) || request.name.size > SSH_NAME_BYTES_MAX)
		return (struct ssh_request){ 0 };
	return request;
}

struct ssh_request ssh_request_parse(struct ssh_bytes message)
{
	uint32_t type = take_number(&message, 1);

	if (type == SSH_AGENT_SIGN)
		return parse_sign(message);
	if (type == SSH_AGENT_EXTENSION)
		return parse_extension(message);
	if (type == SSH_AGENT_LIST && is_used_up(message))
		return (struct ssh_request){ .kind = SSH_REQUEST_LIST };
	return (struct ssh_request){ 0 };
}

struct ssh_bytes ssh_key_comment(struct ssh_bytes answer, struct ssh_bytes key)
{
	bool is_list = take_number(&answer, 1) == SSH_AGENT_KEYS;

	take(&answer, 4); /* the count */
	while (is_list && answer.size) {
		const struct ssh_bytes listed = take_string(&answer);
		const struct ssh_bytes comment = take_string(&answer);

		if (ssh_bytes_equal(listed, key))
			return comment;
	}
	return (struct ssh_bytes){ 0 };
}

bool ssh_key_is_certificate(struct ssh_bytes key)
{
	const struct ssh_bytes type = take_string(&key);

	return type.data && memmem(type.data, type.size, "-cert-", strlen("-cert-"));
}
