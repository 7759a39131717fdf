#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * A run's questions for the user, whom 'cowfs watch' asks. Its socket lies in the workspace's
 * directory, which no sandbox can reach. Each question has a connection of its own, in the format
 * of control.h, so an answer can reach no other question.
 */

#define QUESTION_SECONDS 30

/* The first word of a question. A subject and a remark follow, of which the remark may be "". */
#define QUESTION_HOST "host"           /* the subject is an argument for 'cowfs allow' */
#define QUESTION_SIGNATURE "signature" /* the subject says what is signed, and by which key */

enum answer {
	ANSWER_NOBODY, /* no watch runs, or it ended first */
	ANSWER_NONE,   /* the time ran out, or the watch has too many questions */
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_ALWAYS, /* the host is now in the allowlist, from which it may be removed again */
};

/* Waits for up to QUESTION_SECONDS, but only while a watch runs. dir is the workspace's. */
enum answer question_ask(const char *dir, const char *kind, const char *subject,
			 const char *remark);

/* The watch's end. */

/*
 * Returns the listening socket. Questions come to it for as long as *lock stays open. -EBUSY if
 * another watch takes them, unless that one is suspended.
 */
int questions_listen(const char *dir, int *lock, struct ws_error *err);

/* Whether another watch took the questions while the holder of lock was suspended. */
bool questions_were_taken(int lock);

/* Returns a question's connection, and sets its three words and the process that asks. */
int question_accept(int listener, char ***words, int *pid);

/* Returns false if the run no longer waits for it. */
bool question_answer(int connection, enum answer answer);
