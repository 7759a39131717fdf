#include "ops/inside.h"

#include "base/path.h"
#include "ops/fetch.h"
#include "sandbox/wire.h"
#include "session/edit.h"

#include <sys/socket.h>
#include <sys/un.h>

/*
 * The requests for a checkpoint. After the first word come the label, the text, the session and
 * the edited files. The answer has the checkpoint's number and the report, or a negative errno and
 * "".
 */
static const struct checkpoint_word {
	const char *word;
	enum checkpoint_kind kind;
	bool report;
} checkpoint_words[] = {
	{ "checkpoint", CHECKPOINT_INSIDE, false },
	{ "prompt", CHECKPOINT_PROMPT, false },
	{ "prompt-report", CHECKPOINT_PROMPT, true },
	{ "report", CHECKPOINT_COMMAND, true },
	{ 0 },
};

char **inside_split(const char *message, size_t size)
{
	if (!size || size > INSIDE_MESSAGE_MAX || message[size - 1])
		return NULL;

	GPtrArray *words = g_ptr_array_new();
	for (size_t at = 0; at < size; at += strlen(message + at) + 1)
		g_ptr_array_add(words, g_strdup(message + at));
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}

char *inside_first_line(const char *text, size_t size)
{
	char *line = g_utf8_make_valid(text, (gssize)strcspn(text, "\n"));
	const char *end;

	/* Truncate at a character boundary. */
	g_utf8_validate(line, (gssize)strnlen(line, size), &end);
	line[end - line] = '\0';
	return line;
}

/* Appends the first size bytes of word, unless the message would get too long. */
static void add_word(GString *message, const char *word, size_t size)
{
	size = strnlen(word, size);
	if (message->len + size < INSIDE_MESSAGE_MAX)
		g_string_append_c(g_string_append_len(message, word, (gssize)size), '\0');
}

static char **receive_words(int connection)
{
	g_autofree char *message = g_malloc(INSIDE_MESSAGE_MAX);
	ssize_t size = TEMP_FAILURE_RETRY(recv(connection, message, INSIDE_MESSAGE_MAX, MSG_TRUNC));

	return inside_split(message, MAX(size, 0));
}

static int make_checkpoint(const struct inside *inside, const struct checkpoint_request *request,
			   const char *session, struct checkpoint *made, struct ws_error *err)
{
	g_autofree char *label = inside_first_line(request->label, LABEL_BYTES_MAX);
	g_autofree char *text = inside_first_line(request->text, TEXT_BYTES_MAX);
	json_auto_t *detail = json_pack("{sI}", "run", (json_int_t)inside->record->event);

	if (request->kind != CHECKPOINT_INSIDE)
		json_object_update_new(
			detail, json_pack("{ss ss}", "kind",
					  request->kind == CHECKPOINT_PROMPT ? "prompt" : "command",
					  "text", text));

	if (request->kind == CHECKPOINT_PROMPT)
		json_object_set_new(detail, "data", json_string(session));

	/* The agent does not wait for the disk after each prompt and command. */
	int rc = checkpoint_make(inside->ws, request->kind, label, detail, made, err);
	return rc == 0 && request->kind == CHECKPOINT_INSIDE ? ws_fsync(inside->ws, NULL, err) : rc;
}

static int64_t checkpoint_and_report(struct inside *inside,
				     const struct checkpoint_request *request, GString *report)
{
	scoped_checkpoint made = { 0 };

	/* The message may name paths that the sandbox must not learn, so it gets only the errno. */
	struct ws_error err = { 0 };
	int rc = request->kind == CHECKPOINT_COMMAND ? report_is_due(inside, &err) : 1;
	g_autofree char *session = inside_first_line(request->session, LABEL_BYTES_MAX);

	if (request->kind == CHECKPOINT_PROMPT && !inside->has_prompted)
		report_resume(inside, session);
	inside->has_prompted |= request->kind == CHECKPOINT_PROMPT;
	if (rc > 0)
		rc = make_checkpoint(inside, request, session, &made, &err);
	if (rc == 0 && request->report)
		rc = report_write(inside, request, &made, report, &err);
	if (made.id > 0)
		inside->latest = made.id;
	return rc < 0 ? rc : made.id;
}

static void serve_checkpoint(int connection, struct inside *inside,
			     const struct checkpoint_word *asked, const char *const *operands)
{
	const struct checkpoint_request request = { asked->kind, asked->report, operands[0],
						    operands[1], operands[2],   operands + 3 };
	g_autoptr(GString) report = g_string_new(NULL), answer = g_string_new(NULL);

	ws_lock_reading(inside->ws);
	g_string_printf(answer, "%" G_GINT64_FORMAT,
			checkpoint_and_report(inside, &request, report));
	ws_unlock_reading(inside->ws);
	add_word(g_string_append_c(answer, '\0'), report->str, report->len);
	send(connection, answer->str, answer->len, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void inside_serve(int connection, struct inside *inside)
{
	g_auto(GStrv) words = receive_words(connection);

	if (!words)
		return;
	if (is_verb_request((const char *const *)words))
		verb_start(&inside->verbs, connection, inside->ws, inside->policy, inside->record,
			   (const char *const *)words);
	if (strcmp(words[0], FETCH_REQUEST) == 0 && words[1])
		fetch_start(&inside->fetches, connection, inside->ws, inside->policy,
			    inside->record->event, words[1]);
	for (const struct checkpoint_word *known = checkpoint_words; known->word; known++)
		if (strcmp(words[0], known->word) == 0 && g_strv_length(words) >= 4)
			serve_checkpoint(connection, inside, known, (const char *const *)words + 1);
}

int inside_send(const GString *message, struct ws_error *err)
{
	scoped_fd connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SANDBOX_SOCKET };

	if (connection < 0 || connect(connection, (void *)&address, sizeof(address)) < 0 ||
	    send(connection, message->str, message->len, MSG_NOSIGNAL) < 0)
		return ws_fail(err, errno, "cannot reach the run at '%s'", SANDBOX_SOCKET);
	return take_fd(&connection);
}

int64_t inside_ask_checkpoint(const struct checkpoint_request *request, char **report,
			      struct ws_error *err)
{
	const struct checkpoint_word *asked = checkpoint_words;
	g_autoptr(GString) message = g_string_new(NULL);

	while (asked->kind != request->kind || asked->report != request->report)
		asked++;
	add_word(message, asked->word, SIZE_MAX);
	add_word(message, request->label ?: "", INSIDE_MESSAGE_MAX / 4);
	add_word(message, request->text ?: "", INSIDE_MESSAGE_MAX / 4);
	add_word(message, request->session ?: "", LABEL_BYTES_MAX);
	for (const char *const *path = request->edited; path && *path; path++)
		add_word(message, *path, SIZE_MAX);

	scoped_fd connection = inside_send(message, err);
	if (connection < 0)
		return connection;

	g_auto(GStrv) answer = receive_words(connection);
	if (!answer || !answer[1])
		return ws_refuse(err, ECONNRESET,
				 "cannot make a checkpoint: the run gave no answer");

	int64_t number = g_ascii_strtoll(answer[0], NULL, 10);
	if (number < 0)
		return ws_fail(err, (int)number, "cannot make a checkpoint");
	*report = g_strdup(answer[1]);
	return number;
}

/* A shell still knows the name of a directory that was removed, which a rollback may bring back. */
static char *current_directory(void)
{
	const char *remembered = g_getenv("PWD") ?: "";

	return path_cwd()
		       ?: *remembered == '/'
			  ? g_canonicalize_filename(remembered + strspn(remembered, "/"), "/")
			  : g_strdup("");
}

int ws_ask_outside(const char *const *words, struct ws_answer *answer, struct ws_error *err)
{
	g_autoptr(GString) message = g_string_new_len(VERB_REQUEST, sizeof(VERB_REQUEST));
	g_autofree char *cwd = current_directory();

	g_string_append_len(message, cwd, (gssize)strlen(cwd) + 1);
	for (; *words; words++)
		g_string_append_len(message, *words, (gssize)strlen(*words) + 1);
	if (message->len > INSIDE_MESSAGE_MAX) {
		ws_refuse(err, E2BIG,
			  "cannot take more than %d KiB of arguments inside the sandbox",
			  INSIDE_MESSAGE_MAX / 1024);
		ws_hint(err, "Name a directory, or a glob in quotes.");
		return -E2BIG;
	}

	scoped_fd connection = inside_send(message, err);
	return connection < 0 ? connection : verb_receive_answer(connection, answer, err);
}
