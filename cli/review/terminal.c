#include "terminal.h"

#include "base/text.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <wchar.h>

#define ESCAPE_DELAY_MS 25

static const struct {
	short colour;
	attr_t attributes;
} styles[] = {
	[COLOUR_PLAIN] = { -1, A_NORMAL },
	[COLOUR_BOLD] = { -1, A_BOLD },
	[COLOUR_DIM] = { -1, A_DIM },
	[COLOUR_RED] = { COLOR_RED, A_NORMAL },
	[COLOUR_GREEN] = { COLOR_GREEN, A_NORMAL },
	[COLOUR_YELLOW] = { COLOR_YELLOW, A_NORMAL },
	[COLOUR_CYAN] = { COLOR_CYAN, A_NORMAL },
	[COLOUR_ALARM] = { COLOR_RED, A_BOLD },
};

static SCREEN *screen;
static bool has_colour;
static sighandler_t on_hang_up; /* while the screen is closed */

static bool start_curses(void)
{
	/* All that cowfs prints is UTF-8, whatever the locale. */
	if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C.UTF-8");
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup")) {
		endwin();
		return false;
	}
	return screen;
}

/* Swaps curses' signal handlers out or back in. While closed, they would draw over an editor. */
static void swap_handlers(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGTSTP };
	static struct sigaction saved[G_N_ELEMENTS(signals)];

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction next = saved[i];

		sigaction(signals[i], &next, &saved[i]);
	}
}

int terminal_open(void)
{
	if (screen)
		swap_handlers();
	if (!screen && !start_curses()) {
		tell("cowfs: cannot review: the terminal type '%s' is unknown or too plain",
		     g_getenv("TERM") ?: "");
		tell("Set TERM, as in 'TERM=xterm cowfs review', or use 'cowfs apply -p'.");
		return EXIT_FAILED;
	}
	has_colour = stream_for(stdout).has_colour && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	for (short colour = 1; has_colour && colour < (short)G_N_ELEMENTS(styles); colour++)
		init_pair(colour, styles[colour].colour, -1);
	/* The next read then fails, and gives HANG_UP. */
	on_hang_up = signal(SIGHUP, SIG_IGN);
	refresh();
	raw();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return 0;
}

void terminal_close(void)
{
	endwin();
	swap_handlers();
	signal(SIGHUP, on_hang_up);
}

int terminal_key(void)
{
	wint_t key;
	int kind;

	do {
		errno = 0;
		kind = get_wch(&key);
	} while (kind == ERR && (errno == EINTR || errno == EILSEQ));

	if (kind == ERR)
		return HANG_UP;
	if (kind == KEY_CODE_YES && key != KEY_ENTER && key != KEY_BACKSPACE)
		return SPECIAL((int)key);
	if (kind == KEY_CODE_YES)
		return key == KEY_ENTER ? '\n' : '\b';
	if (key == '\r')
		return '\n';
	return key == 0x7f ? '\b' : (int)key;
}

bool terminal_interrupted(void)
{
	nodelay(stdscr, true);
	int key = getch();
	nodelay(stdscr, false);
	if (key == ESCAPE || key == CONTROL('c'))
		return true;
	if (key != ERR)
		ungetch(key);
	return false;
}

/* A character that the C library does not know is drawn as U+FFFD. */
static int columns_of(const char *text)
{
	return abs(wcwidth((wchar_t)g_utf8_get_char(text)));
}

int text_columns(const char *text)
{
	int columns = 0;

	for (; *text; text = g_utf8_next_char(text))
		columns += columns_of(text);
	return columns;
}

size_t text_fitting(const char *text, int columns)
{
	const char *at = text;

	while (*at && (columns -= columns_of(at)) >= 0)
		at = g_utf8_next_char(at);
	return at - text;
}

void span_write(struct span *span, enum colour colour, const char *text, size_t length)
{
	const char *end = text + MIN(length, text_fitting(text, span->end - span->x));
	/* Reverse video is for bars and the cursor, which have no colours. */
	enum colour shown = span->attributes & A_REVERSE ? COLOUR_PLAIN : colour;

	if (move(span->y, span->x) == ERR)
		return;
	attr_set(styles[shown].attributes | span->attributes, has_colour ? (short)shown : 0, NULL);
	for (; text < end; text = g_utf8_next_char(text)) {
		wchar_t c = (wchar_t)g_utf8_get_char(text);

		addnwstr(wcwidth(c) < 0 ? L"\uFFFD" : &c, 1);
		span->x += columns_of(text);
	}
	attr_set(A_NORMAL, 0, NULL);
}

void span_printf(struct span *span, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	span_write(span, colour, text, strlen(text));
}

void span_fit(struct span *span, enum colour colour, const char *text)
{
	int room = span->end - span->x, excess = text_columns(text) - room;

	if (excess > 0) {
		size_t head = text_fitting(text, room / 3);

		span_write(span, colour, text, head);
		span_printf(span, COLOUR_DIM, "…");
		for (text += head, excess++; *text && excess > 0; text = g_utf8_next_char(text))
			excess -= columns_of(text);
	}
	span_write(span, colour, text, strlen(text));
}

void span_write_last(struct span *span, enum colour colour, const char *text)
{
	struct span last = *span;

	last.x = span->end = MAX(span->x, span->end - text_columns(text));
	span_write(&last, colour, text, strlen(text));
}

void span_fill(struct span *span)
{
	span_printf(span, COLOUR_PLAIN, "%*s", MAX(span->end - span->x, 0), "");
}

struct popup {
	const char *title;
	GPtrArray *lines;
	GArray *colours;
	int top;
};

static struct span start_question(struct background background, const char *text)
{
	struct span span = { LINES - 1, 0, COLS, A_NORMAL };

	background.draw(background.context);
	move(span.y, 0);
	clrtoeol();
	span_printf(&span, COLOUR_BOLD, " %s", text);
	return span;
}

/* Reads a key. If it is one that scrolls the background, scrolls and returns 0. */
static int next_key(struct background background)
{
	int key = terminal_key(), page = MAX(LINES - 3, 1);
	int count = (key == SPECIAL(KEY_DOWN)) - (key == SPECIAL(KEY_UP)) +
		    page * ((key == SPECIAL(KEY_NPAGE)) - (key == SPECIAL(KEY_PPAGE)));

	if (count && background.move_by)
		background.move_by(background.context, count);
	return count ? 0 : key;
}

static bool is_cancel(int key)
{
	return key == ESCAPE || key == CONTROL('c') || key == CONTROL('g') || key == HANG_UP;
}

int dialog_ask(struct background background, const char *question, const char *keys)
{
	for (;;) {
		start_question(background, question);

		int key = next_key(background);
		if (is_cancel(key) || key == 'n' || key == 'q')
			return 0;
		if (key > 0 && key < 0x80 && strchr(keys, key))
			return key;
	}
}

static size_t word_start(const char *text, size_t at)
{
	while (at && text[at - 1] == ' ')
		at--;
	while (at && text[at - 1] != ' ')
		at--;
	return at;
}

static size_t erase_range(GString *text, size_t from, size_t to)
{
	g_string_erase(text, (gssize)from, (gssize)(to - from));
	return from;
}

/* Edits text as the key asks, with the cursor at byte at. Returns the new cursor. */
static size_t edit_by_key(GString *text, size_t at, int key)
{
	size_t before = at ? (size_t)(g_utf8_prev_char(text->str + at) - text->str) : 0;
	size_t after = at < text->len ? (size_t)(g_utf8_next_char(text->str + at) - text->str) : at;

	switch (key) {
	case SPECIAL(KEY_LEFT):
		return before;
	case SPECIAL(KEY_RIGHT):
		return after;
	case SPECIAL(KEY_HOME):
	case CONTROL('a'):
		return 0;
	case SPECIAL(KEY_END):
	case CONTROL('e'):
		return text->len;
	case '\b':
		return erase_range(text, before, at);
	case SPECIAL(KEY_DC):
	case CONTROL('d'):
		return erase_range(text, at, after);
	case CONTROL('w'):
		return erase_range(text, word_start(text->str, at), at);
	case CONTROL('u'):
		return erase_range(text, 0, at);
	case CONTROL('k'):
		return erase_range(text, at, text->len);
	default:
		if (key < ' ' || !g_unichar_validate(key))
			return at;
		g_string_insert_unichar(text, (gssize)at, key);
		return at + g_unichar_to_utf8(key, NULL);
	}
}

/* Draws the text being edited. A long one is cut at the start, to keep the cursor visible. */
static void draw_field(struct span *span, const GString *text, size_t at)
{
	g_autofree char *typed = g_strndup(text->str, at);
	g_autofree char *before = text_safe(typed);
	g_autofree char *after = text_safe(text->str + at);
	const char *shown = before;

	while (*shown && text_columns(shown) >= span->end - span->x)
		shown = g_utf8_next_char(shown);
	span_printf(span, COLOUR_PLAIN, "%s", shown);

	int x = span->x;
	span_printf(span, COLOUR_PLAIN, "%s", after);
	move(span->y, x);
}

bool dialog_edit(struct background background, const char *label, GString *text)
{
	size_t at = text->len;
	int key = 0;

	curs_set(1);
	while (key != '\n' && !is_cancel(key)) {
		struct span span = start_question(background, label);

		draw_field(&span, text, at);
		key = next_key(background);
		at = edit_by_key(text, at, key);
	}
	curs_set(0);
	return key == '\n';
}

struct popup *popup_new(const char *title)
{
	struct popup *popup = g_new0(struct popup, 1);

	popup->title = title;
	popup->lines = g_ptr_array_new_with_free_func(g_free);
	popup->colours = g_array_new(false, false, sizeof(enum colour));
	return popup;
}

void popup_free(struct popup *popup)
{
	g_ptr_array_unref(popup->lines);
	g_array_unref(popup->colours);
	g_free(popup);
}

void popup_add(struct popup *popup, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	g_ptr_array_add(popup->lines, text_safe(text));
	g_array_append_val(popup->colours, colour);
}

static void draw_popup(void *context)
{
	struct popup *popup = context;
	struct span title = { 0, 0, COLS, A_REVERSE };
	int rows = LINES - 2, count = (int)popup->lines->len;

	popup->top = MAX(MIN(popup->top, count - rows), 0);
	erase();
	if (count > rows)
		span_write_last(&title, COLOUR_PLAIN, " the arrow keys scroll ");
	span_printf(&title, COLOUR_PLAIN, " %s", popup->title);
	span_fill(&title);
	for (int i = popup->top; i < MIN(count, popup->top + rows); i++)
		span_fit(&(struct span){ 1 + i - popup->top, 1, COLS, A_NORMAL },
			 g_array_index(popup->colours, enum colour, i), popup->lines->pdata[i]);
}

static void move_popup(void *popup, int count)
{
	((struct popup *)popup)->top += count;
}

struct background popup_background(struct popup *popup)
{
	return (struct background){ draw_popup, move_popup, popup };
}
