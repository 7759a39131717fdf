#pragma once

#include "base/event.h"
#include "workspace/open.h"

/* Following a workspace as things happen, and answering its runs' questions. */

struct ws_question {
	int pid;             /* of 'cowfs run' */
	const char *program; /* the first word of that run's command, or "" */
	bool is_signature;   /* or else it is about a blocked host */
	const char *subject; /* the host; or what would be signed, as in "sign ... with key ..." */
	const char *remark;  /* about the host, or "" */
	unsigned waiting;    /* how many other questions there are */
};

enum ws_question_end {
	WS_ALLOWED,        /* for the run; a signature, this once */
	WS_ALLOWED_ALWAYS, /* in the allowlist; without a remark, at public addresses only */
	WS_REFUSED,
	WS_LAPSED, /* the run stopped waiting first */
};

/* What a watch does with questions. */
enum ws_watch_role {
	WS_WATCH_ASKS,
	WS_WATCH_SECOND,     /* another watch has them, until it ends */
	WS_WATCH_NO_INPUT,   /* its input has ended, so it takes none */
	WS_WATCH_BACKGROUND, /* it may not read its terminal, so it takes none */
};

/* While a question is open, only ask and closed are called, so that it stays the last output. */
struct ws_watch_callbacks {
	/* The first call, and again when the role changes. */
	void (*role)(const struct ws_workspace *ws, enum ws_watch_role role, bool is_first);

	void (*event)(const struct ws_workspace *ws, const struct event *event);

	/* Changes that are worth a look: a heading, and a few names. */
	void (*changes)(const char *text);

	/* How many lines a flood has left out. */
	void (*folded)(unsigned count);

	/* Called again after a line that is no answer. */
	void (*ask)(const struct ws_question *question);
	void (*closed)(const struct ws_question *question, enum ws_question_end outcome);

	/* A line came while no question was open, and was dropped. */
	void (*unasked)(void);
};

/*
 * Reads answers from the descriptor input, a line each: y, a or n. Returns 0 only when the
 * workspace is removed. ws must exist on disk.
 */
int ws_watch(struct ws_workspace *ws, int input, const struct ws_watch_callbacks *callbacks,
	     struct ws_error *err);
