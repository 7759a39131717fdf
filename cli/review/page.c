#include "tui.h"

#include "base/text.h"

/* A directory's page takes no more files once it is this long. */
#define PAGE_FILES_MAX 50
#define PAGE_LINES_MAX 2000

#define TAB_WIDTH 4

/* A file's own page names the latest prompts and commands that changed it. */
#define AUTHORS_SHOWN 4
#define AUTHOR_CHARACTERS 100

struct page_writer {
	struct page *page;
	const struct changes *changes;
	struct entry *file;
	bool is_divided; /* the rest of the patch is skipped, and file->hunks is rendered instead */
};

/* Appends escaped text. *stop is the offset in out of the latest tab stop. */
static void expand_tabs(GString *out, size_t *stop, const char *text, size_t length)
{
	const char *tab;

	while ((tab = memchr(text, '\t', length))) {
		text_append_safe(out, text, tab - text);
		g_string_append_printf(out, "%*s",
				       TAB_WIDTH - text_columns(out->str + *stop) % TAB_WIDTH, "");
		*stop = out->len;
		length -= tab + 1 - text;
		text = tab + 1;
	}
	text_append_safe(out, text, length);
}

/* Appends the line's text. Returns where its changed words are in out, or NULL if it has none. */
static GArray *append_line(GString *out, const struct diff_line *line)
{
	GArray *words =
		line->word_count ? g_array_new(false, false, sizeof(struct diff_words)) : NULL;
	size_t at = 0, stop = out->len;

	for (size_t i = 0; i < line->word_count; i++) {
		const struct diff_words *raw = &line->words[i];
		struct diff_words placed = *raw;

		expand_tabs(out, &stop, line->text + at, raw->start - at);
		placed.start = out->len;
		expand_tabs(out, &stop, line->text + raw->start, raw->end - raw->start);
		placed.end = out->len;
		g_array_append_val(words, placed);
		at = raw->end;
	}
	expand_tabs(out, &stop, line->text + at, line->length - at);
	return words;
}

/* Takes ownership of text. */
static struct page_line *add_line(struct page *page, enum colour colour, char *text)
{
	struct page_line line = { text, NULL, colour, (int)page->blocks->len - 1, SHOWS_NO_MARK };

	g_array_append_val(page->lines, line);
	return &g_array_index(page->lines, struct page_line, page->lines->len - 1);
}

static void add_block(struct page *page, struct entry *file, int hunk)
{
	struct block block = { .file = file, .hunk = hunk };

	g_array_append_val(page->blocks, block);
}

static void take_hunk_line(const struct diff_line *line, void *context)
{
	const struct page_writer *writer = context;
	bool has_mark = line->kind == LINE_RANGE && writer->is_divided;
	GString *text = g_string_new(has_mark ? MARK_ROOM : line->mark);
	GArray *words = append_line(text, line);
	struct page_line *added = add_line(
		writer->page, line->kind == LINE_HEADER ? COLOUR_DIM : colour_of_line(line->kind),
		g_string_free(text, false));

	added->words = words;
	added->shows = has_mark ? SHOWS_HUNK_MARK : SHOWS_NO_MARK;
}

/* Whether it is a header line that only repeats the file's name. */
static bool only_names_file(const struct diff_line *line)
{
	static const char *const starts[] = { "diff ", "--- ", "+++ ", "rename " };

	for (size_t i = 0; line->kind == LINE_HEADER && i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(line->text, starts[i]))
			return true;
	return false;
}

static void take_patch_line(const struct diff_line *line, void *context)
{
	struct page_writer *writer = context;

	if (line->kind == LINE_RANGE && !writer->is_divided) {
		entry_load(writer->file, writer->changes);
		writer->is_divided = writer->file->hunks;
	}
	if (!writer->is_divided && !only_names_file(line))
		take_hunk_line(line, writer);
}

static void add_author(struct page *page, const struct event *event)
{
	g_autofree char *words = style_shorten(event_words(event), AUTHOR_CHARACTERS);
	g_autofree char *line =
		g_strconcat(event_has_kind(event, "command") ? "Command: " : "Prompt: ", words,
			    event_flag(event, "uncertain") ? " (or another run)" : "", NULL);

	add_line(page, COLOUR_DIM, text_safe(line));
}

static void add_authors(struct page *page, const struct changes *changes,
			const struct change *change)
{
	g_autoptr(GPtrArray) events = NULL, shown = g_ptr_array_new();
	struct ws_error err = { 0 };
	guint earlier = 0;
	bool has_prompt = false;

	if (ws_log_change(changes, change, &events, &err) < 0) {
		add_line(page, COLOUR_YELLOW, text_safe(err.message));
		return;
	}
	/* However many commands there were, the latest prompt shows. */
	for (guint i = events->len; i-- > 0;) {
		struct event *event = events->pdata[i];
		bool is_prompt = !event_has_kind(event, "command");

		if (!event_is(event, "checkpoint") || !*event_words(event))
			continue;
		if (shown->len < AUTHORS_SHOWN || (is_prompt && !has_prompt))
			g_ptr_array_insert(shown, 0, event);
		else
			earlier++;
		has_prompt |= is_prompt;
	}
	for (guint i = 0; i < shown->len; i++)
		add_author(page, shown->pdata[i]);
	if (earlier)
		add_line(page, COLOUR_DIM,
			 g_strdup_printf("and %u more: see 'cowfs log PATH'", earlier));
}

static void add_file(struct page *page, const struct ws_listing *listing, struct entry *file)
{
	struct page_writer writer = { page, listing->changes, file, false };
	g_autofree char *name = style_change(listing->ws, file->change);

	if (page->lines->len)
		add_line(page, COLOUR_PLAIN, g_strdup(""));
	add_block(page, file, WHOLE_FILE);
	add_line(page, COLOUR_BOLD, g_strconcat(MARK_ROOM, name, NULL))->shows = SHOWS_FILE_MARK;
	if (file == page->entry)
		add_authors(page, listing->changes, file->change);
	if (file->change->behind && !(file->change->flags & FLAG_CONFLICT))
		add_line(page, COLOUR_YELLOW,
			 g_strdup("You changed it too; applying merges the two."));
	ws_diff_one(listing->changes, file->change,
		    &(struct line_sink){ take_patch_line, &writer });
	if (!writer.is_divided)
		return;

	page_block(page, (int)page->blocks->len - 1)->hunk = 0;
	for (guint i = 0; i < hunks_count(file->hunks); i++) {
		if (i > 0)
			add_block(page, file, (int)i);
		hunks_render(file->hunks, i, &(struct line_sink){ take_hunk_line, &writer });
	}
}

static void clear_line(void *pointer)
{
	struct page_line *line = pointer;

	g_free(line->text);
	g_clear_pointer(&line->words, g_array_unref);
}

struct page *page_new(const struct ws_listing *listing, struct entry *entry)
{
	struct page *page = g_new(struct page, 1);
	guint shown = 0;

	*page = (struct page){
		.entry = entry,
		.blocks = g_array_new(false, false, sizeof(struct block)),
		.lines = owning_array(sizeof(struct page_line), clear_line),
		.rows = g_array_new(false, false, sizeof(struct page_row)),
	};
	for (struct entry *file = entry;
	     file < entry->end && shown < PAGE_FILES_MAX && page->lines->len < PAGE_LINES_MAX;
	     file++) {
		if (file->change) {
			add_file(page, listing, file);
			shown++;
		}
	}
	if (shown < entry->files) {
		g_autofree char *more = style_count(entry->files - shown, "more file");

		add_line(page, COLOUR_YELLOW, g_strconcat("and ", more, " in the tree", NULL));
	}
	return page;
}

void page_free(struct page *page)
{
	for (guint i = 0; i < page->blocks->len; i++)
		entry_unload(page_block(page, (int)i)->file);
	g_array_unref(page->blocks);
	g_array_unref(page->lines);
	g_array_unref(page->rows);
	g_free(page);
}

void page_wrap(struct page *page, int columns)
{
	page->columns = columns;
	g_array_set_size(page->rows, 0);
	for (guint i = 0; i < page->lines->len; i++) {
		struct page_row row = { .line = &g_array_index(page->lines, struct page_line, i) };
		struct block *block = page_block(page, row.line->block);

		if (i == 0 || row.line[-1].block != row.line->block)
			block->first = (int)page->rows->len;
		do {
			/* Later rows are indented by one, and a wide character takes two. */
			row.length = text_fitting(row.line->text + row.start,
						  MAX(columns - (row.start > 0), 2));
			g_array_append_val(page->rows, row);
			row.start += row.length;
		} while (row.line->text[row.start]);
		block->end = (int)page->rows->len;
	}
}

struct block *page_block(const struct page *page, int index)
{
	return &g_array_index(page->blocks, struct block, index);
}

struct page_row *page_row(const struct page *page, int index)
{
	return &g_array_index(page->rows, struct page_row, index);
}

size_t page_row_find(const struct page_row *row, const char *query, size_t from)
{
	/* Case counts only if the query has a capital. */
	int (*compare)(const char *, const char *, size_t) =
		strpbrk(query, G_CSET_A_2_Z) ? strncmp : g_ascii_strncasecmp;
	size_t length = strlen(query);

	while (from < row->length && compare(row->line->text + row->start + from, query, length))
		from++;
	return from;
}

int page_find(const struct page *page, const char *query, int row, int step)
{
	for (; row >= 0 && row < (int)page->rows->len; row += step)
		if (page_row_find(page_row(page, row), query, 0) < page_row(page, row)->length)
			return row;
	return -1;
}
