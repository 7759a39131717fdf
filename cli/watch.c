/* cowfs watch: prints a workspace's events as they happen, and asks its runs' questions. */

#include "log.h"
#include "output.h"

#include "base/real.h"

#define COMMAND_SHOWN 200

/* Each line of the feed starts with a time, so the sandbox's text cannot pass for a question. */
static void print_line(int64_t time, enum colour colour, const char *kind, const char *words)
{
	const struct stream stream = stream_for(stdout);
	g_autofree char *when = style_time(time);

	stream_printf(&stream, COLOUR_DIM, "%s  ", strchr(when, ' ') + 1);
	stream_line(&stream, colour, "%-12s%s", kind, words);
}

static void print_role(const struct ws_workspace *ws, enum ws_watch_role role, bool is_first)
{
	static const char *const texts[] = {
		[WS_WATCH_ASKS] = "Questions are asked here.",
		[WS_WATCH_SECOND] = "Questions go to another 'cowfs watch' until that ends.",
		[WS_WATCH_NO_INPUT] = "The input has ended, so no question is asked here.",
		[WS_WATCH_BACKGROUND] = "In the background, no question is asked here.",
	};

	if (is_first)
		say("Watching workspace '%s'; Ctrl-C ends. %s", ws_info(ws).name, texts[role]);
	else
		say("%s", texts[role]);
}

static void print_event(const struct ws_workspace *ws, const struct event *event)
{
	g_autofree char *words =
		event_is(event, "run")
			? style_shorten(event_text(event, "command") ?: "", COMMAND_SHOWN)
			: describe_event(ws, event);

	print_line(event->time, event_is(event, "blocked") ? COLOUR_RED : colour_of_event(event),
		   event_text(event, "kind") ?: event->type, words);
}

static void print_changes(const char *text)
{
	print_line(time_now(), COLOUR_YELLOW, "changes", text);
}

static void print_folded(unsigned count)
{
	g_autofree char *text =
		g_strdup_printf("%u more line%s; see 'cowfs log%s' and 'cowfs status%s'", count,
				plural(count), workspace_option(), workspace_option());

	print_line(time_now(), COLOUR_DIM, "left out", text);
}

static void print_question(const struct ws_question *question)
{
	const struct stream stream = stream_for(stdout);

	stream_printf(&stream, COLOUR_BOLD, "Let run %d ", question->pid);
	if (*question->program)
		stream_printf(&stream, COLOUR_BOLD, "(%s) ", question->program);
	stream_printf(&stream, COLOUR_BOLD, "%s%s%s%s?", question->is_signature ? "" : "reach ",
		      question->subject, *question->remark ? ", " : "", question->remark);
	if (question->waiting)
		stream_printf(&stream, COLOUR_DIM, " (%u more waiting)", question->waiting);
	stream_end(&stream);
	say(question->is_signature ? "  y: this once   n: no"
				   : "  y: for this run   a: always in this project   n: no");
}

static void print_outcome(const struct ws_question *question, enum ws_question_end outcome)
{
	if (outcome == WS_LAPSED)
		say("  Too late: the run has stopped waiting for this answer.");
	else if (outcome == WS_REFUSED)
		say(question->is_signature ? "  Refused." : "  Refused for this run.");
	else if (outcome == WS_ALLOWED)
		say(question->is_signature ? "  Allowed this once." : "  Allowed for this run.");
	else
		say("  Allowed in this project. To take it back: cowfs allow%s --remove %s",
		    workspace_option(), question->subject);
}

static void print_unasked(void)
{
	say("No question is open, so that line is ignored.");
}

static int run_watch(const struct args *args)
{
	static const struct ws_watch_callbacks callbacks = {
		print_role,     print_event,   print_changes, print_folded,
		print_question, print_outcome, print_unasked,
	};
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (open_workspace(&ws, args, WS_CREATE, &err) < 0 ||
	    ws_watch(ws, STDIN_FILENO, &callbacks, &err) < 0)
		return fail(&err);
	say("The workspace '%s' was removed.", ws_info(ws).name);
	return 0;
}

const struct verb watch_verb = {
	.name = "watch",
	.summary = "Follow the runs from another terminal, and answer their questions",
	.examples = "cowfs watch\n"
		    "cowfs watch -w second",
	.run = run_watch,
};
