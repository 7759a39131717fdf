#pragma once

#include "verb.h"

#include <stdio.h>

/* Coloured output, and the formats of paths and numbers for people. */

enum colour {
	COLOUR_PLAIN,
	COLOUR_BOLD,
	COLOUR_DIM,
	COLOUR_RED,
	COLOUR_GREEN,
	COLOUR_YELLOW,
	COLOUR_CYAN,
	COLOUR_ALARM,
};

enum colour colour_of_kind(enum change_kind kind);
enum colour colour_of_line(enum line_kind kind);

struct stream {
	FILE *out;
	bool has_colour;
};

/* A stream that uses colour if out is a terminal, unless $NO_COLOR or $TERM forbids it. */
struct stream stream_for(FILE *out);

/* The same for standard output, obeying --color. Returns 0, or EXIT_USAGE after saying why. */
int stream_from_args(struct stream *stream, const struct args *args);

#define COLOR_OPTION                                                                               \
	{                                                                                          \
		"color", 0, "[always|never|auto]", "use colour; by default, on a terminal"         \
	}

/* Escapes control characters other than tabs, so end each line with stream_end(). */
void stream_printf(const struct stream *stream, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void stream_end(const struct stream *stream);

/* Prints a line of a patch. It suits a struct line_sink whose context is a struct stream. */
void stream_diff_line(const struct diff_line *line, void *stream);

/* How many terminal columns escaped text takes. */
int style_width(const char *text);

/* The size of standard output's terminal, or else 80 by 24. */
struct screen_size {
	int columns, rows;
};
struct screen_size style_screen(void);

/* These return new strings. Paths and changes come back escaped. */

/* A path as the user can type it: relative in the project, else starting with ~, else absolute. */
char *style_path(const struct ws_workspace *ws, const char *path);

/* "src/{old.c => new.c}" */
char *style_rename(const char *from, const char *to);

/* The change's path, or both paths of a rename. */
char *style_change(const struct ws_workspace *ws, const struct change *change);

/* Cuts UTF-8 text after that many characters, and adds "..." if it was longer. */
char *style_shorten(const char *text, int characters);

/* "1,204 files" */
char *style_count(int64_t count, const char *noun);
char *style_size(int64_t bytes);

/* "2031-04-05 16:30:00", in local time */
char *style_time(int64_t time);
