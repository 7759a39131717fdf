#include "session/control.h"

#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"

#include <sys/socket.h>
#include <sys/un.h>

#define MESSAGE_BYTES_MAX (64U << 20)
#define ANSWER_HEAD 3 /* errno, message, hint */

/* This goes through /proc/self/fd, since path may be too long for a socket address. */
int control_open(const char *path, bool listening)
{
	const char *name;
	scoped_fd dir = real_open_parent(path, &name);
	scoped_fd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *place = (const void *)&address;

	if (dir < 0 || fd < 0)
		return dir < 0 ? dir : -errno;
	g_snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", fd_path(dir).text, name);
	if (!listening)
		return connect(fd, place, sizeof(address)) < 0 ? -errno : take_fd(&fd);
	unlinkat(dir, name, 0);
	if (bind(fd, place, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -errno;
	return take_fd(&fd);
}

static int control_send(int connection, const char *const *message)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	uint32_t size = 0;

	for (const char *const *field = message; *field; field++)
		size += strlen(*field) + 1;
	g_byte_array_append(bytes, (const guint8 *)&size, sizeof(size));
	for (const char *const *field = message; *field; field++)
		g_byte_array_append(bytes, (const guint8 *)*field, strlen(*field) + 1);

	for (size_t done = 0; done < bytes->len;) {
		ssize_t sent = TEMP_FAILURE_RETRY(
			send(connection, bytes->data + done, bytes->len - done, MSG_NOSIGNAL));

		if (sent < 0)
			return -ENOTCONN;
		done += sent;
	}
	return 0;
}

int control_receive(int connection, char ***message)
{
	uint32_t size = 0;

	if (read_all(connection, &size, sizeof(size)) != sizeof(size))
		return -ENOTCONN;
	if (size == 0 || size > MESSAGE_BYTES_MAX)
		return -EPROTO;

	g_autofree char *bytes = g_malloc0(size + 1);
	if (read_all(connection, bytes, size) != size)
		return -ENOTCONN;

	g_autoptr(GStrvBuilder) fields = g_strv_builder_new();
	for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
		g_strv_builder_add(fields, bytes + at);
	*message = g_strv_builder_end(fields);
	return 0;
}

int control_ask(int connection, const char *const *request, char ***values, struct ws_error *err)
{
	g_auto(GStrv) answer = NULL;
	int rc = control_send(connection, request) ?: control_receive(connection, &answer);

	if (rc == -ENOTCONN)
		return ws_refuse(err, rc, "cannot reach the workspace's daemon: cowfsd has died");
	if (rc != 0 || g_strv_length(answer) < ANSWER_HEAD)
		return ws_fail(err, EPROTO, "cannot understand the workspace's daemon");

	int code = (int)g_ascii_strtoll(answer[0], NULL, 10);
	if (code != 0) {
		ws_refuse(err, code, "%s", answer[1]);
		ws_hint(err, "%s", answer[2]);
		return -code;
	}
	if (values)
		*values = g_strdupv(answer + ANSWER_HEAD);
	return 0;
}

int control_answer(int connection, int rc, const struct ws_error *err, const char *const *values)
{
	g_autoptr(GStrvBuilder) fields = g_strv_builder_new();
	g_autofree char *code = g_strdup_printf("%d", -rc);

	g_strv_builder_add_many(fields, code, err->message, err->hint, NULL);
	g_strv_builder_addv(fields, (const char **)values);

	g_auto(GStrv) answer = g_strv_builder_end(fields);
	return control_send(connection, (const char *const *)answer);
}
