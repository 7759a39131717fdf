#pragma once

#include "verb.h"

#include "base/event.h"

/* Prints messages. Control characters are escaped, so a file name cannot control the terminal. */

/* One line on standard output. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error. */
void tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line there for each of the first limit paths; then a count of the rest, followed by more. */
void tell_paths(const struct ws_workspace *ws, const GPtrArray *paths, guint limit,
		const char *more);

/* Prints an error and its hint. Returns EXIT_FAILED. */
int fail(const struct ws_error *err);

/* "s", unless count is 1. */
const char *plural(int64_t count);

/* Coloured output */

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
		"color", 0, "[=always|never|auto]", "use colour; by default, on a terminal"        \
	}

/* Escapes control characters other than tabs, so end each line with stream_end(). */
void stream_printf(const struct stream *stream, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void stream_end(const struct stream *stream);

/* The same for length bytes, which may hold a NUL. */
void stream_write(const struct stream *stream, enum colour colour, const char *text, size_t length);

/* Both in one: prints text and ends the line. */
void stream_line(const struct stream *stream, enum colour colour, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Prints a line of a patch. It suits a struct line_sink whose context is a struct stream. */
void stream_diff_line(const struct diff_line *line, void *stream);

/* How many terminal columns escaped text takes. */
int style_width(const char *text);

/* The length of the directories that two labels share, with the last slash. */
size_t shared_dirs_length(const char *a, const char *b);

/* The size of standard output's terminal, or else 80 by 24. */
struct screen_size {
	int columns, rows;
};
struct screen_size style_screen(void);

/* Standard output's terminal in words, as a new string; another process can then print for it. */
char *terminal_describe(void);
void terminal_assume(const char *description);
bool output_is_terminal(void);

/* Formats for people. These return new strings. Paths and changes come back escaped. */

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

/* For --json */

/* Sets key to name, or to null for NULL. If name is not UTF-8, KEY_base64 has its exact bytes. */
void set_json_name(json_t *object, const char *key, const char *name);

/* Sets key to a time in UTC, as in "2031-04-05T14:30:00Z", or to null for 0. */
void set_json_time(json_t *object, const char *key, int64_t time);

void print_json(const json_t *document);

/* pager.c: pages standard output, as git does */

/* On a terminal, starts the pager that git would use in the project. changes may be NULL. */
void pager_start(const struct changes *changes);

/* Ends the output, and waits until the user has quit the pager. Does nothing without one. */
void pager_finish(void);

/* From now on, SIGPIPE ends the program quietly with this exit code. */
void pager_allow_leaving(int code);
