/* Init's end of the channel: opens sockets and files inside the sandbox and sends them out. */

#include "base/io.h"
#include "base/thread.h"
#include "net/channel.h"
#include "net/net.h"

#include <sys/mman.h>

/* Tables that are longer are cut. They have the listening sockets first. */
#define TABLE_BYTES_MAX (256 * 1024)

static int last_state = -1;

static void append_table(int file, const char *path)
{
	scoped_fd table = open(path, O_RDONLY | O_CLOEXEC);
	g_autofree char *text = g_malloc(TABLE_BYTES_MAX + 1);
	ssize_t size = table < 0 ? 0 : read_all(table, text, TABLE_BYTES_MAX);

	if (size > 0) {
		text[size] = '\n';
		write_all(file, text, size + 1);
	}
}

static void append_sockets(int file)
{
	append_table(file, "/proc/net/tcp");
	append_table(file, "/proc/net/tcp6");
}

static int open_requested(int request)
{
	if (request > 0)
		return tcp_socket(request);

	int file = request == CHANNEL_LAST_STATE ? fcntl(last_state, F_DUPFD_CLOEXEC, 0)
						 : memfd_create("sockets", MFD_CLOEXEC);
	if (file < 0)
		return -errno;
	if (request == CHANNEL_SOCKETS)
		append_sockets(file);
	return file;
}

static int send_descriptor(int channel, int request)
{
	scoped_fd fd = open_requested(request);

	return descriptor_send(channel, fd);
}

/* Serves requests until CHANNEL_START arrives (0) or the channel fails. */
static int serve_until_start(int channel)
{
	for (int request, rc;;) {
		if (TEMP_FAILURE_RETRY(recv(channel, &request, sizeof(request), 0)) !=
		    sizeof(request))
			return -EPIPE;
		if (request == CHANNEL_START)
			return 0;
		if ((rc = send_descriptor(channel, request)) < 0)
			return rc;
	}
}

static void *keep_serving(void *channel)
{
	serve_until_start(GPOINTER_TO_INT(channel));
	close(GPOINTER_TO_INT(channel));
	return NULL;
}

int net_enter(int channel, struct ws_error *err)
{
	last_state = memfd_create("network", MFD_CLOEXEC);

	int rc = fcntl(channel, F_SETFD, FD_CLOEXEC) < 0 ? -errno : serve_until_start(channel);

	if (rc == 0)
		rc = thread_start(NULL, keep_serving, GINT_TO_POINTER(channel));
	if (rc < 0) {
		close(channel);
		return ws_fail(err, rc, "cannot set up the sandbox's network");
	}
	return 0;
}

void net_leave(bool has_programs)
{
	append_table(last_state, "/proc/net/snmp");

	/* The kernel walks a large hash table for these, so a run with no server left goes without.
	 */
	if (has_programs)
		append_sockets(last_state);
}
