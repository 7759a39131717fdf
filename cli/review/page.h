#pragma once

#include "entries.h"

#include "../style.h"

/* The diff of an entry, as lines on the screen. */

#define WHOLE_FILE (-1)

/* Lines that start with a mark keep this much room for it. */
#define MARK_ROOM "    "

/* What one key marks: a hunk, or a file that cannot be divided. */
struct block {
	struct entry *file;
	int hunk;       /* or WHOLE_FILE */
	int first, end; /* its rows; a file's heading belongs to its first block */
};

struct page_line {
	char *text; /* harmless, and without tabs */
	enum colour colour;
	int block;
	enum {
		SHOWS_NO_MARK,
		SHOWS_FILE_MARK,
		SHOWS_HUNK_MARK
	} shows;
};

/* A line takes several rows if it is long: nothing hides past the edge. */
struct page_row {
	const struct page_line *line;
	size_t start, length;
};

struct page {
	struct entry *entry;
	GArray *blocks, *lines, *rows;
	int columns;
};

/* A directory's page holds its first files. An entry can be on one page at a time. */
struct page *page_new(const struct changes *changes, struct entry *entry);
void page_free(struct page *page);

/* Lays out the rows. */
void page_wrap(struct page *page, int columns);

struct block *page_block(const struct page *page, int index);
struct page_row *page_row(const struct page *page, int index);

/* Where query next starts in a row, from an offset in it on; else the row's length. */
size_t page_row_find(const struct page_row *row, const char *query, size_t from);

/* The first row from this one on, going by step, in which query starts; -1 if there is none. */
int page_find(const struct page *page, const char *query, int row, int step);
