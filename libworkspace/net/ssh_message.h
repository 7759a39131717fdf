#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The messages of the SSH agent protocol, without their size, as pure functions on untrusted bytes.
 */

#define SSH_MESSAGE_BYTES_MAX (256 * 1024)
#define SSH_NAME_BYTES_MAX 64 /* of a user or a namespace */

/* A message's first byte. */
enum {
	SSH_AGENT_FAILURE = 5,
	SSH_AGENT_SUCCESS = 6,
	SSH_AGENT_LIST = 11,
	SSH_AGENT_KEYS = 12,
	SSH_AGENT_SIGN = 13,
	SSH_AGENT_EXTENSION = 27,
};

/* Part of a message. data is NULL if there is no such part. */
struct ssh_bytes {
	const uint8_t *data;
	size_t size;
};

bool ssh_bytes_equal(struct ssh_bytes a, struct ssh_bytes b);

enum ssh_request_kind {
	SSH_REQUEST_OTHER, /* or a malformed one */
	SSH_REQUEST_LIST,
	SSH_REQUEST_BIND,       /* session-bind@openssh.com: host_key, session */
	SSH_REQUEST_FORWARD,    /* the same, for a connection that a server will use */
	SSH_REQUEST_LOGIN,      /* key, session, name of the user; host_key, if the method has it */
	SSH_REQUEST_SIGN_FILE,  /* 'ssh-keygen -Y sign', as for a commit: key, name of the namespace
				 */
	SSH_REQUEST_SIGN_OTHER, /* key */
};

struct ssh_request {
	enum ssh_request_kind kind;
	struct ssh_bytes key, host_key, session, name;
};

struct ssh_request ssh_request_parse(struct ssh_bytes message);

/* The comment that an answer to SSH_AGENT_LIST has for key. */
struct ssh_bytes ssh_key_comment(struct ssh_bytes answer, struct ssh_bytes key);

bool ssh_key_is_certificate(struct ssh_bytes key);
