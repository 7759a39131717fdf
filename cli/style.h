#pragma once

#include "verb.h"

#include "changes/changes.h"
#include "changes/hunks.h"

#include <stdio.h>

/* Colour, and the forms in which people read paths and numbers. */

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

/* In colour on a terminal, unless $NO_COLOR or $TERM says otherwise. */
struct stream stream_for(FILE *out);

/* The same for standard output, obeying --color. Returns 0, or EXIT_USAGE after saying why. */
int stream_from_args(struct stream *stream, const struct args *args);

#define COLOR_OPTION                                                                               \
	{                                                                                          \
		"color", 0, "[always|never|auto]", "use colour; by default, on a terminal"         \
	}

/* Escapes what it writes, tabs apart; a line is ended with stream_end(). */
void stream_printf(const struct stream *stream, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void stream_end(const struct stream *stream);

/* A whole line of a patch, as a line_sink whose context is a pen. */
void stream_diff_line(const struct diff_line *line, void *stream);

/* The columns that harmless text takes. */
int style_width(const char *text);

/* Standard output's terminal, or 80 by 24. */
struct screen_size {
	int columns, rows;
};
struct screen_size style_screen(void);

/* These return new, harmless strings. */

/* As it can be typed here: relative in the project, else starting with ~, else absolute. */
char *style_path(const struct ws_workspace *ws, const char *path);

/* "src/{old.c => new.c}" */
char *style_rename(const char *from, const char *to);

/* Its path, or both of a rename. */
char *style_change(const struct ws_workspace *ws, const struct change *change);

/* At most so many characters of valid text, and "..." if there were more. */
char *style_shorten(const char *text, int characters);

/* "1,204 files" */
char *style_count(int64_t count, const char *noun);
char *style_size(int64_t bytes);

/* "2031-04-05 16:30:00", in local time */
char *style_time(int64_t time);
