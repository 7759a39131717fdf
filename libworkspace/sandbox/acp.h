#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * A filter for the Agent Client Protocol: JSON-RPC, a message a line, between an editor and the
 * agent that it started. The editor is outside the sandbox, so it must do no work for the agent.
 */

#define ACP_MESSAGE_MIB 32
#define ACP_MESSAGE_MAX ((size_t)ACP_MESSAGE_MIB << 20)
#define ACP_VALUES_MAX 500000

/* acp_filter.c */

enum acp_side {
	ACP_EDITOR,
	ACP_AGENT,
};

/* What becomes of a line. Each part is a new string, or NULL. */
struct acp_verdict {
	char *onward;  /* a message for the other side */
	char *answer;  /* an error for the sender */
	char *warning; /* what was taken out, for the user */
};

/* Judges a line, without its newline. One that is too long may be cut anywhere past the limit. */
struct acp_verdict acp_filter(enum acp_side sender, const char *line, size_t length);

void acp_verdict_clear(struct acp_verdict *verdict);
#define scoped_verdict __attribute__((cleanup(acp_verdict_clear))) struct acp_verdict

/* acp_relay.c */

struct acp_relay;

/*
 * Starts a thread that filters between this process's standard streams and new pipes. The caller
 * gives streams to the agent as its three standard ones, and then closes them; the last may be -1,
 * for this process's own. warn is called once for each text, from that thread.
 */
int acp_relay_start(struct acp_relay **out, int streams[3],
		    void (*warn)(const char *text, void *context), void *context);

/* After the agent has ended: passes on what it wrote, as long as the editor reads, and frees. */
void acp_relay_finish(struct acp_relay *relay);
