#pragma once

/*
 * Functions return a negative errno. Where the cause is known they also fill a ws_error, which
 * may be NULL. Its text is raw: whoever prints it escapes it.
 */
struct ws_error {
	char message[1024]; /* "what failed: why" */
	char hint[1024];    /* the next step, or empty */
};

/* Sets the message to the text, a colon and what code means. Returns -code; takes either sign. */
int ws_fail(struct ws_error *err, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Like ws_fail(), for a text that already says why. */
int ws_refuse(struct ws_error *err, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Adds the next step to an error that was just set. */
void ws_hint(struct ws_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
