#pragma once

#include "../output.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

/* The curses layer of review: keys, text on the screen and dialogs. Spans take escaped UTF-8. */

/* A key is a character or one of these. */
#define SPECIAL(code) (-(code)) /* one of curses' KEY_ codes */
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define HANG_UP (-1)

/* Enters full-screen mode, also after a close. Returns 0, or EXIT_FAILED after saying why. */
int terminal_open(void);
void terminal_close(void);

/* Shows what was drawn, and waits for a key. Enter is '\n' and Backspace is '\b'. */
int terminal_key(void);

/* Whether Escape or Ctrl-C has been typed. It consumes that key, and does not wait. */
bool terminal_interrupted(void);

/* The free part of a screen row, from x to end. Writing advances x, and cuts off any excess. */
struct span {
	int y, x, end;
	attr_t attributes; /* added to all that is written */
};

void span_write(struct span *span, enum colour colour, const char *text, size_t length);
void span_printf(struct span *span, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Writes text, shortened in the middle if it does not fit. */
void span_fit(struct span *span, enum colour colour, const char *text);

/* Writes text at the right end, and shrinks the span to exclude it. */
void span_write_last(struct span *span, enum colour colour, const char *text);

/* Pads the rest of the span with spaces. */
void span_fill(struct span *span);

int text_columns(const char *text);

/* How many bytes of text fit into so many columns. */
size_t text_fitting(const char *text, int columns);

/* What a dialog draws behind its question, which is on the last row. move_by scrolls it. */
struct background {
	void (*draw)(void *context);
	void (*move_by)(void *context, int count); /* or NULL */
	void *context;
};

/* Asks a question. Returns one of keys, or 0 for Escape, n or q. */
int dialog_ask(struct background background, const char *question, const char *keys);

/* Lets the user edit text. Returns true after Enter, and false if the user cancels. */
bool dialog_edit(struct background background, const char *label, GString *text);

/* A full screen of plain lines under a title. It borrows the title. */
struct popup;

struct popup *popup_new(const char *title);
void popup_free(struct popup *popup);
DEFINE_SCOPED(popup, popup_free)

void popup_add(struct popup *popup, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Shows the popup behind a dialog, where the arrow and page keys scroll it. */
struct background popup_background(struct popup *popup);
