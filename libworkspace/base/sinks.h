#pragma once

#include <stddef.h>

/* Callbacks through which the library hands out the lines of a patch, and its progress. */

enum line_kind {
	LINE_HEADER,
	LINE_RANGE, /* @@ -1,2 +1,3 @@ */
	LINE_CONTEXT,
	LINE_ADDED,
	LINE_REMOVED,
	LINE_NOTE,    /* about the lines, or in place of them */
	LINE_WARNING, /* why a change is flagged */
	LINE_WORDS,   /* of a word diff: unchanged text, with removed and added words in it */
};

/* Changed words: a range of bytes in a line's text. */
struct diff_words {
	enum line_kind kind; /* LINE_ADDED or LINE_REMOVED */
	size_t start, end;
};

struct diff_line {
	enum line_kind kind;
	const char *mark, *text; /* "+", "-", " " or ""; then bytes, without newline or NUL */
	size_t length;
	const struct diff_words *words; /* in order */
	size_t word_count;
};

struct line_sink {
	void (*take)(const struct diff_line *line, void *context);
	void *context;
};

/* done equals total when an activity ends. It is 0 only before work that cannot be counted. */
struct progress {
	void (*tell)(const char *activity, size_t done, size_t total, void *context); /* or NULL */
	void *context;
};
