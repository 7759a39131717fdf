#pragma once

#include "../style.h"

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
