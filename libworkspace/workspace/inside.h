#pragma once

#include "workspace/open.h"

/*
 * Verbs for a sandbox. The cowfs inside sends its words to the run's supervisor, which starts
 *
 *	cowfs __confined RUN CWD WORD...
 *
 * outside. That process prints as usual, and then answers with what it has printed.
 */

#define WS_CONFINED "__confined"
#define WS_ANSWER_MIB 64 /* of standard output; a write past that fails */

struct ws_answer {
	int code;
	GString *output, *errors; /* escaped already */
};

/* In a sandbox: words end in NULL. Call ws_answer_clear() even on failure. */
int ws_ask_outside(const char *const *words, struct ws_answer *answer, struct ws_error *err);
void ws_answer_clear(struct ws_answer *answer);

/*
 * In the process outside: opens the workspace as RUN may know it, and takes CWD for the current
 * directory. The handle is for ws_status(), ws_diff(), ws_log() and ws_rollback() alone.
 */
int ws_open_confined(struct ws_workspace **out, const char *run, const char *cwd,
		     const struct ws_callbacks *callbacks, struct ws_error *err);
bool ws_is_confined(const struct ws_workspace *ws);

/* Sends the answer. Close the workspace and flush first: the sandbox may be slow to read. */
void ws_send_answer(int code);

/*
 * Under --ssh, the ProxyCommand of ssh is
 *
 *	cowfs __connect PROXY-URL HOST PORT
 *
 * It opens a tunnel through the proxy, and sends its descriptor over the socket output.
 */
#define WS_CONNECT "__connect"
int ws_connect(const char *proxy_url, const char *name, const char *port, int output,
	       struct ws_error *err);
