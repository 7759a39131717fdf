/*
 * Moves lines between an editor and its agent, through acp_filter(). One thread polls all streams
 * and blocks on none, so a side that stops reading holds up only what is meant for it.
 */

#include "sandbox/acp.h"

#include "base/scoped.h"
#include "base/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#define READ_BYTES 65536
#define ANSWERS_MAX ((size_t)16 << 20)
#define WARNINGS_MAX 30
#define PATIENCE_SECONDS 5 /* with an editor that does not read the agent's last messages */

/* The editor or the agent. A descriptor is -1 once its stream has ended. */
struct acp_peer {
	int from, to;
	GString *line;  /* the unfinished one that it is sending */
	GString *queue; /* for it to read */
	size_t written; /* of the queue */
	size_t answers; /* the bytes in the queue that are errors for its own messages */
};

struct acp_relay {
	struct acp_peer peers[2]; /* by enum acp_side */
	int ended;                /* an eventfd, readable once the agent has ended */
	bool draining;            /* the thread has seen that */
	pthread_t thread;
	GHashTable *warned;
	void (*warn)(const char *text, void *context);
	void *context;
};

static void warn_once(struct acp_relay *relay, const char *text)
{
	if (g_hash_table_size(relay->warned) < WARNINGS_MAX &&
	    g_hash_table_add(relay->warned, g_strdup(text)))
		relay->warn(text, relay->context);
}

static void enqueue(struct acp_peer *peer, const char *message)
{
	if (message && peer->to >= 0)
		g_string_append_c(g_string_append(peer->queue, message), '\n');
}

static void end_line(struct acp_relay *relay, enum acp_side side)
{
	struct acp_peer *sender = &relay->peers[side];
	scoped_verdict verdict = acp_filter(side, sender->line->str, sender->line->len);

	g_string_truncate(sender->line, 0);
	if (verdict.warning)
		warn_once(relay, verdict.warning);
	enqueue(&relay->peers[!side], verdict.onward);
	if (!verdict.answer)
		return;

	/* To wait until the sender reads could be a deadlock, since it may be busy writing. */
	if (sender->answers > ANSWERS_MAX) {
		warn_once(relay, "too many errors are unread, so further ones are not sent");
		return;
	}
	sender->answers += strlen(verdict.answer);
	enqueue(sender, verdict.answer);
}

static void end_input(struct acp_relay *relay, enum acp_side side)
{
	end_line(relay, side);
	close_fd(&relay->peers[side].from);
}

static void receive(struct acp_relay *relay, enum acp_side side)
{
	struct acp_peer *peer = &relay->peers[side];
	char data[READ_BYTES];
	ssize_t size = read(peer->from, data, sizeof(data));

	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		end_input(relay, side);
	for (ssize_t at = 0; at < size;) {
		const char *newline = memchr(data + at, '\n', size - at);
		ssize_t end = newline ? newline - data : size;

		if (peer->line->len <= ACP_MESSAGE_MAX)
			g_string_append_len(peer->line, data + at, end - at);
		if (newline)
			end_line(relay, side);
		at = end + 1;
	}
}

/* The editor's streams are shared, so they stay blocking. After poll(), PIPE_BUF bytes fit. */
static void transmit(struct acp_peer *peer)
{
	ssize_t size = write(peer->to, peer->queue->str + peer->written,
			     MIN(peer->queue->len - peer->written, PIPE_BUF));

	if (size < 0 && errno != EAGAIN && errno != EINTR)
		close_fd(&peer->to);
	peer->written += MAX(size, 0);
	if (peer->to < 0 || peer->written == peer->queue->len) {
		g_string_truncate(peer->queue, 0);
		peer->written = peer->answers = 0;
	}
}

/* Lets the agent see that the editor has closed a stream, as it would without the filter. */
static void pass_on_closing(struct acp_peer *editor, struct acp_peer *agent)
{
	if (editor->from < 0 && !agent->queue->len)
		close_fd(&agent->to);
	if (editor->to < 0)
		close_fd(&agent->from);
}

/* Waits for the streams, and serves those that are ready. Returns false if none was in time. */
static bool serve_streams(struct acp_relay *relay)
{
	struct pollfd watched[5] = { 0 };
	struct pollfd *inputs = watched, *outputs = watched + 2, *ended = watched + 4;

	*ended = (struct pollfd){ relay->draining ? -1 : relay->ended, POLLIN, 0 };

	/* A side is read only when the other has taken all, which bounds the queues. */
	for (int side = 0; side < 2; side++) {
		const struct acp_peer *peer = &relay->peers[side], *other = &relay->peers[!side];

		inputs[side] = (struct pollfd){ other->queue->len ? -1 : peer->from, POLLIN, 0 };
		outputs[side] = (struct pollfd){ peer->queue->len ? peer->to : -1, POLLOUT, 0 };
	}
	if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched),
				    relay->draining ? PATIENCE_SECONDS * 1000 : -1)) <= 0)
		return false;
	for (int side = 0; side < 2; side++) {
		if (outputs[side].revents)
			transmit(&relay->peers[side]);
		if (inputs[side].revents)
			receive(relay, side);
	}
	if (ended->revents) {
		relay->draining = true;
		close_fd(&relay->peers[ACP_EDITOR].from);
	}
	return true;
}

static void *relay_thread(void *context)
{
	struct acp_relay *relay = context;
	struct acp_peer *editor = &relay->peers[ACP_EDITOR], *agent = &relay->peers[ACP_AGENT];

	while (!relay->draining || agent->from >= 0 || editor->queue->len) {
		if (!serve_streams(relay))
			break;
		pass_on_closing(editor, agent);
	}
	if (editor->queue->len)
		warn_once(relay, "the editor did not read the agent's last messages");
	return NULL;
}

static void relay_free(struct acp_relay *relay)
{
	for (int side = 0; side < 2; side++) {
		close_fd(&relay->peers[side].from);
		close_fd(&relay->peers[side].to);
		g_string_free(relay->peers[side].line, true);
		g_string_free(relay->peers[side].queue, true);
	}
	close_fd(&relay->ended);
	g_hash_table_unref(relay->warned);
	g_free(relay);
}

/* Whether standard error leads where the messages go, as after 2>&1. */
static bool errors_join_output(void)
{
	struct stat output, errors;

	return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
	       output.st_dev == errors.st_dev && output.st_ino == errors.st_ino &&
	       !S_ISCHR(output.st_mode);
}

static int open_streams(struct acp_relay *relay, int streams[3])
{
	struct acp_peer *editor = &relay->peers[ACP_EDITOR], *agent = &relay->peers[ACP_AGENT];
	int input[2] = { -1, -1 }, output[2] = { -1, -1 };
	bool failed = pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0;

	streams[STDIN_FILENO] = input[0];
	agent->to = input[1];
	agent->from = output[0];
	streams[STDOUT_FILENO] = output[1];
	if (failed || fcntl(agent->to, F_SETFL, O_NONBLOCK) < 0 ||
	    fcntl(agent->from, F_SETFL, O_NONBLOCK) < 0)
		return -errno;

	/* The agent would otherwise have a way around the filter. */
	if (errors_join_output()) {
		streams[STDERR_FILENO] = fcntl(output[1], F_DUPFD_CLOEXEC, 0);
		if (streams[STDERR_FILENO] < 0)
			return -errno;
	}
	editor->from = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	editor->to = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	relay->ended = eventfd(0, EFD_CLOEXEC);
	return editor->from < 0 || editor->to < 0 || relay->ended < 0 ? -errno : 0;
}

int acp_relay_start(struct acp_relay **out, int streams[3],
		    void (*warn)(const char *text, void *context), void *context)
{
	struct acp_relay *relay = g_new(struct acp_relay, 1);

	*relay = (struct acp_relay){
		.ended = -1, .warned = owning_table(NULL), .warn = warn, .context = context
	};
	for (int side = 0; side < 2; side++)
		relay->peers[side] = (struct acp_peer){ -1, -1, .line = g_string_new(NULL),
							.queue = g_string_new(NULL) };

	int rc = open_streams(relay, streams) ?: thread_start(&relay->thread, relay_thread, relay);

	if (rc < 0)
		relay_free(relay);
	else
		*out = relay;
	return rc;
}

void acp_relay_finish(struct acp_relay *relay)
{
	eventfd_write(relay->ended, 1);
	pthread_join(relay->thread, NULL);
	relay_free(relay);
}
