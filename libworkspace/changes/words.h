#pragma once

#include "changes/hunks.h"

/* Compares changed lines word by word. As in git, a word is whatever lies between white space. */

/* Sends an edit's old and new lines to sink as one text, in lines of LINE_WORDS. */
void words_render_merged(const struct hunks *hunks, const struct edit *edit,
			 const struct line_sink *sink);

/*
 * Appends an edit's removed words to old and its added ones to new, as struct diff_words that count
 * from the start of the edit's lines. It appends none if the two sides have no word in common.
 */
void words_find_changed(const struct hunks *hunks, const struct edit *edit, GArray *old,
			GArray *new);

/*
 * Sends lines.text to sink a line at a time, each with its part of words. Returns whether the last
 * has a newline.
 */
bool words_render_lines(struct diff_line lines, const GArray *words, const struct line_sink *sink);
