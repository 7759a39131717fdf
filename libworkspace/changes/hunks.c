#include "changes/hunks.h"

#include "changes/libgit2.h"
#include "changes/words.h"

#include <assert.h>

#define BINARY_PROBE 8000

static const char *data_of(GBytes *text, size_t *size)
{
	*size = 0;
	return (text ? g_bytes_get_data(text, size) : NULL) ?: "";
}

/* Where the line after the one at offset starts. */
static size_t next_line(const char *data, size_t size, size_t offset)
{
	const char *end = memchr(data + offset, '\n', size - offset);

	return end ? (size_t)(end - data) + 1 : size;
}

bool lines_are_binary(GBytes *text)
{
	size_t size;
	const char *data = data_of(text, &size);

	return memchr(data, '\0', MIN(size, BINARY_PROBE)) != NULL;
}

size_t lines_count(GBytes *text)
{
	size_t size, count = 0;
	const char *data = data_of(text, &size);

	for (size_t at = 0; at < size; at = next_line(data, size, at))
		count++;
	return count;
}

static void lines_init(struct lines *lines, GBytes *text)
{
	size_t size;

	lines->bytes = text ? g_bytes_ref(text) : NULL;
	lines->data = data_of(text, &size);
	lines->count = lines_count(text);
	lines->starts = g_new0(guint, lines->count + 1);
	for (guint i = 0; i < lines->count; i++)
		lines->starts[i + 1] = next_line(lines->data, size, lines->starts[i]);
}

static void lines_clear(struct lines *lines)
{
	g_clear_pointer(&lines->bytes, g_bytes_unref);
	g_clear_pointer(&lines->starts, g_free);
}

const char *lines_span(const struct lines *lines, guint first, guint count, size_t *size)
{
	*size = lines->starts[first + count] - lines->starts[first];
	return lines->data + lines->starts[first];
}

#define CONTEXT 3
#define MARGIN 40          /* equal lines on either side, into which edits may slide */
#define HEADING_REACH 1000 /* lines searched for the heading of a hunk */
#define HEADING_MAX 80

static struct edit *edit_at(const struct hunks *hunks, guint index)
{
	return &g_array_index(hunks->edits, struct edit, index);
}

static struct hunk hunk_at(const struct hunks *hunks, guint index)
{
	assert(index < hunks->list->len);
	return g_array_index(hunks->list, struct hunk, index);
}

static guint old_end(const struct edit *edit)
{
	return edit->old_start + edit->old_count;
}

/* libgit2's hunk callback: appends the hunk to the array edits. */
static int collect_edit(const git_diff_delta *delta G_GNUC_UNUSED, const git_diff_hunk *hunk,
			void *edits)
{
	/* A range starts at 1, but an empty one names the line before it. */
	struct edit edit = {
		.old_start = hunk->old_start - (hunk->old_lines > 0),
		.old_count = hunk->old_lines,
		.new_start = hunk->new_start - (hunk->new_lines > 0),
		.new_count = hunk->new_lines,
	};

	g_array_append_val((GArray *)edits, edit);
	return 0;
}

/* Finds the edits within whole with libgit2, and adds them to hunks. False on failure. */
static bool find_edits(struct hunks *hunks, struct edit whole)
{
	guint before = MIN(whole.old_start, MARGIN), first = whole.old_start - before;
	guint around = before + MIN(hunks->old.count - old_end(&whole), MARGIN);
	git_diff_options options;
	size_t old_size, new_size;
	const char *old = lines_span(&hunks->old, first, whole.old_count + around, &old_size);
	const char *new = lines_span(&hunks->new, first, whole.new_count + around, &new_size);

	git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
	options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
	if (hunks->ignores_space)
		options.flags |= GIT_DIFF_IGNORE_WHITESPACE;
	options.context_lines = 0;
	libgit2_start();
	int rc = git_diff_buffers(old, old_size, NULL, new, new_size, NULL, &options, NULL, NULL,
				  collect_edit, NULL, hunks->edits);

	for (guint i = 0; i < hunks->edits->len; i++) {
		edit_at(hunks, i)->old_start += first;
		edit_at(hunks, i)->new_start += first;
	}
	return rc == 0;
}

static bool same_line(const struct hunks *hunks, guint old_line, guint new_line)
{
	size_t old_size, new_size;
	const char *old = lines_span(&hunks->old, old_line, 1, &old_size);
	const char *new = lines_span(&hunks->new, new_line, 1, &new_size);

	return old_size == new_size && memcmp(old, new, old_size) == 0;
}

/* One edit that spans everything between the common first and last lines of the two texts. */
static struct edit enclosing_edit(const struct hunks *hunks)
{
	guint start = 0, old = hunks->old.count, new = hunks->new.count;

	while (start < MIN(old, new) && same_line(hunks, start, start))
		start++;
	while (start < MIN(old, new) && same_line(hunks, old - 1, new - 1)) {
		--old;
		--new;
	}
	return (struct edit){ start, old - start, start, new - start, false };
}

/* Joins edits whose context lines touch into hunks, and counts added and removed lines. */
static void group_edits(struct hunks *hunks)
{
	for (guint i = 0; i < hunks->edits->len; i++) {
		const struct edit *edit = edit_at(hunks, i);
		struct hunk hunk = { i, 1 };

		if (i > 0 && edit->old_start - old_end(edit - 1) <= UINT64_C(2) * hunks->context)
			g_array_index(hunks->list, struct hunk, hunks->list->len - 1).count++;
		else
			g_array_append_val(hunks->list, hunk);
		hunks->added += edit->new_count;
		hunks->removed += edit->old_count;
	}
}

struct hunks *hunks_between(GBytes *old, GBytes *new)
{
	return hunks_between_with(old, new, &(struct ws_diff_options){ 0 });
}

struct hunks *hunks_between_with(GBytes *old, GBytes *new, const struct ws_diff_options *options)
{
	struct hunks *hunks = g_new0(struct hunks, 1);

	hunks->context = options->has_context ? options->context : CONTEXT;
	hunks->ignores_space = options->ignores_space;
	hunks->by_words = options->by_words;
	lines_init(&hunks->old, old);
	lines_init(&hunks->new, new);
	hunks->edits = g_array_new(false, false, sizeof(struct edit));
	hunks->list = g_array_new(false, false, sizeof(struct hunk));

	struct edit whole = enclosing_edit(hunks);
	bool is_at_edge = whole.old_start == 0 || old_end(&whole) == hunks->old.count;
	bool is_too_long = MAX(whole.old_count, whole.new_count) > LINES_MAX;

	/* Lines added in the middle could stand in several places: libgit2 picks the best. */
	bool is_plain = (whole.old_count == 1 && whole.new_count == 1 && !hunks->ignores_space) ||
			(is_at_edge && (!whole.old_count || !whole.new_count));

	if (is_plain || is_too_long || !find_edits(hunks, whole)) {
		g_array_set_size(hunks->edits, 0);
		if (whole.old_count || whole.new_count)
			g_array_append_val(hunks->edits, whole);
	}
	group_edits(hunks);
	return hunks;
}

void hunks_free(struct hunks *hunks)
{
	lines_clear(&hunks->old);
	lines_clear(&hunks->new);
	g_array_unref(hunks->edits);
	g_array_unref(hunks->list);
	g_free(hunks);
}

guint hunks_split(struct hunks *hunks, guint index)
{
	struct hunk whole = hunk_at(hunks, index);
	g_autofree struct hunk *parts = g_new(struct hunk, whole.count);

	for (guint i = 0; i < whole.count; i++)
		parts[i] = (struct hunk){ whole.first + i, 1 };
	g_array_remove_index(hunks->list, index);
	g_array_insert_vals(hunks->list, index, parts, whole.count);
	return whole.count;
}

void hunks_choose(struct hunks *hunks, guint index, bool chosen)
{
	struct hunk hunk = hunk_at(hunks, index);

	for (guint i = 0; i < hunk.count; i++)
		edit_at(hunks, hunk.first + i)->chosen = chosen;
}

static void append_lines(GString *out, const struct lines *lines, guint first, guint count)
{
	size_t size;
	const char *text = lines_span(lines, first, count, &size);

	g_string_append_len(out, text, (gssize)size);
}

GBytes *hunks_build(const struct hunks *hunks)
{
	GString *out = g_string_new(NULL);
	guint at = 0;

	for (guint i = 0; i < hunks->edits->len; i++) {
		const struct edit *edit = edit_at(hunks, i);

		if (!edit->chosen)
			continue;
		append_lines(out, &hunks->old, at, edit->old_start - at);
		append_lines(out, &hunks->new, edit->new_start, edit->new_count);
		at = old_end(edit);
	}
	append_lines(out, &hunks->old, at, hunks->old.count - at);
	return g_string_free_to_bytes(out);
}

void line_sink_printf(const struct line_sink *sink, enum line_kind kind, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	sink->take(
		&(struct diff_line){
			.kind = kind, .mark = "", .text = text, .length = strlen(text) },
		sink->context);
}

/* As in git, context comes from the new lines: the old ones may differ in white space. */
static void render_lines(const struct hunks *hunks, enum line_kind kind, guint first, guint count,
			 const GArray *words, const struct line_sink *sink)
{
	static const char *const marks[] = {
		[LINE_CONTEXT] = " ",
		[LINE_ADDED] = "+",
		[LINE_REMOVED] = "-",
	};
	const struct lines *lines = kind == LINE_REMOVED ? &hunks->old : &hunks->new;
	struct diff_line all = { .kind = kind, .mark = marks[kind] };

	all.text = lines_span(lines, first, count, &all.length);
	if (!words_render_lines(all, words, sink) && !hunks->by_words)
		line_sink_printf(sink, LINE_NOTE, "\\ No newline at end of file");
}

static void render_edit(const struct hunks *hunks, const struct edit *edit,
			const struct line_sink *sink)
{
	g_autoptr(GArray) old = g_array_new(false, false, sizeof(struct diff_words));
	g_autoptr(GArray) new = g_array_new(false, false, sizeof(struct diff_words));

	if (hunks->by_words) {
		words_render_merged(hunks, edit, sink);
		return;
	}
	if (hunks->marks_words)
		words_find_changed(hunks, edit, old, new);
	render_lines(hunks, LINE_REMOVED, edit->old_start, edit->old_count, old, sink);
	render_lines(hunks, LINE_ADDED, edit->new_start, edit->new_count, new, sink);
}

static void append_range(GString *out, char sign, guint start, guint count)
{
	g_string_append_printf(out, " %c%u", sign, start + (count > 0));
	if (count != 1)
		g_string_append_printf(out, ",%u", count);
}

/* Appends the nearest line above line below that starts with a word: usually the function. */
static void append_heading(GString *out, const struct lines *lines, guint below)
{
	for (guint i = below; i-- > 0 && below - i < HEADING_REACH;) {
		size_t size;
		const char *text = lines_span(lines, i, 1, &size);
		const char *end;

		if (!g_ascii_isalpha(*text) && *text != '_' && *text != '$')
			continue;
		g_utf8_validate_len(text, MIN(size, HEADING_MAX), &end);
		while (g_ascii_isspace(end[-1]))
			end--;
		g_string_append_printf(out, " %.*s", (int)(end - text), text);
		return;
	}
}

void hunks_render(const struct hunks *hunks, guint index, const struct line_sink *sink)
{
	struct hunk hunk = hunk_at(hunks, index);
	const struct edit *first = edit_at(hunks, hunk.first), *last = first + hunk.count - 1;
	bool is_final = hunk.first + hunk.count == hunks->edits->len;
	guint before =
		MIN(hunks->context, first->old_start - (hunk.first ? old_end(first - 1) : 0));
	guint after = MIN(hunks->context,
			  (is_final ? hunks->old.count : last[1].old_start) - old_end(last));
	guint at = first->old_start - before, new_start = first->new_start - before;
	g_autoptr(GString) range = g_string_new("@@");

	append_range(range, '-', at, old_end(last) + after - at);
	append_range(range, '+', new_start, last->new_start + last->new_count + after - new_start);
	g_string_append(range, " @@");
	append_heading(range, &hunks->old, at);
	line_sink_printf(sink, LINE_RANGE, "%s", range->str);

	at = new_start;
	for (const struct edit *edit = first; edit <= last; edit++) {
		render_lines(hunks, LINE_CONTEXT, at, edit->new_start - at, NULL, sink);
		render_edit(hunks, edit, sink);
		at = edit->new_start + edit->new_count;
	}
	render_lines(hunks, LINE_CONTEXT, at, after, NULL, sink);
}
