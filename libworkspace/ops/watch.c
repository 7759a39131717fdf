/*
 * A watch shows one question at a time. An answer counts only if it was typed after that question
 * was shown, and a pause parts each question from the one before. So a line that was meant for one
 * question is not taken for the next.
 */

#include "ops/feed.h"
#include "policy/hosts.h"
#include "session/question.h"
#include "store/log.h"

#include <poll.h>
#include <termios.h>

#define TICK_MS 100
#define QUESTIONS_MAX 16
#define LINE_BYTES_MAX 64
#define INPUT_BYTES 4096

/* The most reads that drop input before a question. That empties a pipe. */
#define DRAIN_READS 256

/* After a lapse, the user may be about to answer. After an answer, a key may repeat. */
#define PAUSE_AFTER_LAPSE_US (3 * G_USEC_PER_SEC)
#define PAUSE_AFTER_ANSWER_US (G_USEC_PER_SEC / 2)

struct pending_question {
	int connection;
	char **words;
	char *program;
	struct ws_question shown;
};

struct watch_state {
	struct ws_workspace *ws;
	const struct ws_watch_callbacks *callbacks;
	int input;          /* -1 once it has ended */
	int lock, listener; /* negative unless this watch takes the questions */
	enum ws_watch_role role;
	GString *line;      /* the input since the last newline */
	bool is_line_stale; /* it began before the open question */
	bool was_unasked;   /* the user has been told so, since the latest question */
	GArray *questions;  /* struct pending_question, oldest first */
	bool is_open;       /* the first one has been shown */
	int64_t pause_end;  /* monotonic */
};

static void pending_clear(void *data)
{
	struct pending_question *question = data;

	close(question->connection);
	g_strfreev(question->words);
	g_free(question->program);
}

static struct pending_question *question_at(const struct watch_state *watch, guint index)
{
	return &g_array_index(watch->questions, struct pending_question, index);
}

/* The first word of the command of the latest run with that process id, as a new string. */
static char *program_of(struct store *store, int pid)
{
	g_autoptr(GPtrArray) runs = NULL;
	const char *command = "";

	log_read(store, "run", &runs);
	for (guint i = 0; runs && i < runs->len; i++) {
		const struct event *run = runs->pdata[i];

		if (json_integer_value(json_object_get(event_value(run, "data"), "pid")) == pid)
			command = event_text(run, "command") ?: "";
	}
	return g_strndup(command, strcspn(command, " "));
}

static void accept_question(struct watch_state *watch)
{
	g_auto(GStrv) words = NULL;
	int pid = 0;
	scoped_fd connection = question_accept(watch->listener, &words, &pid);

	if (connection < 0)
		return;
	if (watch->questions->len == QUESTIONS_MAX) {
		question_answer(connection, ANSWER_NONE);
		return;
	}

	char *program = program_of(watch->ws->store, pid);
	struct pending_question question = {
		.program = program,
		.connection = take_fd(&connection),
		.shown = { pid, program, strcmp(words[0], QUESTION_HOST) != 0, words[1], words[2],
			   0 },
	};
	question.words = g_steal_pointer(&words);
	g_array_append_val(watch->questions, question);
}

static void close_first(struct watch_state *watch, enum ws_question_end outcome)
{
	watch->callbacks->closed(&question_at(watch, 0)->shown, outcome);
	g_array_remove_index(watch->questions, 0);
	watch->is_open = watch->was_unasked = false;
	watch->pause_end = g_get_monotonic_time() +
			   (outcome == WS_LAPSED ? PAUSE_AFTER_LAPSE_US : PAUSE_AFTER_ANSWER_US);
}

/* A run sends nothing after its question, so a readable connection has been closed. */
static void drop_lapsed(struct watch_state *watch)
{
	for (guint i = watch->questions->len; i-- > 0;) {
		struct pollfd run = { .fd = question_at(watch, i)->connection, .events = POLLIN };

		if (poll(&run, 1, 0) <= 0)
			continue;
		if (i == 0 && watch->is_open)
			close_first(watch, WS_LAPSED);
		else
			g_array_remove_index(watch->questions, i);
	}
}

/* Records the open question's host for the project, and answers other runs that wait for it. */
static bool allow_always(struct watch_state *watch)
{
	scoped(allowlist) allowed = allowlist_open(&watch->ws->places, watch->ws->project);
	const char *name = question_at(watch, 0)->shown.subject;
	const char *remark = question_at(watch, 0)->shown.remark;
	struct ws_error err = { 0 };
	struct host host;

	if (host_parse_allowed(&host, name, &err) < 0 ||
	    (*remark ? allowlist_set(allowed, &host, true, &err)
		     : allowlist_add_public(allowed, &host, &err)) < 0) {
		ws_warn(watch->ws, NULL, "%s", err.message);
		return false;
	}
	for (guint i = watch->questions->len; i-- > 1;) {
		const struct pending_question *other = question_at(watch, i);

		if (other->shown.is_signature || strcmp(other->shown.subject, name) != 0 ||
		    (*other->shown.remark && !*remark))
			continue;
		question_answer(other->connection, ANSWER_ALWAYS);
		g_array_remove_index(watch->questions, i);
	}
	return true;
}

static void show_first(struct watch_state *watch)
{
	struct ws_question *question = &question_at(watch, 0)->shown;

	question->waiting = watch->questions->len - 1;
	watch->is_open = true;
	watch->callbacks->ask(question);
}

/* Whether line is the word, or its first letter. */
static bool says(const char *line, const char *word)
{
	return g_ascii_strcasecmp(line, word) == 0 ||
	       (g_ascii_tolower(line[0]) == word[0] && !line[1]);
}

static void answer_first(struct watch_state *watch, const char *line)
{
	bool is_always = says(line, "always"), is_yes = is_always || says(line, "yes");

	if (!is_yes && !says(line, "no")) {
		show_first(watch);
		return;
	}
	is_always = is_always && !question_at(watch, 0)->shown.is_signature && allow_always(watch);

	bool was_heard =
		question_answer(question_at(watch, 0)->connection, is_always ? ANSWER_ALWAYS
								   : is_yes  ? ANSWER_YES
									     : ANSWER_NO);
	if (is_always)
		close_first(watch, WS_ALLOWED_ALWAYS);
	else
		close_first(watch, !was_heard ? WS_LAPSED : is_yes ? WS_ALLOWED : WS_REFUSED);
}

static void end_line(struct watch_state *watch)
{
	const char *line = g_strstrip(watch->line->str);

	if (watch->is_open) {
		answer_first(watch, watch->is_line_stale ? "" : line);
	} else if (*line && !watch->was_unasked) {
		watch->was_unasked = true;
		watch->callbacks->unasked();
	}
	watch->is_line_stale = false;
	g_string_truncate(watch->line, 0);
}

/* Nobody can answer here, so no run may wait. */
static void give_up_questions(struct watch_state *watch)
{
	if (watch->is_open)
		close_first(watch, WS_LAPSED);
	close_fd(&watch->listener);
	close_fd(&watch->lock);
	g_array_set_size(watch->questions, 0);
}

static void end_input(struct watch_state *watch)
{
	if (watch->is_open && watch->line->len)
		end_line(watch);
	watch->input = -1;
	give_up_questions(watch);
}

/* Reading the terminal would then suspend this process. */
static bool is_in_background(const struct watch_state *watch)
{
	pid_t foreground = tcgetpgrp(watch->input);

	return foreground > 0 && foreground != getpgrp();
}

/* Returns false if there was nothing to read. */
static bool read_input(struct watch_state *watch)
{
	struct pollfd input = { .fd = watch->input, .events = POLLIN };
	char bytes[INPUT_BYTES];

	if (is_in_background(watch) || poll(&input, 1, 0) <= 0)
		return false;

	ssize_t size = read(watch->input, bytes, sizeof(bytes));
	if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN))
		end_input(watch);
	for (ssize_t i = 0; i < size; i++) {
		if (bytes[i] == '\n')
			end_line(watch);
		else if (watch->line->len < LINE_BYTES_MAX)
			g_string_append_c(watch->line, bytes[i]);
	}
	return size > 0;
}

/* Drops all that was typed so far, and shows the oldest question. */
static void open_next(struct watch_state *watch)
{
	tcflush(watch->input, TCIFLUSH);
	for (int i = 0; i < DRAIN_READS && read_input(watch); i++)
		continue;
	watch->is_line_stale = watch->line->len;
	if (watch->questions->len)
		show_first(watch);
}

/* Takes the questions if it can, or gives them up if it must. Returns the role after that. */
static int settle_role(struct watch_state *watch, struct ws_error *err)
{
	if (watch->input < 0)
		return WS_WATCH_NO_INPUT;
	if (is_in_background(watch)) {
		give_up_questions(watch);
		return WS_WATCH_BACKGROUND;
	}
	if (watch->listener >= 0 && questions_were_taken(watch->lock))
		give_up_questions(watch);
	if (watch->listener < 0)
		watch->listener = questions_listen(watch->ws->dir, &watch->lock, err);
	return watch->listener == -EBUSY ? WS_WATCH_SECOND : MIN(watch->listener, 0) ?: WS_WATCH_ASKS;
}

static int follow(struct watch_state *watch, struct feed *feed, struct ws_error *err)
{
	while (!store_is_removed(watch->ws->store)) {
		int rc = settle_role(watch, err);

		if (rc < 0)
			return store_is_removed(watch->ws->store) ? 0 : rc;
		if (rc != (int)watch->role)
			watch->callbacks->role(watch->ws, rc, false);
		watch->role = rc;
		if (!watch->is_open)
			feed_update(feed);
		drop_lapsed(watch);
		if (!watch->is_open && watch->questions->len &&
		    g_get_monotonic_time() >= watch->pause_end)
			open_next(watch);

		int input = watch->role == WS_WATCH_BACKGROUND ? -1 : watch->input;
		struct pollfd waits[] = { { .fd = watch->listener, .events = POLLIN },
					  { .fd = input, .events = POLLIN } };
		poll(waits, G_N_ELEMENTS(waits), TICK_MS);
		if (waits[0].revents)
			accept_question(watch);
		if (waits[1].revents)
			read_input(watch);
	}
	return 0;
}

int ws_watch(struct ws_workspace *ws, int input, const struct ws_watch_callbacks *callbacks,
	     struct ws_error *err)
{
	g_autoptr(GArray) questions = owning_array(sizeof(struct pending_question), pending_clear);
	g_autoptr(GString) line = g_string_new(NULL);
	struct watch_state watch = {
		ws, callbacks, input, -1, -1, .line = line, .questions = questions
	};
	scoped(feed) feed = NULL;
	int rc = feed_open(&feed, ws, callbacks, err) ?: settle_role(&watch, err);

	if (rc >= 0) {
		watch.role = rc;
		callbacks->role(ws, watch.role, true);
		rc = follow(&watch, feed, err);
	}
	close_fd(&watch.listener);
	close_fd(&watch.lock);
	return rc;
}
