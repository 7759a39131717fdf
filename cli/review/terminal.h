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

/* Questions on the last line, and screens of plain text. */

/* What is behind a question; it is drawn again after a resize. */
struct backdrop {
	void (*draw)(void *context);
	void (*move_by)(void *context, int count); /* or NULL */
	void *context;
};

/* Returns one of keys, or 0 for Escape, n or q. */
int dialog_ask(struct backdrop backdrop, const char *question, const char *keys);

/* Edits a line. Returns false if the user backs out. */
bool dialog_edit(struct backdrop backdrop, const char *label, GString *text);

/* A title and lines, which fill the screen. */
struct sheet;

struct sheet *sheet_new(const char *title);
void sheet_free(struct sheet *sheet);
DEFINE_SCOPED(sheet, sheet_free)

void sheet_add(struct sheet *sheet, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Behind a question, the arrow and page keys scroll it. */
struct backdrop sheet_backdrop(struct sheet *sheet);
