#pragma once

#include <glib.h>
#include <stdbool.h>

/* Bytes as lines of text. NULL is the empty text. */

/* Comparing takes about 100 bytes a line, so longer texts are not merged or compared closely. */
#define LINES_MAX 500000

/* As git judges: a NUL near the start. */
bool lines_are_binary(GBytes *text);

/* A last line counts with or without its newline. */
size_t lines_count(GBytes *text);

/* A text, and where each of its lines starts. */
struct lines {
	GBytes *bytes;
	const char *data;
	guint count;
	guint *starts; /* one more than count */
};

void lines_init(struct lines *lines, GBytes *text);
void lines_clear(struct lines *lines);

/* The count lines from first on, which is counted from 0, with their newlines. */
const char *lines_span(const struct lines *lines, guint first, guint count, size_t *size);
