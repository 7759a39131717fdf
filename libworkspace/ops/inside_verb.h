#pragma once

#include "ops/history.h"

/* The supervisor's processes for verbs that its sandbox asks for; see workspace/inside.h. */

#define VERB_REQUEST "verb" /* the first word; then come the directory and the verb's words */
#define VERBS_AT_ONCE 8
#define VERB_CONNECTION_FD 3 /* in such a process: the connection to the sandbox */

struct verb_processes {
	const char *cowfs;         /* the program, or NULL for this one */
	pid_t pids[VERBS_AT_ONCE]; /* 0 if unused */
};

/* Whether words are a request for a verb, with a directory that is "" or in normal form. */
bool is_verb_request(const char *const *words);

/* Starts the process that answers on connection, or else answers with the reason. Never waits. */
void verb_start(struct verb_processes *processes, int connection, const struct ws_workspace *ws,
		const struct policy *policy, const struct run_record *record,
		const char *const *request);

/* Starts any such process, in a session of its own. -EAGAIN if there are too many. */
int verb_process_start(struct verb_processes *processes, const char *const *argv, const char *input,
		       int connection);

/* Kills those that still run. A rollback is one transaction, so it is then done or not begun. */
void verbs_stop(struct verb_processes *processes);

/* In such a process: leaves it only a few seconds, since it now holds up the user's verbs. */
void verb_shorten_time(void);

/* In a sandbox: receives the answer to such a request. */
int verb_receive_answer(int connection, struct ws_answer *answer, struct ws_error *err);
