#pragma once

#include "../style.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

/* The full screen: keys come in, and harmless UTF-8 text goes out. */

/* A key is a character or one of these. */
#define SPECIAL(code) (-(code)) /* one of curses' KEY_ codes */
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define HANG_UP (-1)

/* Fails after saying why, with EXIT_FAILED. It may be opened again after it was closed. */
int terminal_open(void);
void terminal_close(void);

/* Shows what was drawn, and waits. Enter is '\n' and Backspace is '\b'. */
int terminal_key(void);

/* Whether Escape or Ctrl-C is waiting, which it then takes. */
bool terminal_interrupted(void);

/* What is left of a line of the screen. Text that does not fit is cut off. */
struct span {
	int y, x, end;
	attr_t attributes; /* for all of it */
};

void span_write(struct span *span, enum colour colour, const char *text, size_t length);
void span_printf(struct span *span, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Shortens the text in its middle if it has to. */
void span_fit(struct span *span, enum colour colour, const char *text);

/* Writes at the far end, which the span then lacks. */
void span_write_last(struct span *span, enum colour colour, const char *text);
void span_fill(struct span *span);

int text_columns(const char *text);

/* How many bytes of text fit into so many columns. */
size_t text_fitting(const char *text, int columns);
