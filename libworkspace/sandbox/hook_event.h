#pragma once

#include "base/scoped.h"

#include <glib.h>
#include <stdbool.h>

/* What a coding agent tells its hook: a prompt that it is about to act on, or its tool calls. */
struct hook_event {
	char *name;    /* the agent's name for the event, or NULL */
	char *session; /* its id for the conversation, or NULL */
	bool is_prompt;
	char *text;        /* the prompt or the commands, on one line; may be "" */
	char *label;       /* for the checkpoint: the start of text */
	GPtrArray *edited; /* the absolute paths that the agent's own tools wrote, and then NULL */
};

/*
 * json may be NULL or malformed. An event without a prompt is taken for a tool call if
 * may_be_tool_call is set, and otherwise for a prompt without words.
 */
struct hook_event *hook_event_parse(GBytes *json, bool may_be_tool_call);
void hook_event_free(struct hook_event *event);
DEFINE_SCOPED(hook_event, hook_event_free)

/* Returns what the hook must print so that the agent shows text to its model. */
char *hook_event_reply(const struct hook_event *event, const char *text);
