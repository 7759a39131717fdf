#pragma once

#include "changes/surprises.h"
#include "ops/inside_verb.h"

/*
 * What a sandbox may ask of its run's supervisor. A request is one message to SANDBOX_SOCKET: words
 * that each end in NUL, of which the first says what is asked. Nothing in it is trusted.
 */

#define INSIDE_MESSAGE_MAX (64 * 1024)

/* The supervisor's state. */
struct inside {
	struct ws_workspace *ws;
	const struct policy *policy; /* of this run */
	const struct run_record *record;
	int64_t latest; /* the number of the run's latest checkpoint */
	int64_t told;   /* the last event of the log that a report has considered */
	bool has_prompted;
	struct verb_processes verbs, fetches;
};

/* In the supervisor: answers one request. */
void inside_serve(int connection, struct inside *inside);

/* Splits a message into its words, of which there is at least one. NULL if it is malformed. */
char **inside_split(const char *message, size_t size);

/* In a sandbox: sends a request, and returns the connection on which the answer comes. */
int inside_send(const GString *message, struct ws_error *err);

struct checkpoint_request {
	enum checkpoint_kind kind; /* CHECKPOINT_INSIDE, _PROMPT or _COMMAND */
	bool report;
	const char *label, *text;  /* text is the prompt or command; either may be NULL */
	const char *session;       /* the agent's id for its conversation; may be NULL */
	const char *const *edited; /* the files that the agent's own tools wrote; may be NULL */
};

/* In a sandbox: returns the checkpoint's number, or 0 if none was needed. *report may be "". */
int64_t inside_ask_checkpoint(const struct checkpoint_request *request, char **report,
			      struct ws_error *err);

/* Returns the first line of text as valid UTF-8, cut to at most size bytes. */
char *inside_first_line(const char *text, size_t size);

/* report.c */

/* A heading for the changes that were found, and the first few names, escaped. A new string. */
char *surprise_describe(const struct changes *changes, enum surprise surprise,
			const GPtrArray *found);

/* Whether the layer has changed since the run's latest checkpoint, apart from the agent's state. */
int report_is_due(const struct inside *inside, struct ws_error *err);

/* If an earlier run had a prompt of the session, has the next report tell of all since then. */
void report_resume(struct inside *inside, const char *session);

/*
 * Appends lines on what was surprising between the run's latest checkpoint and made, and on what
 * the user has taken back since the last report. made is zeroed if nothing has changed.
 */
int report_write(struct inside *inside, const struct checkpoint_request *request,
		 const struct checkpoint *made, GString *lines, struct ws_error *err);
