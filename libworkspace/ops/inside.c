/*
 * The one request that a sandbox can make: a checkpoint. The request is "checkpoint", a newline and
 * the label; with "hook" as its first word, the checkpoint is not synced to disk. The answer is the
 * checkpoint's number, or "0 " and an error text.
 */

#include "ops/history.h"
#include "ops/run.h"
#include "session/edit.h"

#include <sys/socket.h>
#include <sys/un.h>

#define REQUEST "checkpoint\n"
#define HOOK_REQUEST "hook\n"
#define MESSAGE_MAX 1024

char *inside_parse(const char *message, size_t size)
{
	g_autofree char *text = g_strndup(message, size);

	if (!g_str_has_prefix(text, REQUEST) && !g_str_has_prefix(text, HOOK_REQUEST))
		return NULL;

	const char *raw = text + strcspn(text, "\n") + 1;
	char *label = g_utf8_make_valid(raw, (gssize)strcspn(raw, "\n"));
	const char *end;

	/* Truncate at a character boundary. */
	g_utf8_validate(label, (gssize)strnlen(label, LABEL_BYTES_MAX), &end);
	label[end - label] = '\0';
	return label;
}

void inside_serve(int connection, void *workspace)
{
	char message[MESSAGE_MAX];
	ssize_t size = TEMP_FAILURE_RETRY(recv(connection, message, sizeof(message), 0));
	g_autofree char *label = size > 0 ? inside_parse(message, size) : NULL;
	scoped_checkpoint made = { 0 };
	struct ws_error err = { 0 };
	int rc =
		label ? checkpoint_make(workspace, CHECKPOINT_INSIDE, label, &made, &err) : -EINVAL;

	if (rc == 0 && !g_str_has_prefix(message, HOOK_REQUEST))
		rc = ws_fsync(workspace, NULL, &err);
	/* Send only the errno's text: err may name paths that the sandbox must not learn. */
	if (rc < 0)
		g_snprintf(message, sizeof(message), "0 %s", g_strerror(-rc));
	else
		g_snprintf(message, sizeof(message), "%" G_GINT64_FORMAT, made.id);
	send(connection, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

int64_t inside_ask(const char *socket_path, const char *label, bool is_hook, struct ws_error *err)
{
	scoped_fd connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char message[MESSAGE_MAX];
	char *why;

	g_strlcpy(address.sun_path, socket_path, sizeof(address.sun_path));
	g_snprintf(message, sizeof(message), "%s%s", is_hook ? HOOK_REQUEST : REQUEST, label ?: "");
	if (connection < 0 || connect(connection, (void *)&address, sizeof(address)) < 0 ||
	    send(connection, message, strlen(message), MSG_NOSIGNAL) < 0)
		return ws_fail(err, errno, "cannot ask for a checkpoint at '%s'", socket_path);

	ssize_t size = TEMP_FAILURE_RETRY(recv(connection, message, sizeof(message) - 1, 0));
	if (size <= 0)
		return ws_refuse(err, ECONNRESET,
				 "cannot make a checkpoint: the run gave no answer");
	message[size] = '\0';

	int64_t number = g_ascii_strtoll(message, &why, 10);
	return number > 0 ? number : ws_refuse(err, EIO, "cannot make a checkpoint:%s", why);
}
