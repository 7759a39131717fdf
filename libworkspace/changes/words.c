#include "changes/words.h"

/* One side of an edit. */
struct word_list {
	const char *text;
	size_t size;
	GArray *words; /* struct diff_words, one for each word */
	GBytes *lines; /* each word on a line of its own, so that hunks_between() compares words */
};

static struct word_list split_words(const struct lines *lines, guint first, guint count,
				    enum line_kind kind)
{
	struct word_list list = { .words = g_array_new(false, false, sizeof(struct diff_words)) };
	GString *out = g_string_new(NULL);

	list.text = lines_span(lines, first, count, &list.size);
	for (size_t at = 0; at < list.size; at++) {
		struct diff_words word = { kind, at, at };

		while (word.end < list.size && !g_ascii_isspace(list.text[word.end]))
			word.end++;
		if (word.end == at)
			continue;
		g_array_append_val(list.words, word);
		g_string_append_len(out, list.text + at, (gssize)(word.end - at));
		g_string_append_c(out, '\n');
		at = word.end;
	}
	list.lines = g_string_free_to_bytes(out);
	return list;
}

/* The range of count words. Without any, it is empty and follows the word before first. */
static struct diff_words range_of(const struct word_list *list, guint first, guint count)
{
	const struct diff_words *words = (const void *)list->words->data;
	size_t end = first + count ? words[first + count - 1].end : 0;

	return count ? (struct diff_words){ words[first].kind, words[first].start, end }
		     : (struct diff_words){ LINE_CONTEXT, end, end };
}

struct word_diff {
	struct word_list old, new;
	struct hunks *hunks; /* its lines are the words */
};

static struct word_diff compare_words(const struct hunks *hunks, const struct edit *edit)
{
	struct word_diff diff = {
		.old = split_words(&hunks->old, edit->old_start, edit->old_count, LINE_REMOVED),
		.new = split_words(&hunks->new, edit->new_start, edit->new_count, LINE_ADDED),
	};

	diff.hunks = hunks_between(diff.old.lines, diff.new.lines);
	return diff;
}

static void word_diff_clear(struct word_diff *diff)
{
	g_array_unref(diff->old.words);
	g_array_unref(diff->new.words);
	g_bytes_unref(diff->old.lines);
	g_bytes_unref(diff->new.lines);
	hunks_free(diff->hunks);
}

#define scoped_word_diff __attribute__((cleanup(word_diff_clear))) struct word_diff

void words_find_changed(const struct hunks *hunks, const struct edit *edit, GArray *old,
			GArray *new)
{
	if (!edit->old_count || !edit->new_count)
		return;
	scoped_word_diff diff = compare_words(hunks, edit);

	for (guint i = 0; diff.hunks->removed < diff.old.words->len && i < diff.hunks->edits->len;
	     i++) {
		const struct edit *words = &g_array_index(diff.hunks->edits, struct edit, i);
		struct diff_words removed = range_of(&diff.old, words->old_start, words->old_count);
		struct diff_words added = range_of(&diff.new, words->new_start, words->new_count);

		g_array_append_val(old, removed);
		g_array_append_val(new, added);
	}
}

/* Appends a range of list's text to out, and its place there to words. */
static void append_range(GString *out, GArray *words, const struct word_list *list,
			 struct diff_words range)
{
	struct diff_words placed = { range.kind, out->len, out->len + range.end - range.start };

	g_string_append_len(out, list->text + range.start, (gssize)(range.end - range.start));
	if (range.kind != LINE_CONTEXT)
		g_array_append_val(words, placed);
}

/* As in git, the white space between unchanged words is the new side's. */
void words_render_merged(const struct hunks *hunks, const struct edit *edit,
			 const struct line_sink *sink)
{
	scoped_word_diff diff = compare_words(hunks, edit);
	g_autoptr(GArray) words = g_array_new(false, false, sizeof(struct diff_words));
	g_autoptr(GString) text = g_string_new(NULL);
	size_t at = 0;

	if (!edit->new_count)
		append_range(text, words, &diff.old,
			     (struct diff_words){ LINE_REMOVED, 0, diff.old.size });
	for (guint i = 0; edit->new_count && i < diff.hunks->edits->len; i++) {
		const struct edit *changed = &g_array_index(diff.hunks->edits, struct edit, i);
		struct diff_words new = range_of(&diff.new, changed->new_start, changed->new_count);

		append_range(text, words, &diff.new,
			     (struct diff_words){ LINE_CONTEXT, at, new.start });
		append_range(text, words, &diff.old,
			     range_of(&diff.old, changed->old_start, changed->old_count));
		append_range(text, words, &diff.new, new);
		at = new.end;
	}
	append_range(text, words, &diff.new,
		     (struct diff_words){ LINE_CONTEXT, at, diff.new.size });
	words_render_lines(
		(struct diff_line){
			.kind = LINE_WORDS, .mark = "", .text = text->str, .length = text->len },
		words, sink);
}

bool words_render_lines(struct diff_line lines, const GArray *words, const struct line_sink *sink)
{
	const struct diff_words *all = words ? (const void *)words->data : NULL;
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct diff_words));
	guint next = 0, count = words ? words->len : 0;

	for (size_t start = 0, end; start < lines.length; start = end + 1) {
		const char *newline = memchr(lines.text + start, '\n', lines.length - start);

		end = newline ? (size_t)(newline - lines.text) : lines.length;
		g_array_set_size(own, 0);
		while (next < count && all[next].end <= start)
			next++;
		for (guint i = next; i < count && all[i].start < end; i++) {
			struct diff_words part = { all[i].kind, MAX(all[i].start, start) - start,
						   MIN(all[i].end, end) - start };

			if (part.start < part.end)
				g_array_append_val(own, part);
		}
		sink->take(&(struct diff_line){ lines.kind, lines.mark, lines.text + start,
						end - start, (const void *)own->data, own->len },
			   sink->context);
	}
	return !lines.length || lines.text[lines.length - 1] == '\n';
}
