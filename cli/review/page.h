#pragma once

#include "entries.h"

#include "../output.h"

/* A page is the content of the diff pane: the patch of one entry, wrapped to the pane's width. */

#define WHOLE_FILE (-1)

/* Starts each line on which a mark such as [a] is drawn. */
#define MARK_ROOM "    "

/* The part of a page that takes one mark: a hunk, or a file that has no hunks to choose from. */
struct block {
	struct entry *file;
	int hunk;       /* or WHOLE_FILE */
	int first, end; /* its rows; a file's heading belongs to its first block */
};

struct page_line {
	char *text; /* escaped, with tabs expanded */
	enum colour colour;
	int block;
	enum {
		SHOWS_NO_MARK,
		SHOWS_FILE_MARK,
		SHOWS_HUNK_MARK
	} shows;
};

/* A row of the screen. Long lines wrap, so that no change can hide past the edge. */
struct page_row {
	const struct page_line *line;
	size_t start, length;
};

struct page {
	struct entry *entry;
	GArray *blocks, *lines, *rows;
	int columns;
};

/* A directory's page shows only its first files. An entry must be on at most one page. */
struct page *page_new(const struct ws_listing *listing, struct entry *entry);
void page_free(struct page *page);

/* Breaks the lines into rows of that width. */
void page_wrap(struct page *page, int columns);

struct block *page_block(const struct page *page, int index);
struct page_row *page_row(const struct page *page, int index);

/* The offset of the first match of query in row at or after from; else the row's length. */
size_t page_row_find(const struct page_row *row, const char *query, size_t from);

/* Searches from row in the direction of step. Returns the first row with a match, or -1. */
int page_find(const struct page *page, const char *query, int row, int step);
